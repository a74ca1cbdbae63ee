"""Small steps between Arrow, numpy and ragged lists."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Floats, Ints

Named = dict[str, np.ndarray]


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


def with_columns(table: pa.Table, **columns: np.ndarray | pa.Array | pa.ChunkedArray) -> pa.Table:
    """Added, or put in place of those of the same name."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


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


def maxima(values: np.ndarray, owner: Ints, count: int, floor: float = -np.inf) -> np.ndarray:
    """The largest of each list's values."""
    largest = np.full(count, floor, values.dtype)
    np.maximum.at(largest, owner, values)
    return largest


def softmax(scores: np.ndarray, owner: Ints) -> np.ndarray:
    """Within each list. NaN counts as impossible."""
    scores = np.nan_to_num(scores, nan=-1e30)
    powers = np.exp(scores - maxima(scores, owner, owner.max(initial=-1) + 1)[owner])
    return powers / np.bincount(owner, powers)[owner]


def expand(start: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Every number of every `range(start, stop)`, and before it which range it is from."""
    sizes = stop - start
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + np.repeat(stop - sizes.cumsum(), sizes)


def search(values: Ints, among: Ints) -> Ints:
    """Where each value first is in the sorted `among`, or -1."""
    at = np.searchsorted(among, values)
    return np.where(np.append(among, -1)[at] == values, at, -1)


def windows(values: Ints, start: Ints, stop: Ints, width: int) -> Ints:
    """A row for each `values[start:stop]`, padded with -1."""
    at = start[:, None] + np.arange(width)
    return np.append(values, -1)[np.where(at < stop[:, None], at, -1)]


def dots(a: Floats, rows_of_a: Ints, b: Floats, rows_of_b: Ints) -> Floats:
    """The product of each two rows. Pieces are small enough to stay in the cache."""
    products = np.empty(len(rows_of_a), np.float32)
    for start in range(0, len(products), 256):
        some = slice(start, start + 256)
        np.vecdot(a.take(rows_of_a[some], 0), b.take(rows_of_b[some], 0), out=products[some])
    return products


def joined(parts: dict[str, Named]) -> Named:
    return {f"{part}:{name}": a for part, named in parts.items() for name, a in named.items()}


def split(arrays: Named) -> dict[str, Named]:
    parts: dict[str, Named] = {}
    for key, array in arrays.items():
        part, _, name = key.partition(":")
        parts.setdefault(part, {})[name] = array
    return parts
