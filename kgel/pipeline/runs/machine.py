"""What a stage's record says of the process that ran it."""

import platform
import re
import resource
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

LIBRARIES = ("kgel", "apache-airflow", "duckdb", "numba", "numpy", "pyarrow", "torch")
"""Those whose version can change a result or a failure."""


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python and of the `LIBRARIES`."""
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def reset_peak_memory() -> None:
    """Start the count of peak memory again. Only Linux can: elsewhere it is the process's peak."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # The kernel's code for "reset the peak".


def peak_memory_mb() -> float:
    """Return the process's largest resident size since `reset_peak_memory`."""
    with suppress(OSError):
        if match := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return round(int(match[1]) / 1024, 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    kilobytes = peak / 1024 if sys.platform == "darwin" else peak  # macOS counts in bytes.
    return round(kilobytes / 1024, 1)
