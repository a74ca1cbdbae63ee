"""Tables as people save them: any common separator, with or without a header, or as Parquet.

Every cell is text, so `NULL`, `NaN` and `007` stay as they are.
"""

import csv
import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from etl.columns import Field, Layout, find_layout, match, needed_names
from etl.errors import InputError
from etl.files import FENCE, lines, plain_name
from etl.intake import Intake

log = logging.getLogger("etl")
SAMPLE_LINES = 200
BATCH_LINES = 1 << 17
BATCH_CHARACTERS = 32 << 20


def read_table(path: Path, fields: Sequence[Field], intake: Intake) -> pa.Table:
    """A text column for each field, with null for an empty cell, and `line`."""
    schema = pa.schema([*((field.name, pa.string()) for field in fields), ("line", pa.int64())])
    return pa.concat_tables([schema.empty_table(), *read_batches(path, fields, intake)])


def read_batches(path: Path, fields: Sequence[Field], intake: Intake) -> Iterator[pa.Table]:
    """As `read_table`, a piece at a time. Without a header, columns are in the fields' order."""
    for batch in (_from_parquet if is_parquet(path) else _from_text)(path, fields, intake):
        for field in fields:
            if not field.may_be_empty:
                empty = batch[field.name].is_null()
                batch = drop(batch, empty, f"the {field.name} is empty", path, intake)
        yield batch


def is_parquet(path: Path) -> bool:
    return plain_name(path).endswith(".parquet")


def has_header(path: Path, fields: Sequence[Field]) -> bool:
    if is_parquet(path):
        return True
    return find_layout(list(islice(lines(path), SAMPLE_LINES)), fields, path).skip > 0


def drop(rows: pa.Table, bad: pa.ChunkedArray, reason: str, path: Path, intake: Intake) -> pa.Table:
    """Reject the `bad` rows and return the others. `reason` may name columns in braces."""
    bad = bad.fill_null(False)
    if not pc.any(bad).as_py():
        return rows
    for row in rows.filter(bad).to_pylist():
        intake.reject(path, row["line"], reason.format(**row))
    return rows.filter(pc.invert(bad))


def _from_parquet(path: Path, fields: Sequence[Field], intake: Intake) -> Iterator[pa.Table]:
    try:
        file = pq.ParquetFile(path)
        columns = match(file.schema_arrow.names, fields, path)
        if columns is None:
            raise InputError(f"{path} needs the columns {needed_names(fields)}")
        _tell_of_unread(file.schema_arrow.names, columns, fields, path)
        done = 0
        for batch in file.iter_batches(BATCH_LINES):
            cells = {name: _as_text(batch.column(at)) for name, at in columns.items()}
            intake.count(path, len(batch))
            yield _assemble(cells, fields, np.arange(len(batch)) + done + 1)
            done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def _tell_of_unread(
    headings: Sequence[str], columns: dict[str, int], fields: Sequence[Field], path: Path
) -> None:
    """One of them may be meant for a field that has no column."""
    unread = [repr(h[:40]) for at, h in enumerate(headings) if h and at not in columns.values()]
    if unread and (lacking := [field.name for field in fields if field.name not in columns]):
        message = "%s: the columns %s are not read, and none is named %s"
        log.warning(message, path, ", ".join(unread[:10]), " or ".join(lacking))


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), "|")
    return column.cast(pa.string())


def _assemble(cells: dict[str, pa.Array], fields: Sequence[Field], line: np.ndarray) -> pa.Table:
    columns = {}
    for field in fields:
        text = pc.utf8_trim_whitespace(cells.get(field.name, pa.nulls(len(line), pa.string())))
        columns[field.name] = pc.if_else(pc.equal(text, ""), None, text)
    return pa.table(columns | {"line": line})


def _from_text(path: Path, fields: Sequence[Field], intake: Intake) -> Iterator[pa.Table]:
    source = lines(path)
    sample = list(islice(source, SAMPLE_LINES))
    layout = find_layout(sample, fields, path)
    _tell_of_unread(layout.headings, layout.columns, fields, path)
    fewest = 1 + max(layout.columns[field.name] for field in fields if not field.may_be_empty)
    split = _split_quoted if layout.quoted else _split_plain
    most = min(BATCH_LINES, 1 + BATCH_CHARACTERS * len(sample) // (1 + sum(map(len, sample))))
    for rows, line in split(chain(sample[layout.skip :], source), most, layout, path):
        batch = pa.table({"cells": rows, "line": line}).filter(_are_filled(rows))
        intake.count(path, len(batch))

        size = pc.list_value_length(batch["cells"])
        beyond = pc.binary_join(pc.list_slice(batch["cells"], layout.width), "")
        overlong = pc.not_equal(pc.utf8_trim_whitespace(beyond), "")
        reason = f"expected {layout.width} fields with {layout.separator!r} between, found {{size}}"
        bad = pc.or_(pc.less(size, fewest), overlong)
        batch = drop(batch.append_column("size", size), bad, reason, path, intake)

        cells = {name: _column(batch["cells"], at) for name, at in layout.columns.items()}
        if not layout.quoted:
            cells = {name: _unquoted(column, layout.quoted_for) for name, column in cells.items()}
        yield _assemble(cells, fields, batch["line"].to_numpy())


def _column(rows: pa.ChunkedArray, at: int) -> pa.ChunkedArray:
    """Null where a row is too short."""
    return pc.list_element(pc.list_slice(rows, at, at + 1, return_fixed_size_list=True), 0)


def _are_filled(rows: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(pc.binary_join(rows, ""))
    if pc.any(pc.starts_with(text, "```")).as_py():
        is_alone = pc.equal(pc.list_value_length(rows), 1)
        text = pc.if_else(pc.and_(is_alone, pc.match_substring_regex(text, FENCE)), "", text)
    return pc.not_equal(text, "")


def _split_plain(
    source: Iterator[str], most: int, layout: Layout, path: Path
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    done = layout.skip
    while some := list(islice(source, most)):
        text = pa.array(some, pa.string())
        if layout.separator == " ":
            rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
        else:
            rows = pc.split_pattern(text, layout.separator)
        yield rows, np.arange(len(some)) + done + 1
        done += len(some)


def _split_quoted(
    source: Iterator[str], most: int, layout: Layout, path: Path
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    reader = csv.reader(source, delimiter=layout.separator, skipinitialspace=True, strict=True)
    rows, starts, done = [], [], 0
    try:
        for row in reader:
            rows.append(row)
            starts.append(layout.skip + done + 1)
            done = reader.line_num
            if len(rows) == most:
                yield pa.array(rows, pa.list_(pa.string())), np.array(starts)
                rows, starts = [], []
    except csv.Error as error:
        raise InputError(
            f"{path}, line {layout.skip + done + 1}: bad quoting ({error}). Put quotes round a "
            "cell that holds one and double those inside it, or save the file with tabs"
        ) from None
    if rows:
        yield pa.array(rows, pa.list_(pa.string())), np.array(starts)


def _unquoted(column: pa.ChunkedArray, marks: str) -> pa.ChunkedArray:
    """Take the quotes off a cell that holds the pattern `marks`."""
    wrapped = pc.starts_with(column, '"')
    if pc.any(wrapped).as_py():
        wrapped = pc.match_substring_regex(column, rf'^"([^"]*({marks}))+[^"]*"\s*$')
        inner = pc.utf8_slice_codeunits(pc.utf8_rtrim_whitespace(column), 1, -1)
        return pc.if_else(wrapped, pc.replace_substring(inner, '""', '"'), column)
    return column
