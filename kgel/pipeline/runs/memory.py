"""Hand what one stage has freed back to the system, before the next stage runs in its process."""

import ctypes
import gc
import sys

LARGE_STAGE_SECONDS = 5.0
"""A quicker stage leaves too little behind to be worth a collection."""


def release_memory() -> None:
    """Collect cycles, and trim the heaps of Arrow and of glibc, which both keep freed pages."""
    gc.collect()
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
