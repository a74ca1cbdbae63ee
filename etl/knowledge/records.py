"""Read entity records in any of their formats, and the lists of people and of NIL types."""

from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl.errors import InputError
from etl.io.file_types import JSON, OBO, require_format
from etl.io.json_objects import holds_json, read_objects
from etl.io.rdf import SYNTAXES
from etl.io.read_log import ReadLog
from etl.io.tables.header import format_cells
from etl.io.tables.options import NO_OPTIONS, TableOptions
from etl.io.tables.reader import A_TABLE, TABLE_FORMATS, read_batches, read_table
from etl.io.tables.schema import Field, TableFile, heading_key, optional
from etl.knowledge.record_values import Row, find_decimal_sign, parse_record
from etl.knowledge.titles import ANY_QID, wikidata_ids
from etl.knowledge.vocabularies import obo, skos
from etl.knowledge.vocabularies.terms import as_rows
from warehouse.schema.interim import RECORDS, TYPE_NAMES

_SENTENCE = r"(?s)(?:\S+\s+){2}.*[.!]|.{80,}|.+\u3002"
"""Three words and a full stop, a long text, or a Chinese sentence: a description, not a heading."""
_USUAL_TYPE = r"(?:PER|ORG|LOC|GPE|MISC)(?:[|;,].*)?"
_USUAL_NIL_TYPE = r"(?i)(?:NIL_)?(?:event|person|work|location|organi[sz]ation|other|per|org|loc)"
FIELDS = (
    Field("entity", "title id entityid subjectid"),
    optional("description", "abstract text summary", _SENTENCE),
    optional("types", "type", _USUAL_TYPE, repeats=True),
    optional("qid", "wikidata wikidataid wikidataqid", ANY_QID),
    optional("name", "label subject"),
    optional("aliases", "alias synonyms"),
    optional(
        "alt_ids", "altid alternativeids alternativeid alternateids oldids formerids secondaryids"
    ),
    optional("parents", "parent parentids parentid broader isa subclassof"),
    optional("popularity", "population frequency pageviews"),
)
"""The fields of an entity record, in the order of a table with no header."""
BATCH_RECORDS = 4096
"""Held as Python objects at a time, which bounds the memory that a file takes."""
MAX_SHOWN_KEYS = 3
"""Of the keys that can give the entity, a message names this many."""

# An entry of CCKS's knowledge bases has attributes, from which its description is made.
SUMMARY_ATTRIBUTES = ("义项描述", "abstract", "摘要")
"""The attributes that say most, and so come first. Their names are left out."""
MAX_SUMMARY_LENGTH = 200
MAX_ATTRIBUTE_LENGTH = 40
MAX_DESCRIPTION_LENGTH = 320
"""Characters. Each attribute is cut by itself, so that a long one leaves room for the rest."""


def read_records(
    path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS, languages: Sequence[str] = ()
) -> Iterator[pa.Table]:
    """Yield batches of RECORDS. A second record for an entity is rejected unless it is the same.

    `languages` chooses among the labels of SKOS.
    """
    file = TableFile(path, FIELDS, "knowledge_base.tables.entities", options)
    rows = _read_rows(file, languages, read_log)
    hash_by_title: dict[str, int] = {}
    decimal_sign = None
    while batch := list(islice(rows, BATCH_RECORDS)):
        decimal_sign = decimal_sign or find_decimal_sign(batch)
        qids = pa.array([str(row["qid"]) if row.get("qid") else None for row in batch], pa.string())
        records = []
        for row, qid in zip(batch, wikidata_ids(qids).to_pylist(), strict=True):
            try:
                record = parse_record(row, qid, decimal_sign)
            except ValueError as error:
                read_log.reject(path, row["line"], str(error))
                continue
            title = record["title"]
            content_hash = hash(repr(record))
            if title not in hash_by_title:
                hash_by_title[title] = content_hash
                records.append(record)
            elif hash_by_title[title] != content_hash:
                reason = f"a second, different record for {row['entity']!r}"
                read_log.reject(path, row["line"], reason)
        yield RECORDS.of(records)
    if not hash_by_title:
        read_log.check()
        raise InputError(f"{path} has no entity records")


