"""An Arrow array of strings as one run of bytes, on which numpy works far faster than a regex."""

import numpy as np
import pyarrow as pa

IS_ALPHANUMERIC_BYTE = np.array([bytes([byte]).isalnum() for byte in range(256)])
"""For each byte, whether it is an ASCII letter or digit."""


def bytes_of(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the texts' UTF-8 end to end, [bytes]; and where each text begins, [texts + 1]."""
    if not len(texts):
        return np.zeros(0, np.uint8), np.zeros(1, np.int32)
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset :][: len(texts) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)
    return data[offsets[0] : offsets[-1]], offsets - offsets[0]


def texts_of(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    """Return the array of strings that `bytes_of` would take apart into these."""
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
