"""The decorators that compile and cache this package's kernels."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# numba checks only the file that defines a kernel, and would serve stale code after a change
# to a function that it calls. So the cache is named after all the files here.
_HERE = Path(__file__).parent
_SOURCE = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_HERE.glob("*.py"))))
_CACHE = Path(numba.config.CACHE_DIR or _HERE / "__pycache__") / _SOURCE.hexdigest()[:12]


def inline(function: F) -> F:
    """A small piece of a kernel, compiled into its callers."""
    return cast(F, numba.njit(function, forceinline=True, error_model="numpy"))


def piece(function: F) -> F:
    """A large piece of a kernel, compiled once."""
    return cast(F, numba.njit(function, error_model="numpy"))


def kernel(function: F) -> F:
    """What Python calls, from any number of threads. Its machine code is cached on disk."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        return cast(F, numba.njit(function, nogil=True, cache=True, error_model="numpy"))
    finally:
        numba.config.CACHE_DIR = usual
