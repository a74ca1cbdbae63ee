"""A row of the table: one piece of work, done on the CPU and on the GPU."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.common import timed

DEVICES = ("cpu", "cuda")
REPEATS = 2
"""The shorter time counts, which leaves out what a first call compiles and loads."""


@dataclass(frozen=True)
class Row:
    """How far the GPU's result is from the CPU's, and how long each took for the same work."""

    name: str
    difference: float
    tolerance: float
    """The largest difference that rounding explains."""
    cpu_seconds: float
    gpu_seconds: float
    plain_seconds: float | None = None
    """Plain torch's time on the GPU, where the path has kernels of its own."""

    @property
    def agrees(self) -> bool:
        """Whether the difference is within the tolerance, which NaN is not."""
        return bool(self.difference <= self.tolerance)


def relative_difference(expected: Any, found: Any) -> float:
    """Return the length of two arrays' difference, as a share of the first one's length."""
    expected = np.asarray(expected, np.float64)
    found = np.asarray(found, np.float64)
    if expected.shape != found.shape:
        return np.inf
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def compared(name: str, tolerance: float, work: Callable[[str], Any]) -> Row:
    """Time `work` on each device. It returns numbers on the host, and so waits for the GPU."""
    cpu_seconds, expected = timed(partial(work, "cpu"), REPEATS)
    gpu_seconds, found = timed(partial(work, "cuda"), REPEATS)
    return Row(name, relative_difference(expected, found), tolerance, cpu_seconds, gpu_seconds)


def scaled(full: int, size: float, least: int = 1) -> int:
    """Return a count that is `full` at size 1, and never below `least`."""
    return max(round(full * size), least)
