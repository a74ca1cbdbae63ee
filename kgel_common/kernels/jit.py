"""The decorators that compile and cache numba kernels."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

_HERE = Path(__file__).parent


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a small part of a kernel into each of its callers."""
    return cast(F, numba.njit(function, forceinline=True, error_model="numpy"))


def piece[F: Callable[..., Any]](function: F) -> F:
    """Compile a large part of a kernel once, for other compiled code to call."""
    return cast(F, numba.njit(function, error_model="numpy"))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls from any number of threads, and cache it on disk."""
    configured_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder(Path(function.__code__.co_filename).parent))
    try:
        return cast(F, numba.njit(function, nogil=True, cache=True, error_model="numpy"))
    finally:
        numba.config.CACHE_DIR = configured_folder


@cache
def _cache_folder(package: Path) -> Path:
    """Return where to cache the kernels of one package, named by its files and by those here.

    numba checks only the file that defines a kernel, and would serve stale machine code after a
    change to a function that it calls. A constant that a kernel imports from any other folder is
    compiled in but not covered: after changing one, delete the cache.
    """
    files = sorted([*_HERE.glob("*.py"), *package.glob("*.py")])
    source = hashlib.sha256(b"".join(file.read_bytes() for file in files))
    return Path(numba.config.CACHE_DIR or _HERE / "__pycache__") / source.hexdigest()[:12]
