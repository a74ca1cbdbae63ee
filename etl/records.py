"""Entity records: JSON lines, CCKS's knowledge bases, a delimited table or Parquet."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl.columns import Field, optional
from etl.delimited import is_parquet, read_batches, read_table
from etl.errors import InputError
from etl.files import first_line, is_json, json_objects
from etl.intake import Intake
from etl.titles import QID_PATTERN, tidy, wikidata_ids
from warehouse.interim import RECORDS, TYPE_NAMES

FIELDS = (
    Field("entity", "title id entityid subjectid"),
    optional("description", "abstract text summary"),
    optional("types", "type"),
    optional("qid", "wikidata wikidataid wikidataqid"),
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


def read_records(path: Path, intake: Intake) -> Iterator[pa.Table]:
    """The columns of RECORDS. A second record for an entity is rejected unless it is the same."""
    rows, seen = _rows(path, intake), dict[str, int]()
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
                intake.reject(path, row["line"], str(error))
        yield RECORDS.of(records)
    if not seen:
        intake.check()
        raise InputError(f"{path} has no entity records")


def read_people(path: Path, intake: Intake) -> list[str]:
    """A list of titles, one on each line."""
    return read_table(path, [Field("title", "entity person")], intake)["title"].to_pylist()


def read_type_names(path: Path, intake: Intake) -> pa.Table:
    fields = Field("type", "niltype 概念体系"), Field("name", "words label 类型定义")
    rows = read_table(path, fields, intake).to_pylist()
    return TYPE_NAMES.of(list({row["type"]: row for row in rows}.values()))


def _rows(path: Path, intake: Intake) -> Iterator[dict[str, Any]]:
    if not is_parquet(path) and is_json(first_line(path)[1], path):
        return (_from_object(value) | {"line": n} for n, value in json_objects(path, intake))
    return (row for batch in read_batches(path, FIELDS, intake) for row in batch.to_pylist())


def _from_object(value: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.lower().replace("_", ""): item for key, item in value.items()}
    row = {
        field.name: next(
            (lowered[n] for n in (field.name, *field.also.split()) if n in lowered), None
        )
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