def read_people(
    path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS, entities: Container[str] = ()
) -> list[str]:
    """Read a list of titles, one on each line. A first line among `entities` is no header."""
    fields = [Field("title", "entity person", known_values=entities)]
    file = TableFile(path, fields, "knowledge_base.tables.people", options)
    return read_table(file, read_log)["title"].to_pylist()


def read_type_names(path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS) -> pa.Table:
    """Read each NIL type and its name into the columns of TYPE_NAMES. A type's last row counts."""
    fields = [
        Field("type", "niltype 概念体系", pattern=_USUAL_NIL_TYPE),
        Field("name", "words label 类型定义"),
    ]
    file = TableFile(path, fields, "knowledge_base.tables.type_names", options)
    row_by_type = {row["type"]: row for row in read_table(file, read_log).to_pylist()}
    return TYPE_NAMES.of(list(row_by_type.values()))


def _read_rows(file: TableFile, languages: Sequence[str], read_log: ReadLog) -> Iterator[Row]:
    """Yield the rows of OBO, SKOS, JSON or a table, whichever the file is."""
    expected = f"JSON lines, a JSON array of objects, OBO, SKOS, or {A_TABLE}"
    file_format = require_format(file.path, (JSON, OBO, *SYNTAXES, *TABLE_FORMATS), expected)
    if file_format == OBO:
        return as_rows(obo.read_terms(file.path, read_log), read_log)
    if file_format in SYNTAXES:
        return as_rows(skos.read_terms(file.path, file_format, languages, read_log), read_log)
    if file_format not in TABLE_FORMATS and holds_json(file.path):
        return _read_json_rows(file, read_log)
    return (row for batch in read_batches(file, read_log) for row in batch.to_pylist())


def _read_json_rows(file: TableFile, read_log: ReadLog) -> Iterator[Row]:
    """Yield the rows of JSON, or refuse a file whose first objects all lack the entity's key."""
    keys = _keys_by_field(file.options)
    records = read_objects(file.path, read_log)
    opening = list(islice(records, BATCH_RECORDS))
    if opening and all(_fields_of(record.value, keys)["entity"] is None for record in opening):
        wanted = " or ".join(keys["entity"][:MAX_SHOWN_KEYS])
        raise InputError(
            f"{file.path}, line {opening[0].line}: none of the keys "
            f"{format_cells(list(opening[0].value))} gives the {wanted}. "
            f'Name the key with {file.setting}.columns = {{ entity = "KEY" }}'
        )
    for record in chain(opening, records):
        yield _fields_of(record.value, keys) | {"line": record.line}


def _keys_by_field(options: TableOptions) -> dict[str, list[str]]:
    """Return the JSON keys that may hold each field: the user's, or else its usual headings."""
    user_keys = {name: _json_key(heading) for name, heading in options.headings.items()}
    keys = {}
    for field in FIELDS:
        if field.name in user_keys:
            keys[field.name] = [user_keys[field.name]]
        elif field.name in options.columns:
            keys[field.name] = []
        else:
            keys[field.name] = [key for key in field.headings if key not in user_keys.values()]
    return keys


_json_key = lru_cache(heading_key)
"""Keys compare as headings do. Every object of a file has the same few."""


def _fields_of(value: dict[str, Any], keys: dict[str, list[str]]) -> dict[str, Any]:
    """Return each field's value, from the first of its `keys` that the object has."""
    items = {_json_key(key): item for key, item in value.items()}
    fields = dict.fromkeys(keys)
    for name, field_keys in keys.items():
        for key in field_keys:
            if key in items:
                fields[name] = items[key]
                break
    if fields["description"] is None and isinstance(value.get("data"), list):
        fields["description"] = _describe(value["data"])
    return fields


def _describe(attributes: list[Any]) -> str:
    """Return a description made from the attributes of an entry of CCKS."""
    pairs = [
        (attribute.get("predicate"), str(attribute.get("object", "")))
        for attribute in attributes
        if isinstance(attribute, dict)
    ]
    parts = []
    for summary_name in SUMMARY_ATTRIBUTES:
        parts += [text[:MAX_SUMMARY_LENGTH] for name, text in pairs if name == summary_name]
    for name, text in pairs:
        if name not in SUMMARY_ATTRIBUTES:
            parts.append(f"{name}: {text[:MAX_ATTRIBUTE_LENGTH]}")
    return "; ".join(parts)[:MAX_DESCRIPTION_LENGTH]
