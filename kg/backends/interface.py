"""What training, ranking and pair scores need from a device."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from kg.config import TransEConfig

T = TypeVar("T")
Array = Any
"""A numpy array or a torch tensor, whichever the backend works on."""


@dataclass(frozen=True)
class Learner:
    """The arrays of a training run, on the device."""

    config: TransEConfig
    entities: int
    table: Array
    """Padded rows: the entities, then the relations."""
    squares: Array
    """Adagrad's accumulator for each row."""
    triples: Array


class Backend(Protocol):
    cells: int
    """How many distances to ask for at once."""

    @property
    def name(self) -> str:
        """The device and the kernels in use, for the run's record."""

    def put(self, array: np.ndarray) -> Array: ...

    def get(self, array: Array) -> np.ndarray: ...

    def distances(self, queries: Array, targets: Array, norm: int) -> Array:
        """The distance from every query to every target."""

    def row_minima(self, matrix: Array) -> Array: ...

    def map(self, function: Callable[[int], T], items: Iterable[int]) -> list[T]:
        """`function` of each item, in order, on as many threads as the device gains from."""

    def prepare(self, learner: Learner) -> None:
        """Compile or load what training needs, so that no epoch's time includes that."""

    def train_epoch(self, learner: Learner, seed: int, rate: float) -> float:
        """Pass once over the triples, in batches that `seed` draws, and return the summed loss."""
