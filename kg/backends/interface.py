"""What training, ranking and pair scores need from a device."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from kg.config import TransEConfig

Array = Any
"""A numpy array or a torch tensor, whichever the backend works on."""


@dataclass(frozen=True)
class TrainingState:
    """The arrays of a training run, on the device."""

    config: TransEConfig
    entities: int
    """How many rows of `table` are entities."""
    table: Array
    """`[entities + relations, width]`: the vectors, padded with zeros."""
    accumulators: Array
    """`[entities + relations]`: Adagrad's sum of each row's mean squared gradients."""
    triples: Array
    """`[triples, 3]`: those to train on."""


class Backend(Protocol):
    """A device, and the kernels that run on it."""

    distances_per_block: int
    """How many distances to ask for at once, which bounds the memory that they take."""
    queries_per_block: int
    """How many queries share one pass over the entity table, in ranking."""

    @property
    def name(self) -> str:
        """The device and the kernels in use, for the run's record."""

    def put(self, array: np.ndarray) -> Array:
        """Return an array on the device. It may share memory with the original."""

    def get(self, array: Array) -> np.ndarray:
        """Return an array of the device's as numpy's. It may share memory with the original."""

    def distances(self, queries: Array, targets: Array, norm: int) -> Array:
        """Return the distance from every padded query to every target: `[queries, targets]`."""

    def row_minima(self, matrix: Array) -> Array:
        """Return the smallest value of each row."""

    def map[T](self, function: Callable[[int], T], items: Iterable[int]) -> list[T]:
        """Return `function` of each item, in order, on as many threads as the device gains from."""

    def prepare(self, state: TrainingState) -> None:
        """Compile or load what training needs, so that no epoch's time includes that."""

    def train_epoch(self, state: TrainingState, seed: int, learning_rate: float) -> float:
        """Pass once over the triples, in batches that `seed` draws, and return the summed loss."""
