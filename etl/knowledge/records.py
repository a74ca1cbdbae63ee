"""Read entity records from JSON or a table, and the lists of people and of NIL types."""

import re
from collections.abc import Container, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl.errors import InputError
from etl.io.file_types import JSON, require_format
from etl.io.json_objects import holds_json, read_objects
from etl.io.read_log import ReadLog
from etl.io.tables.header import format_cells
from etl.io.tables.options import NO_OPTIONS, TableOptions
from etl.io.tables.reader import A_TABLE, TABLE_FORMATS, read_batches, read_table
from etl.io.tables.schema import Field, TableFile, optional
from etl.knowledge.titles import ANY_QID, QID_PATTERN, tidy, wikidata_ids, without_mesh_prefix
from warehouse.schema.interim import RECORDS, TYPE_NAMES

_SENTENCE = r"(?s)(?:\S+\s+){2}.*[.!]|.{80,}|.+\u3002"
"""Three words and a full stop, a long text, or a Chinese sentence: a description, not a heading."""
_USUAL_TYPE = r"(?:PER|ORG|LOC|GPE|MISC)(?:[|;,].*)?"
_USUAL_NIL_TYPE = r"(?i)(?:NIL_)?(?:event|person|work|location|organi[sz]ation|other|per|org|loc)"
_CONTROL = re.compile(r"[\x00-\x1f]").search
FIELDS = (
    Field("entity", "title id entityid subjectid"),
    optional("description", "abstract text summary", _SENTENCE),
    optional("types", "type", _USUAL_TYPE, repeats=True),
    optional("qid", "wikidata wikidataid wikidataqid", ANY_QID),
    optional("name", "label subject"),
    optional("aliases", "alias synonyms"),
    optional("alt_ids", "altids altid"),
    optional("parents", "parent"),
    optional("popularity"),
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

Row = dict[str, Any]
"""A record as its file has it: a value for each of `FIELDS`, and its `line`."""


def read_records(
    path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS
) -> Iterator[pa.Table]:
    """Yield batches of RECORDS. A second record for an entity is rejected unless it is the same."""
    rows = _read_rows(TableFile(path, FIELDS, "knowledge_base.tables.entities", options), read_log)
    hash_by_title: dict[str, int] = {}
    while batch := list(islice(rows, BATCH_RECORDS)):
        qids = pa.array([str(row["qid"]) if row["qid"] else None for row in batch], pa.string())
        records = []
        for row, qid in zip(batch, wikidata_ids(qids).to_pylist(), strict=True):
            try:
                record = _parse_record(row, qid)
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


def _read_rows(file: TableFile, read_log: ReadLog) -> Iterator[Row]:
    """Yield the rows of JSON or of a table, whichever the file is."""
    expected = f"JSON lines, a JSON array of objects, or {A_TABLE}"
    file_format = require_format(file.path, (JSON, *TABLE_FORMATS), expected)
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


def _json_key(key: str) -> str:
    """Return a key without its case and underscores, which is how keys compare."""
    return key.lower().replace("_", "")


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


def _parse_record(row: Row, qid: str | None) -> dict[str, Any]:
    """Return a row in the columns of RECORDS, or raise a `ValueError` that says what is wrong."""
    entity = row["entity"]
    if type(entity) not in (str, int) or not str(entity).strip():
        raise ValueError("the record has no title, entity or id")
    title = str(entity).strip()
    if _CONTROL(title):
        raise ValueError(f"{entity!r} holds a tab, a line break or another control character")
    for column in ("description", "name"):
        if not isinstance(row[column], str | None):
            raise ValueError(f"the {column} is not text")
    if qid and not re.match(QID_PATTERN, qid):
        raise ValueError(f"{qid!r} is not a QID")
    name = (row["name"] or "").strip() or None
    return {
        "title": tidy(title),
        "id": title if name else None,
        "name": name,
        "qid": qid,
        "description": row["description"] or None,
        "types": _parse_list(row, "types", "[|;,]"),
        "aliases": _parse_list(row, "aliases", "[|;]"),
        "alt_ids": [*_parse_list(row, "alt_ids", "[|;]"), *{without_mesh_prefix(title)} - {title}],
        "parents": _parse_list(row, "parents", "[|;]"),
        "popularity": None if row["popularity"] is None else float(row["popularity"]),
    }


def _parse_list(row: Row, column: str, separators: str) -> list[str]:
    """Return the items of a JSON list, or of text that the pattern `separators` splits."""
    items = row[column] or []
    if isinstance(items, str):
        items = re.split(separators, items)
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ValueError(f"{column} is not a list of text")
    return [item.strip() for item in items if item.strip()]
