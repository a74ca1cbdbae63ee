"""Arrays of indices, in which -1 means "none", and integer keys for pairs of indices."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from kgel_common.arrays import Ints

INDEX_BITS = 32
"""No batch or knowledge base has 2^31 of anything, so two indices fit in one 64-bit key."""
KEY_BITS = 63
"""Those of a key that are not its sign."""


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


def stable_order(keys: Ints) -> Ints:
    """Return `np.argsort(keys, kind="stable")`, several times as fast for `pair_keys`.

    numpy sorts values much faster than it finds their order. So if there is room, each key takes
    its own position along in its lowest bits.
    """
    keys = keys.astype(np.int64, copy=False)
    second = keys & ((1 << INDEX_BITS) - 1)
    compact = (keys >> INDEX_BITS) * (second.max(initial=0) + 1) + second
    position_bits = len(keys).bit_length()
    if (
        keys.min(initial=0) < 0
        or int(compact.max(initial=0)).bit_length() + position_bits > KEY_BITS
    ):
        return np.argsort(keys, kind="stable")
    with_position = compact << position_bits | np.arange(len(keys))
    with_position.sort()
    return with_position & ((1 << position_bits) - 1)


def grouped(keys: Ints) -> tuple[Ints, Ints]:
    """Number the distinct keys in ascending order, as `np.unique` does.

    Return where each distinct key first stands, [groups]; and each key's number, [keys].
    """
    order = stable_order(keys)
    opens_group = _differs_from_previous(keys[order])
    group = np.empty(len(keys), np.int64)
    group[order] = opens_group.cumsum() - 1
    return order[opens_group], group


def firsts(keys: Ints) -> Ints:
    """Return where each distinct key first stands, in ascending order of the keys."""
    order = stable_order(keys)
    return order[_differs_from_previous(keys[order])]


def is_first(keys: Ints) -> np.ndarray:
    """Return whether each key is the first of its value."""
    mask = np.zeros(len(keys), bool)
    mask[firsts(keys)] = True
    return mask


def numbered[T](values: Iterable[T]) -> tuple[list[T], Ints]:
    """Return the distinct values in order of appearance, and each value's index among them."""
    index_of: dict[T, int] = defaultdict(count().__next__)  # A new value gets the next index.
    indices = np.fromiter(map(index_of.__getitem__, values), np.int64)
    return list(index_of), indices


def _differs_from_previous(keys: Ints) -> np.ndarray:
    differs = np.ones(len(keys), bool)
    differs[1:] = keys[1:] != keys[:-1]
    return differs
