"""Entity records: JSON lines, a JSON array, CCKS's knowledge bases, or a table."""

import re
from collections.abc import Container, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl.errors import InputError
from etl.io.file_types import JSON, require_format
from etl.io.files import first_line
from etl.io.json_objects import is_json, json_objects
from etl.io.read_log import ReadLog
from etl.io.tables.header import shown
from etl.io.tables.options import NO_OPTIONS, TableOptions
from etl.io.tables.reader import A_TABLE, TABLE_FORMATS, read_batches, read_table
from etl.io.tables.schema import Field, TableFile, optional
from etl.knowledge.titles import ANY_QID, QID_PATTERN, tidy, wikidata_ids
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
)
BATCH = 4096
TELLING = ("义项描述", "abstract", "摘要")
"""The attributes that say most, and so come first. Their own names say nothing."""
LONGEST_ATTRIBUTE = 40
LONGEST_TELLING = 200
LONGEST_DESCRIPTION = 320
"""Characters, of a description that is made from attributes."""
_CONTROL = re.compile(r"[\x00-\x1f]").search


def read_records(
    path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS
) -> Iterator[pa.Table]:
    """Yield batches of RECORDS. A second record for an entity is rejected unless it is the same."""
    rows = _rows(TableFile(path, FIELDS, "knowledge_base.tables.entities", options), read_log)
    seen: dict[str, int] = {}
    while batch := list(islice(rows, BATCH)):
        qids = pa.array([str(row["qid"]) if row["qid"] else None for row in batch], pa.string())
        records = []
        for row, qid in zip(batch, wikidata_ids(qids).to_pylist(), strict=True):
            try:
                record = _checked(row, qid)
                title, content = record["title"], hash(repr(record))
                if title not in seen:
                    records.append(record)
                if seen.setdefault(title, content) != content:
                    raise ValueError(f"a second, different record for {row['entity']!r}")
            except ValueError as error:
                read_log.reject(path, row["line"], str(error))
        yield RECORDS.of(records)
    if not seen:
        read_log.check()
        raise InputError(f"{path} has no entity records")


def read_people(
    path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS, entities: Container[str] = ()
) -> list[str]:
    """Read a list of titles, one on each line. A first line among `entities` is no header."""
    fields = [Field("title", "entity person", known=entities)]
    file = TableFile(path, fields, "knowledge_base.tables.people", options)
    return read_table(file, read_log)["title"].to_pylist()


def read_type_names(path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS) -> pa.Table:
    """Read each NIL type and its name into the columns of TYPE_NAMES."""
    fields = [
        Field("type", "niltype 概念体系", pattern=_USUAL_NIL_TYPE),
        Field("name", "words label 类型定义"),
    ]
    file = TableFile(path, fields, "knowledge_base.tables.type_names", options)
    rows = read_table(file, read_log).to_pylist()
    return TYPE_NAMES.of(list({row["type"]: row for row in rows}.values()))


def _rows(file: TableFile, read_log: ReadLog) -> Iterator[dict[str, Any]]:
    """Yield each record as a value for each field, and its `line`."""
    expected = f"JSON lines, a JSON array of objects, or {A_TABLE}"
    found = require_format(file.path, (JSON, *TABLE_FORMATS), expected)
    if found not in TABLE_FORMATS and is_json(first_line(file.path)[1], file.path):
        return _from_json(file, read_log)
    return (row for batch in read_batches(file, read_log) for row in batch.to_pylist())


def _from_json(file: TableFile, read_log: ReadLog) -> Iterator[dict[str, Any]]:
    """Yield the records of JSON, whose keys stand for a table's headings."""
    given = {name: _json_key(heading) for name, heading in file.options.headings.items()}
    keys = {
        field.name: [key for key in field.headings if key not in given.values()]
        for field in FIELDS
        if field.name not in file.options.columns
    }
    keys |= {name: [key] for name, key in given.items()}
    records = json_objects(file.path, read_log)
    opening = list(islice(records, BATCH))
    if opening and all(_from_object(record.value, keys)["entity"] is None for record in opening):
        raise InputError(
            f"{file.path}, line {opening[0].line}: none of the keys "
            f"{shown(list(opening[0].value))} gives the {' or '.join(keys['entity'][:3])}. "
            f'Name the key with {file.setting}.columns = {{ entity = "KEY" }}'
        )
    for record in chain(opening, records):
        yield _from_object(record.value, keys) | {"line": record.line}


def _json_key(key: str) -> str:
    return key.lower().replace("_", "")


def _from_object(value: dict[str, Any], keys: dict[str, list[str]]) -> dict[str, Any]:
    """Return each field's value, from the first of its `keys` that the object has."""
    lowered = {_json_key(key): item for key, item in value.items()}
    row = {
        field.name: next((lowered[key] for key in keys.get(field.name, ()) if key in lowered), None)
        for field in FIELDS
    }
    if row["description"] is None and isinstance(value.get("data"), list):
        row["description"] = _from_attributes(value["data"])
    return row


def _from_attributes(data: list[Any]) -> str:
    """Each attribute is cut by itself, so that a long one leaves room for the rest."""
    pairs = [(a.get("predicate"), str(a.get("object", ""))) for a in data if isinstance(a, dict)]
    parts = [text[:LONGEST_TELLING] for first in TELLING for name, text in pairs if name == first]
    parts += [f"{name}: {text[:LONGEST_ATTRIBUTE]}" for name, text in pairs if name not in TELLING]
    return "; ".join(parts)[:LONGEST_DESCRIPTION]


def _checked(row: dict[str, Any], qid: str | None) -> dict[str, Any]:
    title = row["entity"]
    if type(title) not in (str, int) or not str(title).strip():
        raise ValueError("the record has no title, entity or id")
    if _CONTROL(str(title).strip()):
        raise ValueError(f"{title!r} holds a tab, a line break or another control character")
    for column in ("description", "name"):
        if not isinstance(row[column], str | None):
            raise ValueError(f"the {column} is not text")
    if qid and not re.match(QID_PATTERN, qid):
        raise ValueError(f"{qid!r} is not a QID")
    name = (row["name"] or "").strip() or None
    return {
        "title": tidy(str(title)),
        "id": str(title).strip() if name else None,
        "name": name,
        "qid": qid,
        "description": row["description"] or None,
        "types": _listed(row, "types", "[|;,]"),
        "aliases": _listed(row, "aliases", "[|;]"),
    }


def _listed(row: dict[str, Any], column: str, separators: str) -> list[str]:
    items = row[column] or []
    items = re.split(separators, items) if isinstance(items, str) else items
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise ValueError(f"{column} is not a list of text")
    return [item.strip() for item in items if item.strip()]
