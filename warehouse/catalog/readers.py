"""Ask whether another process has a DuckDB file open, without getting in its way."""

import ctypes
import fcntl
import sys
from pathlib import Path
from typing import Literal

_KIND = [("l_type", ctypes.c_short), ("l_whence", ctypes.c_short)]
_RANGE = [("l_start", ctypes.c_int64), ("l_len", ctypes.c_int64), ("l_pid", ctypes.c_int)]


class _Flock(ctypes.Structure):
    """C's `struct flock`. Python has no other way to ask about a lock without taking it."""

    _fields_ = _RANGE + _KIND if sys.platform == "darwin" else _KIND + _RANGE


def duckdb_access(database: Path) -> Literal["read", "write"] | None:
    """Return how another process has a DuckDB file open, by the lock that DuckDB takes on it."""
    whole_file = _Flock(l_type=fcntl.F_WRLCK)
    try:
        with database.open("rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, bytes(whole_file))
    except FileNotFoundError:
        return None
    kind = _Flock.from_buffer_copy(answer).l_type
    if kind == fcntl.F_UNLCK:
        return None
    return "read" if kind == fcntl.F_RDLCK else "write"
