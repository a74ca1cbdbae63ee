"""Entity records: JSON lines, a delimited table or Parquet."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from etl.delimited import Field, optional, read_table
from etl.errors import InputError
from etl.files import json_objects, numbered, plain_name
from etl.intake import Intake
from etl.titles import QID_PATTERN, wikidata_ids
from warehouse.tables import RECORDS

FIELDS = (
    Field("entity", "title id entityid"),
    optional("description", "abstract text summary"),
    optional("types", "type"),
    optional("qid", "wikidata wikidataid wikidataqid"),
)


def read_records(path: Path, intake: Intake) -> pa.Table:
    """The columns of RECORDS. A second record for an entity is rejected unless it is the same."""
    if plain_name(path).endswith((".jsonl", ".json", ".ndjson")):
        rows = [_from_object(value) | {"line": n} for n, value in json_objects(path, intake)]
    else:
        rows = read_table(path, FIELDS, intake).to_pylist()
    qids = pa.array([str(row["qid"]) if row["qid"] else None for row in rows], pa.string())

    records: dict[str, dict[str, Any]] = {}
    for row, qid in zip(rows, wikidata_ids(qids).to_pylist(), strict=True):
        try:
            record = _checked(row, qid)
            if records.setdefault(record["title"], record) != record:
                raise ValueError(f"a second, different record for {record['title']!r}")
        except ValueError as error:
            intake.reject(path, row["line"], str(error))
    if not records:
        intake.check()
        raise InputError(f"{path} has no entity records")
    return RECORDS.of(list(records.values()))


def read_people(path: Path, intake: Intake) -> list[str]:
    """A list of titles, one on each line."""
    titles = [line.strip() for _, line in numbered(path) if line.strip()]
    intake.count(path, len(titles))
    return titles


def _from_object(value: dict[str, Any]) -> dict[str, Any]:
    lowered = {key.lower(): item for key, item in value.items()}
    return {
        field.name: next(
            (lowered[n] for n in (field.name, *field.also.split()) if n in lowered), None
        )
        for field in FIELDS
    }


def _checked(row: dict[str, Any], qid: str | None) -> dict[str, Any]:
    title, description, types = row["entity"], row["description"], row["types"] or []
    if isinstance(types, str):
        types = re.split("[|;,]", types)
    if type(title) not in (str, int) or not str(title).strip():
        raise ValueError("the record has no title, entity or id")
    if not isinstance(description, str | None):
        raise ValueError("the description is not text")
    if not isinstance(types, list) or not all(isinstance(name, str) for name in types):
        raise ValueError("types is not a list of text")
    if qid and not re.match(QID_PATTERN, qid):
        raise ValueError(f"{qid!r} is not a QID")
    types = [name.strip() for name in types if name.strip()]
    return {
        "title": str(title).strip(),
        "qid": qid,
        "description": description or None,
        "types": types,
    }
