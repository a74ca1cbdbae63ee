"""Small steps between Arrow's columns and numpy's arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Floats, Ints

VECTORS_PER_CHUNK = 1 << 16
"""Keeps a chunk's 32-bit offsets from overflowing, for vectors of up to 32,767 dimensions."""


def to_matrix(column: pa.ChunkedArray) -> Floats:
    """Return a column of vectors as a new matrix, [rows, dim]."""
    if not len(column):
        return np.zeros((0, 0), np.float32)
    flat = np.concatenate([chunk.flatten().to_numpy() for chunk in column.chunks])
    return flat.reshape(len(column), -1)


def vector_column(rows: Floats) -> pa.ChunkedArray:
    """Return the rows of a matrix as a column of vectors, which shares its memory."""
    chunks = []
    for start in range(0, len(rows), VECTORS_PER_CHUNK):
        part = np.ascontiguousarray(rows[start : start + VECTORS_PER_CHUNK])
        offsets = np.arange(0, part.size + 1, rows.shape[1], dtype=np.int32)
        chunks.append(pa.ListArray.from_arrays(offsets, part.ravel()))
    return pa.chunked_array(chunks, pa.list_(pa.float32()))


def with_columns(table: pa.Table, **columns: np.ndarray | pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return the table with these columns added, or put in place of those of the same name."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def positions_in(values: pa.ChunkedArray, among: pa.ChunkedArray) -> Ints:
    """Return where each value first stands in `among`, or -1 if it is not there."""
    found = pc.index_in(values, among.combine_chunks())
    return np.array(found.fill_null(-1), np.int64)


def nullable(indices: Ints) -> pa.Array:
    """Return indices for Arrow's `take`, which gives null for each that is -1."""
    return pa.array(indices, mask=indices < 0)
