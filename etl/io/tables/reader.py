"""Read the fields of a table, in whichever format it was saved.

Every cell is text, so `NULL`, `NaN` and `007` stay as they are.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from etl.io.file_types import PARQUET, XLSX, require_format
from etl.io.read_log import ReadLog
from etl.io.tables import delimited, parquet, workbook
from etl.io.tables.columns import find_layout, table_of_fields, warn_of_unread_columns
from etl.io.tables.schema import Layout, TableFile, column_of, trimmed

TABLE_FORMATS = (XLSX, PARQUET)
"""The formats of a table, besides delimited text."""
A_TABLE = "a table: CSV or TSV in UTF-8, .xlsx or Parquet"
"""What a message asks for, in place of a file in another format."""


def read_table(file: TableFile, read_log: ReadLog) -> pa.Table:
    """Return a text column for each field, with null for an empty cell, and the column `line`."""
    columns = [(field.name, pa.string()) for field in file.fields]
    schema = pa.schema([*columns, ("line", pa.int64())])
    return pa.concat_tables([schema.empty_table(), *read_batches(file, read_log)])


def read_batches(file: TableFile, read_log: ReadLog) -> Iterator[pa.Table]:
    """Yield what `read_table` returns, a piece at a time."""
    file_format = require_format(file.path, TABLE_FORMATS, A_TABLE)
    if file_format == PARQUET:
        batches = parquet.read_fields(file, read_log)
    else:
        rows = workbook.read_rows(file) if file_format == XLSX else delimited.read_rows(file)
        batches = _fields_of_rows(filter(len, rows), file, read_log)
    for batch in batches:
        for field in file.fields:
            if not field.may_be_empty:
                is_empty = batch[field.name].is_null()
                batch = drop(batch, is_empty, f"the {field.name} is empty", file.path, read_log)
        yield batch


def drop(
    rows: pa.Table, is_bad: pa.ChunkedArray, reason: str, path: Path, read_log: ReadLog
) -> pa.Table:
    """Reject the bad rows and return the others. `reason` may name columns in braces."""
    is_bad = is_bad.fill_null(False)
    if not pc.any(is_bad).as_py():
        return rows
    for row in rows.filter(is_bad).to_pylist():
        read_log.reject(path, row["line"], reason.format(**row))
    return rows.filter(pc.invert(is_bad))


def _fields_of_rows(
    batches: Iterator[pa.Table], file: TableFile, read_log: ReadLog
) -> Iterator[pa.Table]:
    """Turn batches of `cells` and `line` into batches of fields."""
    first = next(batches, None)
    if first is None:
        return
    layout, first = find_layout(first, file)
    warn_of_unread_columns(layout, file)
    filled_columns = [layout.columns[field.name] for field in file.fields if not field.may_be_empty]
    min_width = max(filled_columns) + 1
    for batch in chain([first], batches):
        read_log.count(file.path, len(batch))
        batch = _drop_ragged(batch, min_width, layout.width, file.path, read_log)
        cells = {name: column_of(batch["cells"], column) for name, column in layout.columns.items()}
        fields = table_of_fields(cells, batch["line"].to_numpy(), file)
        yield _without_repeated_headers(fields, layout)


def _drop_ragged(
    rows: pa.Table, min_width: int, width: int, path: Path, read_log: ReadLog
) -> pa.Table:
    """Reject the rows with under `min_width` cells, or with anything beyond the first `width`."""
    size = pc.list_value_length(rows["cells"])
    is_ragged = pc.less(size, min_width)
    if pc.any(pc.greater(size, width)).as_py():
        beyond = pc.binary_join(pc.list_slice(rows["cells"], width), "")
        is_ragged = pc.or_(is_ragged, trimmed(beyond).is_valid())
    reason = f"expected {width} fields, found {{size}}"
    return drop(rows.append_column("size", size), is_ragged, reason, path, read_log)


def _without_repeated_headers(rows: pa.Table, layout: Layout) -> pa.Table:
    """Leave out the rows that repeat a header of several fields, as in files that were joined."""
    if not layout.headings or len(layout.columns) <= 1:
        return rows
    matches = [
        pc.equal(rows[name], layout.headings[column]) for name, column in layout.columns.items()
    ]
    is_header = reduce(pc.and_, matches).fill_null(False)
    return rows.filter(pc.invert(is_header)) if pc.any(is_header).as_py() else rows
