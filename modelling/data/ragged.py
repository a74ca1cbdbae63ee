"""Ragged arrays: many lists of different lengths, laid end to end in one flat array.

Two arrays can say where the lists are. For `[[a, b], [], [c]]`:

- `owner` is `[0, 0, 2]`: the list that each item is in. Its shape is [items].
- `offsets` is `[0, 2, 2, 3]`: where each list begins, and where the last ends. It is [lists + 1].
"""

from itertools import pairwise

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import take_or

IMPOSSIBLE = -1e30
"""A score whose exponential is 0. Unlike minus infinity, it can be subtracted from itself."""


def owners(offsets: Ints) -> Ints:
    """Return the `owner` of each item, from the lists' `offsets`."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def offsets_of(owner: Ints, count: int) -> Ints:
    """Return the `offsets` of `count` lists, from each item's `owner`."""
    return np.concatenate([[0], np.bincount(owner, minlength=count).cumsum()])


def runs(values: Ints) -> list[range]:
    """Return the stretches over which `values`, which are 0 or more, stay the same."""
    edges = np.flatnonzero(np.diff(values, prepend=-1, append=-1)).tolist()
    return [range(start, stop) for start, stop in pairwise(edges)]


def ranks(owner: Ints, *keys: np.ndarray) -> Ints:
    """Return each item's rank in its own list, from 0, by ascending `keys`. Ties keep order."""
    order = np.lexsort((*reversed(keys), owner))
    rank = np.empty(len(owner), np.int64)
    rank[order] = np.arange(len(owner)) - offsets_of(owner, 0)[owner[order]]
    return rank


def maxima(values: np.ndarray, owner: Ints, count: int, floor: float = -np.inf) -> np.ndarray:
    """Return the largest value of each of `count` lists, or `floor` if that is larger."""
    largest = np.full(count, floor, values.dtype)
    np.maximum.at(largest, owner, values)
    return largest


def softmax(scores: np.ndarray, owner: Ints) -> np.ndarray:
    """Return the softmax of the scores within each list. A score of NaN gets no probability."""
    scores = np.nan_to_num(scores, nan=IMPOSSIBLE)
    count = int(owner.max(initial=-1)) + 1
    powers = np.exp(scores - maxima(scores, owner, count)[owner])
    return powers / np.bincount(owner, powers)[owner]


def expand(start: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Lay each `range(start, stop)` end to end, and return each number's `owner` and the number."""
    sizes = stop - start
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (stop - sizes.cumsum())[owner]


def windows(values: Ints, start: Ints, stop: Ints, width: int) -> Ints:
    """Return each `values[start:stop]`, cut or padded with -1 to `width`, as [slices, width]."""
    position = start[:, None] + np.arange(width)
    return take_or(values, np.where(position < stop[:, None], position, -1), -1)
