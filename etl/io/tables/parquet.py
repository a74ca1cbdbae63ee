"""Read a Parquet file's fields as text."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables import delimited
from etl.io.tables.columns import _assemble, _layout_by_header, _refined, _warn_of_unread
from etl.io.tables.schema import TableFile, trimmed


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
