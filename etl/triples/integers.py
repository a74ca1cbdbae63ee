"""Lines of whole numbers, several times as fast as a CSV reader."""

import numpy as np

from kgel_common.kernels.jit import kernel

_ZERO, _NINE, _LINE_END, _SPACE, _TAB, _RETURN = b"09\n \t\r"
MOST_DIGITS = 9


def read_integers(block: bytes, width: int) -> np.ndarray | None:
    """A row for each column. None unless every line has just `width` numbers, and its end."""
    data = np.frombuffer(block, np.uint8)
    columns = np.empty((width, np.count_nonzero(data == _LINE_END)), np.int32)
    return columns if block.endswith(b"\n") and _fill(data, columns) else None


@kernel
def _fill(data: np.ndarray, columns: np.ndarray) -> bool:
    at = 0
    for row in range(columns.shape[1]):
        for column in range(len(columns)):
            value, start = 0, at
            while _ZERO <= data[at] <= _NINE:
                value, at = value * 10 + data[at] - _ZERO, at + 1
            if not 0 < at - start <= MOST_DIGITS:
                return False
            columns[column, row] = value
            while data[at] == _TAB or data[at] == _SPACE or data[at] == _RETURN:
                at += 1
        if data[at] != _LINE_END:
            return False
        at += 1
    return True
