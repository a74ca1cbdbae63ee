"""A kernel for `nearest_names.best_names`.

It scores one block of names at a time, for every query. So the scores stay in the processor's
first cache, and the block's postings in its second.
"""

from typing import Any

import numpy as np

from kgel_common.arrays import Floats, Ints
from kgel_common.kernels.jit import inline, kernel

BLOCK = 8192
"""The names in a block, whose scores take 32 kB."""
STRETCH = 256
"""So many scores are tested at once for one that is among the best. Few stretches have any."""
ONE = np.uint64(1)
"""Unsigned positions spare numba its test for a negative index."""


@kernel
def best_names_by_block(
    terms: Any, postings: np.ndarray, scale: Floats, names: Ints, cosines: Floats
) -> None:
    """Fill `names` and `cosines` as `best_names` does. `terms` are its `Terms`."""
    scores = np.zeros(BLOCK, np.float32)
    cursors = terms.start.astype(np.uint64)
    for first in range(0, len(scale), BLOCK):
        block_scale = scale[first : first + BLOCK]
        for query in range(len(names)):
            for term in range(terms.offsets[query], terms.offsets[query + 1]):
                stop = np.uint64(terms.stop[term])
                weight = terms.weight[term]
                cursors[term] = _add(scores, weight, postings, cursors[term], stop, first + BLOCK)
            _keep_best(scores, block_scale, first, names[query], cosines[query])
            scores[:] = 0


@inline
def _add(
    scores: Floats, weight: float, postings: np.ndarray, at: Any, stop: Any, block_end: int
) -> Any:
    """Add a term's weight to its names in this block, and return where its next block's begin."""
    while at < stop and postings[at] < block_end:
        scores[postings[at] & np.uint32(BLOCK - 1)] += weight
        at += ONE
    return at


@inline
def _keep_best(scores: Floats, scale: Floats, first: int, names: Ints, cosines: Floats) -> None:
    """Put among one query's best those names of a block that beat the last of them."""
    for start in range(0, len(scale), STRETCH):
        some_scores = scores[start : start + STRETCH]
        some_scales = scale[start : start + STRETCH]
        if not _any_above(some_scores, some_scales, cosines[-1]):
            continue
        for offset in range(len(some_scales)):
            cosine = some_scores[offset] * some_scales[offset]
            if cosine > cosines[-1]:
                _insert(first + start + offset, cosine, names, cosines)


@inline
def _any_above(scores: Floats, scale: Floats, floor: float) -> bool:
    """Return whether a cosine is above `floor`. With no early exit, the loop is vectorised."""
    found = False
    for offset in range(len(scale)):
        found |= scores[offset] * scale[offset] > floor
    return found


@inline
def _insert(name: int, cosine: float, names: Ints, cosines: Floats) -> None:
    """Put a name in its place among the best, after its equals, and drop the last."""
    place = len(names) - 1
    while place > 0 and cosines[place - 1] < cosine:
        names[place] = names[place - 1]
        cosines[place] = cosines[place - 1]
        place -= 1
    names[place] = name
    cosines[place] = cosine
