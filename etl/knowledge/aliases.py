"""Alias tables: a name, an entity, and a prior or a count."""

from collections.abc import Container
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.options import NO_OPTIONS, TableOptions
from etl.io.tables.reader import drop, read_table
from etl.io.tables.schema import Field, TableFile, optional
from warehouse.schema.interim import NAMES

_NUMBER = r"^([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_LIKE_A_NUMBER = r"[0-9.,]+([eE][-+]?[0-9]+)? ?%?"


def read_aliases(
    path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS, entities: Container[str] = ()
) -> pa.Table:
    """Read an alias table into the columns of NAMES.

    A third column of whole numbers, some above 1, holds counts. A first row that names one of
    `entities` is no header.
    """
    fields = (
        Field("alias", "mention surface surfaceform anchor name"),
        Field("entity", "title id entityid target", repeats=True, known=entities),
        optional("prior", "probability prob p pem", _LIKE_A_NUMBER),
        optional("count", "frequency freq links n", _LIKE_A_NUMBER),
    )
    rows = read_table(TableFile(path, fields, "knowledge_base.tables.aliases", options), read_log)
    whole = pc.all(pc.match_substring_regex(rows["prior"], "^[0-9]+$")).as_py()
    if whole and rows["count"].null_count == len(rows):
        rows = (
            rows.rename_columns({"prior": "count", "count": "prior"}) if _above_one(rows) else rows
        )

    is_percent = pc.ends_with(rows["prior"], "%")
    text = pc.replace_substring(pc.utf8_rtrim(rows["prior"], "% "), ",", ".")
    prior = pc.divide(_numbers(text), pc.if_else(is_percent, 100.0, 1.0))
    count = _numbers(
        pc.if_else(pc.match_substring_regex(rows["count"], r"\.\d{3}$"), "", rows["count"])
    )
    rows = rows.append_column("p", prior).append_column("n", count)

    bad = pc.and_(rows["prior"].is_valid(), pc.greater(rows["p"], 1).fill_null(True))
    rows = drop(rows, bad, "the prior {prior!r} is not a number from 0 to 1", path, read_log)
    bad = pc.and_(rows["count"].is_valid(), rows["n"].is_null())
    reason = "the count {count!r} is not a plain number; leave out any thousands separator"
    rows = drop(rows, bad, reason, path, read_log)
    if rows["p"].null_count < len(rows) or rows["n"].null_count < len(rows):
        neither = pc.and_(rows["p"].is_null(), rows["n"].is_null())
        rows = drop(
            rows, neither, "the row has no prior and no count, as others do", path, read_log
        )
    read_log.check()
    if not len(rows):
        raise InputError(f"{path} has no aliases")
    return rows.select(["alias", "entity", "p", "n", "line"]).rename_columns(NAMES.names)


def _numbers(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())


def _above_one(rows: pa.Table) -> bool:
    return bool(pc.max(_numbers(rows["prior"])).as_py() > 1)
