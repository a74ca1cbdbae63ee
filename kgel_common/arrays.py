"""The types of arrays, and the padded layout that the kernels work on."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

MAX_LANES = 16
"""The most floats that a kernel reads at once on any processor. Rows are padded to a multiple."""
CACHE_LINE_BYTES = 64
FLOAT_BYTES = 4
FLOATS_PER_CACHE_LINE = CACHE_LINE_BYTES // FLOAT_BYTES


def round_up(count: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `count`."""
    return -(-count // multiple) * multiple


def zeros(*shape: int) -> Floats:
    """Return float32 zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    buffer = np.zeros(size + FLOATS_PER_CACHE_LINE, np.float32)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES // FLOAT_BYTES
    return buffer[start : start + size].reshape(shape)


def padded(matrix: Floats) -> Floats:
    """Return a copy with zero columns up to a multiple of MAX_LANES. They change no distance."""
    wide = zeros(len(matrix), round_up(matrix.shape[1], MAX_LANES))
    wide[:, : matrix.shape[1]] = matrix
    return wide
