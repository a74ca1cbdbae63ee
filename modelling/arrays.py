"""Small steps between Arrow, numpy and ragged lists."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg.vectors import Floats, Ints


def matrix(column: pa.ChunkedArray) -> Floats:
    """A column of equal-length lists as a new matrix."""
    if not len(column):
        return np.zeros((0, 0), np.float32)
    flat = np.concatenate([chunk.flatten().to_numpy() for chunk in column.chunks])
    return flat.reshape(len(column), -1)


def lists(rows: Floats) -> pa.ChunkedArray:
    """The rows of a matrix as a column, sharing its memory."""
    width, size = rows.shape[1], 1 << 16
    parts = (np.ascontiguousarray(rows[at : at + size]) for at in range(0, len(rows), size))
    return pa.chunked_array(
        [
            pa.ListArray.from_arrays(
                np.arange(0, part.size + 1, width, dtype=np.int32), part.ravel()
            )
            for part in parts
        ],
        pa.list_(pa.float32()),
    )


def unit(rows: Floats) -> Floats:
    """Scale rows to length 1, in place. Zero rows stay zero."""
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]
    return rows


def places(values: pa.ChunkedArray, among: pa.ChunkedArray) -> Ints:
    """Where each value is in `among`, or -1."""
    found = pc.index_in(values, among.combine_chunks())
    return np.array(found.fill_null(-1), np.int64)


def owners(offsets: Ints) -> Ints:
    """For ragged lists, which list each item is in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def offsets_of(owner: Ints, count: int) -> Ints:
    """The inverse of `owners`."""
    return np.concatenate([[0], np.bincount(owner, minlength=count).cumsum()])


def ranks(owner: Ints, *keys: np.ndarray) -> Ints:
    """Each item's place in its own list by ascending `keys`. Ties keep their order."""
    order = np.lexsort((*reversed(keys), owner))
    rank = np.empty(len(owner), np.int64)
    rank[order] = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
    return rank


def windows(values: Ints, start: Ints, stop: Ints, width: int) -> Ints:
    """A row for each `values[start:stop]`, padded with -1."""
    at = start[:, None] + np.arange(width)
    return np.append(values, -1)[np.where(at < stop[:, None], at, -1)]
