"""Read the fields of a table, in whichever format it was saved.

Every cell is text, so `NULL`, `NaN` and `007` stay as they are.
"""

import logging
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from etl.errors import InputError
from etl.io.file_types import PARQUET, XLSX, require_format
from etl.io.files import plain_name
from etl.io.read_log import ReadLog
from etl.io.tables import delimited, headerless, workbook
from etl.io.tables.header import (
    HEADER_WITHIN,
    find_header,
    first_whole_row,
    match,
    shown,
    unknown_header,
)
from etl.io.tables.schema import MOST_COLUMNS, Layout, TableFile, column_of, trimmed

log = logging.getLogger("etl")
TABLE_FORMATS = (XLSX, PARQUET)
"""Besides delimited text."""
A_TABLE = "a table: CSV or TSV in UTF-8, .xlsx or Parquet"
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
"""A file of one column with any other suffix is a plain list, which has no header."""
SAMPLE_CELLS = 1 << 20
"""The most cells that are looked at to settle a table's layout."""


def read_table(file: TableFile, read_log: ReadLog) -> pa.Table:
    """Return a text column for each field, with null for an empty cell, and the column `line`."""
    columns = [(field.name, pa.string()) for field in file.fields]
    schema = pa.schema([*columns, ("line", pa.int64())])
    return pa.concat_tables([schema.empty_table(), *read_batches(file, read_log)])


def read_batches(file: TableFile, read_log: ReadLog) -> Iterator[pa.Table]:
    """Yield what `read_table` returns, a piece at a time."""
    found = require_format(file.path, TABLE_FORMATS, A_TABLE)
    if found == PARQUET:
        batches = _from_parquet(file, read_log)
    else:
        rows = workbook.read_rows(file) if found == XLSX else delimited.read_rows(file)
        batches = _from_rows(filter(len, rows), file, read_log)
    for batch in batches:
        for field in file.fields:
            if not field.may_be_empty:
                empty = batch[field.name].is_null()
                batch = drop(batch, empty, f"the {field.name} is empty", file.path, read_log)
        yield batch


def drop(
    rows: pa.Table, bad: pa.ChunkedArray, reason: str, path: Path, read_log: ReadLog
) -> pa.Table:
    """Reject the `bad` rows and return the others. `reason` may name columns in braces."""
    bad = bad.fill_null(False)
    if not pc.any(bad).as_py():
        return rows
    for row in rows.filter(bad).to_pylist():
        read_log.reject(path, row["line"], reason.format(**row))
    return rows.filter(pc.invert(bad))


def _from_rows(
    batches: Iterator[pa.Table], file: TableFile, read_log: ReadLog
) -> Iterator[pa.Table]:
    """Turn batches of `cells` and `line` into batches of fields."""
    if (first := next(batches, None)) is None:
        return
    layout, first = _find_layout(first, file)
    _warn_of_unread(layout, file)
    fewest = 1 + max(layout.columns[field.name] for field in file.fields if not field.may_be_empty)
    for batch in chain([first], batches):
        read_log.count(file.path, len(batch))
        batch = _drop_ragged(batch, fewest, layout.width, file.path, read_log)
        cells = {name: column_of(batch["cells"], at) for name, at in layout.columns.items()}
        yield _without_headers(_assemble(cells, file, batch["line"].to_numpy()), layout)


def _drop_ragged(
    rows: pa.Table, fewest: int, width: int, path: Path, read_log: ReadLog
) -> pa.Table:
    """Reject the rows with under `fewest` cells, or with anything beyond the first `width`."""
    size = pc.list_value_length(rows["cells"])
    bad = pc.less(size, fewest)
    if pc.any(pc.greater(size, width)).as_py():
        beyond = pc.binary_join(pc.list_slice(rows["cells"], width), "")
        bad = pc.or_(bad, trimmed(beyond).is_valid())
    reason = f"expected {width} fields, found {{size}}"
    return drop(rows.append_column("size", size), bad, reason, path, read_log)


def _without_headers(rows: pa.Table, layout: Layout) -> pa.Table:
    """Leave out the rows that repeat a header of several fields, as in files that were joined."""
    if not layout.headings or len(layout.columns) < 2:
        return rows
    matches = [pc.equal(rows[name], layout.headings[at]) for name, at in layout.columns.items()]
    is_header = reduce(pc.and_, matches).fill_null(False)
    return rows.filter(pc.invert(is_header)) if pc.any(is_header).as_py() else rows


def _find_layout(rows: pa.Table, file: TableFile) -> tuple[Layout, pa.Table]:
    """Return the layout of a table that begins with `rows`, and those that are below its header."""
    if pc.max(pc.list_value_length(rows["cells"][:HEADER_WITHIN])).as_py() > MOST_COLUMNS:
        raise InputError(f"{file.path} has over {MOST_COLUMNS:,} columns")
    opening = rows.slice(0, HEADER_WITHIN).to_pydict()
    at = find_header(opening["cells"], opening["line"], file)
    if at is None:
        return _layout_by_position(rows, file), rows
    layout = _layout_by_header(opening["cells"][at], opening["line"][at], file)
    rows = rows.slice(at + 1)
    return _refined(layout, rows["cells"], file), rows


