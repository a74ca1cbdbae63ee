"""The types of arrays, and the padded layout that the kernels work on."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

LANES = 8
"""Kernels read rows this many floats at a time, so rows are padded with zeros to a multiple."""


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    room = np.zeros(size + 16, np.float32)
    skip = -room.ctypes.data % 64 // 4
    return room[skip : skip + size].reshape(shape)


def padded(matrix: Floats) -> Floats:
    """A copy in the kernels' layout. Zero columns change no distance."""
    wide = zeros(len(matrix), round_up(matrix.shape[1], LANES))
    wide[:, : matrix.shape[1]] = matrix
    return wide
