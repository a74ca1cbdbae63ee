"""Arrays of indices, in which -1 means "none", and integer keys for pairs of indices."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from kgel_common.arrays import Ints

INDEX_BITS = 32
"""No batch or knowledge base has 2^31 of anything, so two indices fit in one 64-bit key."""


def take_or(values: np.ndarray, indices: Ints, default: float) -> np.ndarray:
    """Return `values[indices]`, with `default` wherever the index is -1."""
    if not len(values):
        return np.full(indices.shape, default, values.dtype)
    return np.where(indices >= 0, values[indices], default)


def search(values: Ints, among: Ints) -> Ints:
    """Return where each value first stands in the sorted `among`, or -1 if it is not there."""
    if not len(among):
        return np.full(values.shape, -1)
    position = np.searchsorted(among, values)
    return np.where(among.take(position, mode="clip") == values, position, -1)


def pair_keys(first: Ints, second: Ints) -> Ints:
    """Return one integer for each pair of indices from 0. Keys sort as the pairs do."""
    return first << INDEX_BITS | second


def is_first(keys: Ints) -> np.ndarray:
    """Return whether each key is the first of its value."""
    mask = np.zeros(len(keys), bool)
    mask[np.unique(keys, return_index=True)[1]] = True
    return mask


def numbered[T](values: Iterable[T]) -> tuple[list[T], Ints]:
    """Return the distinct values in order of appearance, and each value's index among them."""
    index_of: dict[T, int] = defaultdict(count().__next__)  # A new value gets the next index.
    indices = np.fromiter(map(index_of.__getitem__, values), np.int64)
    return list(index_of), indices