def _layout_by_header(headings: list[str], line: int | None, file: TableFile) -> Layout:
    columns = _numbered_columns(len(headings), file) or match(headings, file)
    if columns is None:
        raise unknown_header(headings, line, file)
    return Layout(columns, len(headings), [heading.strip() for heading in headings])


def _layout_by_position(rows: pa.Table, file: TableFile) -> Layout:
    """Return the layout of a table with no known header, or refuse one that may have a header."""
    opening = rows.slice(0, delimited.SAMPLE_LINES).to_pydict()
    widths = Counter(map(len, opening["cells"]))
    width = max(widths, key=lambda width: (widths[width], width))
    if file.options.header or file.options.headings:
        at = first_whole_row(opening["cells"][:HEADER_WITHIN])
        raise unknown_header(opening["cells"][at], opening["line"][at], file)
    if width < len(file.needed):
        remedy = f". {file.setting}.separator names another separator" if file.setting else ""
        raise InputError(
            f"{file.path}, line {opening['line'][0]}: expected the columns "
            f"{', '.join(file.needed)}, with tabs, commas or semicolons between, and found "
            f"{shown(opening['cells'][0])}{remedy}"
        )
    in_order = {
        field.name: at
        for at, field in enumerate(file.fields[:width])
        if field.name not in file.options.columns
    }
    layout = Layout(_numbered_columns(width, file) or in_order, width)
    layout = _refined(layout, rows["cells"], file)
    if file.options.header is None:
        is_list = width == 1 and not plain_name(file.path).endswith(TABLE_SUFFIXES)
        check = headerless.check_list if is_list else headerless.require_no_header
        check(rows, layout, file)
    return layout


def _numbered_columns(width: int, file: TableFile) -> dict[str, int]:
    """Return the columns that the user gave by number, from 0. An optional one may be absent."""
    numbers = file.options.numbers
    for name in file.needed:
        if numbers.get(name, 0) > width:
            raise InputError(
                f"{file.path} has {width} columns, and {file.setting}.columns.{name} is "
                f"{numbers[name]}"
            )
    return {name: number - 1 for name, number in numbers.items() if number <= width}


def _refined(layout: Layout, rows: pa.ChunkedArray, file: TableFile) -> Layout:
    if file.refine is None or file.options.numbers or not len(rows):
        return layout
    return file.refine(layout, rows[: SAMPLE_CELLS // layout.width], file)


def _warn_of_unread(layout: Layout, file: TableFile) -> None:
    """Name the columns that are not read, since one may be meant for a field that has none."""
    read = set(layout.columns.values())
    unread = [heading for at, heading in enumerate(layout.headings) if heading and at not in read]
    settled = {*layout.columns, *file.options.columns}
    lacking = [field.name for field in file.fields if field.name not in settled]
    if unread and lacking and not file.options.columns:
        log.warning(
            "%s: the columns %s are not read, and none is named %s. %s.columns maps a field to one",
            *(file.path, shown(unread), " or ".join(lacking), file.setting),
        )


def _from_parquet(file: TableFile, read_log: ReadLog) -> Iterator[pa.Table]:
    try:
        parquet = pq.ParquetFile(file.path)
        layout = _layout_by_header(parquet.schema_arrow.names, None, file)
        done = 0
        for batch in parquet.iter_batches(delimited.BATCH_LINES):
            if not done:
                layout = _refined(layout, _as_rows(batch), file) if file.refine else layout
                _warn_of_unread(layout, file)
            cells = {name: _as_text(batch.column(at)) for name, at in layout.columns.items()}
            read_log.count(file.path, len(batch))
            yield _assemble(cells, file, np.arange(len(batch)) + done + 1)
            done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.path} cannot be read as Parquet: {error}") from None


def _as_rows(batch: pa.RecordBatch) -> pa.ChunkedArray:
    """Return a batch as a list of cells for each row. Nested and binary values are left out."""
    columns = [
        _as_text(column)
        if not (pa.types.is_nested(column.type) or "binary" in str(column.type))
        else pa.nulls(len(batch), pa.string())
        for column in batch.columns
    ]
    by_row = np.arange(len(batch) * len(columns)).reshape(len(columns), -1).T.ravel()
    cells = pa.concat_arrays(columns).take(by_row)
    rows = pa.FixedSizeListArray.from_arrays(cells, len(columns))
    return pa.chunked_array([rows.cast(pa.list_(pa.string()))])


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return trimmed(pc.binary_join(column.cast(pa.list_(pa.string())), "|"))
    return trimmed(column.cast(pa.string()))


def _assemble(cells: dict[str, pa.Array], file: TableFile, line: np.ndarray) -> pa.Table:
    absent = pa.nulls(len(line), pa.string())
    columns = {field.name: cells.get(field.name, absent) for field in file.fields}
    return pa.table(columns | {"line": line})
