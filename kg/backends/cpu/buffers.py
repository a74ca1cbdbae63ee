"""What a thread hands to the compiled training step: its settings and its working memory."""

from typing import NamedTuple

import numpy as np

from kg.backends.cpu.distance import TILE
from kg.backends.cpu.loss import PADDING_DISTANCE
from kg.config import TransEConfig
from kgel_common.arrays import Floats, Ints, round_up, zeros
from kgel_common.kernels.lanes import LANES

NO_ROW = -1
"""Stands in an array of row numbers where there is no row."""


class StepConfig(NamedTuple):
    """The settings of an epoch as plain numbers, which numba can take."""

    dim: int
    batch_size: int
    chunk_size: int
    l1: bool
    adversarial: bool
    adagrad: bool
    unit_length: bool
    gamma: float
    temperature: float
    learning_rate: float


def step_config(config: TransEConfig, learning_rate: float) -> StepConfig:
    """Convert TransE's settings. Floats are forced, so that numba compiles only one signature."""
    return StepConfig(
        dim=config.dim,
        batch_size=config.batch_size,
        chunk_size=config.chunk_size,
        l1=config.norm == 1,
        adversarial=config.loss == "adversarial",
        adagrad=config.optimizer == "adagrad",
        unit_length=config.unit_length,
        gamma=float(config.gamma),
        temperature=float(config.temperature),
        learning_rate=float(learning_rate),
    )


class Scratch(NamedTuple):
    """A thread's working memory.

    In the shapes, `chunk` is the chunk size rounded up to TILE, and `columns` is the number of
    negatives rounded up to LANES.
    """

    queries: Floats
    """`[chunk, width]`: head + relation, or tail - relation."""
    negatives: Floats
    """`[negatives, width]`: the vectors of a chunk's negatives."""
    positives: Floats
    """`[chunk]`: the distance from each query to its true answer, and then the gradient on that."""
    distances: Floats
    """`[chunk, columns]`: from each query to each negative."""
    distance_gradients: Floats
    """`[chunk, columns]`: the loss's gradient on each of those distances."""
    gradients: Floats
    """`[slots, width]`: for each chunk, those on its queries, its answers and its negatives."""
    slot_entities: Ints
    """`[slots]`: the entity that each gradient is for, or NO_ROW."""
    slot_relations: Ints
    """`[slots]`: the relation that each gradient is for, or NO_ROW."""
    last_slot: Ints
    """`[rows]`: while a batch is applied, the last slot of each entity or relation; else NO_ROW."""


def new_scratch(chunks: int, chunk_size: int, negatives: int, rows: int, width: int) -> Scratch:
    """Allocate the memory for batches of so many chunks, and a table of shape `[rows, width]`."""
    chunk = round_up(chunk_size, TILE)
    columns = round_up(negatives, LANES)
    slots = chunks * (2 * chunk + negatives)
    return Scratch(
        queries=zeros(chunk, width),
        negatives=zeros(negatives, width),
        positives=zeros(chunk),
        distances=np.full((chunk, columns), PADDING_DISTANCE),
        distance_gradients=zeros(chunk, columns),
        gradients=zeros(slots, width),
        slot_entities=np.full(slots, NO_ROW),
        slot_relations=np.full(slots, NO_ROW),
        last_slot=np.full(rows, NO_ROW),
    )
