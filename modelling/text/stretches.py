"""A text as an array of its characters, on which numpy works far faster than a loop."""

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Ints
from modelling.data.indices import is_first

CHARACTER_BYTES = 4
"""In UTF-32."""


def code_points(text: str) -> np.ndarray:
    """Return the number of each character, [characters]."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def stretches(text: str, start: Ints, end: Ints) -> list[str]:
    """Return each `text[start:end]`."""
    return [text[a:b] for a, b in zip(start.tolist(), end.tolist(), strict=True)]


def numbered_stretches(text: str, start: Ints, end: Ints) -> tuple[list[str], Ints]:
    """Return `numbered(stretches(...))` for stretches that are in order and do not overlap.

    Arrow compares them where they stand, so only the distinct ones become strings.
    """
    if not len(start):
        return [], np.zeros(0, np.int64)
    offsets = CHARACTER_BYTES * np.column_stack([start, end]).ravel()
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(code_points(text))]
    with_gaps = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
    encoded = with_gaps.take(np.arange(0, len(offsets), 2)).dictionary_encode()
    index = encoded.indices.to_numpy().astype(np.int64)
    is_new = is_first(index)
    return stretches(text, start[is_new], end[is_new]), index
