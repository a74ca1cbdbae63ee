"""Read an alias table: a name, an entity, and a prior or a count."""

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
"""A number however it is punctuated, which shows that its row is no header."""
_MAYBE_THOUSANDS = r"\.\d{3}$"
"""`1.234` is a little over one in some countries, and over a thousand in others."""


def read_aliases(
    path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS, entities: Container[str] = ()
) -> pa.Table:
    """Read an alias table into the columns of NAMES.

    A first row that names one of `entities` is no header.
    """
    fields = (
        Field("alias", "mention surface surfaceform anchor name"),
        Field("entity", "title id entityid target", repeats=True, known_values=entities),
        optional("prior", "probability prob p pem", _LIKE_A_NUMBER),
        optional("count", "frequency freq links n", _LIKE_A_NUMBER),
    )
    rows = read_table(TableFile(path, fields, "knowledge_base.tables.aliases", options), read_log)
    if _priors_are_counts(rows):
        rows = rows.rename_columns({"prior": "count", "count": "prior"})
    rows = rows.append_column("prior_value", _parse_priors(rows["prior"]))
    rows = rows.append_column("count_value", _parse_counts(rows["count"]))
    rows = _drop_bad_numbers(rows, path, read_log)
    read_log.check()
    if not len(rows):
        raise InputError(f"{path} has no aliases")
    columns = ["alias", "entity", "prior_value", "count_value", "line"]
    return rows.select(columns).rename_columns(NAMES.names)


def _priors_are_counts(rows: pa.Table) -> bool:
    """Return whether the column of priors holds counts, as a third column with no header may.

    It does only if it cannot hold priors: all its cells are whole numbers, and one is above 1.
    A column that is headed or mapped as `count` settles the matter without this.
    """
    if rows["count"].null_count < len(rows):
        return False
    are_whole = pc.all(pc.match_substring_regex(rows["prior"], "^[0-9]+$")).as_py()
    return bool(are_whole and pc.max(_parse_numbers(rows["prior"])).as_py() > 1)


def _parse_priors(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parse `0.25`, `0,25` or `25%`. Anything else becomes null."""
    is_percent = pc.ends_with(cells, "%")
    text = pc.replace_substring(pc.utf8_rtrim(cells, "% "), ",", ".")
    return pc.divide(_parse_numbers(text), pc.if_else(is_percent, 100.0, 1.0))


def _parse_counts(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parse plain numbers. One that may have a thousands separator becomes null."""
    is_unclear = pc.match_substring_regex(cells, _MAYBE_THOUSANDS)
    return _parse_numbers(pc.if_else(is_unclear, "", cells))


def _parse_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parse numbers with no sign as float64. Anything else becomes null."""
    return pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None).cast(pa.float64())


def _drop_bad_numbers(rows: pa.Table, path: Path, read_log: ReadLog) -> pa.Table:
    """Reject the rows whose prior or count is unusable, or that lack what the others have."""
    is_no_prior = pc.greater(rows["prior_value"], 1).fill_null(True)
    is_bad = pc.and_(rows["prior"].is_valid(), is_no_prior)
    rows = drop(rows, is_bad, "the prior {prior!r} is not a number from 0 to 1", path, read_log)

    is_bad = pc.and_(rows["count"].is_valid(), rows["count_value"].is_null())
    reason = "the count {count!r} is not a plain number; leave out any thousands separator"
    rows = drop(rows, is_bad, reason, path, read_log)

    has_neither = pc.and_(rows["prior_value"].is_null(), rows["count_value"].is_null())
    if pc.all(has_neither).as_py():
        return rows
    return drop(
        rows, has_neither, "the row has no prior and no count, as others do", path, read_log
    )
