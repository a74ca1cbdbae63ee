"""Read the fields of a Parquet file as text."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.columns import (
    layout_by_header,
    refine_layout,
    table_of_fields,
    warn_of_unread_columns,
)
from etl.io.tables.schema import TableFile, trimmed

BATCH_ROWS = 1 << 17
"""Read at a time, which bounds the memory that a file takes."""


def read_fields(file: TableFile, read_log: ReadLog) -> Iterator[pa.Table]:
    """Yield batches with a text column for each field, and the row's number as `line`."""
    try:
        parquet = pq.ParquetFile(file.path)
        layout = layout_by_header(parquet.schema_arrow.names, None, file)
        rows_read = 0
        for batch in parquet.iter_batches(BATCH_ROWS):
            if not rows_read:
                if file.refine:
                    layout = refine_layout(layout, _as_rows(batch), file)
                warn_of_unread_columns(layout, file)
            cells = {name: _as_text(batch[column]) for name, column in layout.columns.items()}
            read_log.count(file.path, len(batch))
            yield table_of_fields(cells, np.arange(len(batch)) + rows_read + 1, file)
            rows_read += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.path} cannot be read as Parquet: {error}") from None


def _as_rows(batch: pa.RecordBatch) -> pa.ChunkedArray:
    """Return a batch as a list of cells for each row. Nested and binary values are null."""
    columns = []
    for column in batch.columns:
        is_opaque = pa.types.is_nested(column.type) or "binary" in str(column.type)
        columns.append(pa.nulls(len(batch), pa.string()) if is_opaque else _as_text(column))
    row_major = np.arange(len(batch) * len(columns)).reshape(len(columns), -1).T.ravel()
    cells = pa.concat_arrays(columns).take(row_major)
    rows = pa.FixedSizeListArray.from_arrays(cells, len(columns))
    return pa.chunked_array([rows.cast(pa.list_(pa.string()))])


def _as_text(column: pa.Array) -> pa.Array:
    """Return a column as trimmed text. A list's items are joined by bars."""
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return trimmed(pc.binary_join(column.cast(pa.list_(pa.string())), "|"))
    return trimmed(column.cast(pa.string()))
