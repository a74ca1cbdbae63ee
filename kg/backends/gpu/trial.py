"""Try the kernels on a small made-up table, against the plain formulas on the CPU."""

import numpy as np
import torch
from torch import Tensor

from kg.backends.gpu.backend import GpuBackend
from kg.backends.gpu.buffers import NO_ROW
from kg.backends.gpu.step import FusedSteps
from kg.backends.interface import TrainingState
from kg.backends.plain import PlainBackend
from kg.config import TransEConfig
from kgel_common.arrays import Floats, padded
from kgel_common.devices import relative_error, require_agreement

# Few enough that many rows fill several slots of the batch, and a multiple of no tile.
ENTITIES = 70
RELATIONS = 5
TRIPLES = 100
LEARNING_RATE = 0.1
"""Large enough that the rounding of the table is small beside the update."""
DIM = 20
"""For a trial that comes before the vectors are known. It leaves some padding."""


def try_distances() -> None:
    """Raise unless the GPU gets the distances of both norms right."""
    for norm in (1, 2):
        require_agreement("distance kernel", distance_error(GpuBackend(), DIM, norm))


def try_training(config: TransEConfig) -> None:
    """Raise unless the GPU gets a step and the distances right, with these settings."""
    backend = GpuBackend()
    require_agreement("training step", step_error(backend, config))
    require_agreement("distance kernel", distance_error(backend, config.dim, config.norm))


def distance_error(backend: GpuBackend, dim: int, norm: int) -> float:
    """Return the relative error of the backend's distances."""
    vectors = _random_vectors(np.random.default_rng(0), TRIPLES + ENTITIES, dim, spread=1.0)

    def distances_on(device: PlainBackend) -> Tensor:
        queries, targets = device.put(vectors).split(TRIPLES)
        return device.distances(queries, targets, norm)

    return relative_error(distances_on(backend), distances_on(PlainBackend("cpu")))


def step_error(backend: GpuBackend, config: TransEConfig, seed: int = 0) -> float:
    """Return the largest relative error of one step: in its loss, its update or its accumulators.

    The kernels are those that training with `config` runs. They draw a batch, and the formula is
    then given the same one.
    """
    plain = PlainBackend("cpu")
    before = _made_up_state(plain, config, seed)
    expected = _made_up_state(plain, config, seed)
    state = _made_up_state(backend, config, seed)
    loss = backend.train_epoch(state, seed, LEARNING_RATE)

    corrupt_tails = seed % 2 == 0
    triples, negatives = drawn_batch(backend.steps_of(state), corrupt_tails)
    if sorted(triples.tolist()) != sorted(before.triples.tolist()):
        return float("inf")
    expected_loss = plain.step(expected, triples, negatives, corrupt_tails, LEARNING_RATE)
    errors = [
        relative_error(torch.tensor(loss), expected_loss),
        relative_error(state.table.cpu() - before.table, expected.table - before.table),
        relative_error(state.accumulators, expected.accumulators),
    ]
    return float(np.max(errors))  # Unlike Python's, this `max` never drops a NaN.


def drawn_batch(steps: FusedSteps, corrupt_tails: bool) -> tuple[Tensor, Tensor]:
    """Copy out the last step's triples, `[count, 3]`, and negatives, `[chunks, negatives]`."""
    anchors, relations, answers, negatives = steps.buffers.slot_rows.cpu().clone()
    heads, tails = (anchors, answers) if corrupt_tails else (answers, anchors)
    triples = torch.stack([heads, relations - steps.state.entities, tails], dim=1)
    return triples[anchors != NO_ROW.value], negatives.view(-1, steps.state.config.negatives)


def _made_up_state(backend: PlainBackend, config: TransEConfig, seed: int) -> TrainingState:
    """Return a state with at most one batch of triples, whose distances are near the margin."""
    random = np.random.default_rng(seed)
    rows = ENTITIES + RELATIONS
    spread = config.gamma / config.dim ** (1 / config.norm)
    table = _random_vectors(random, rows, config.dim, spread)
    accumulators = random.uniform(0.5, 1, rows).astype(np.float32)
    shape = (min(TRIPLES, config.batch_size), 3)
    triples = random.integers([ENTITIES, RELATIONS, ENTITIES], size=shape)
    put = backend.put
    return TrainingState(config, ENTITIES, put(table), put(accumulators), put(triples))


def _random_vectors(random: np.random.Generator, rows: int, dim: int, spread: float) -> Floats:
    """Return padded vectors whose coordinates are within `spread` of zero."""
    return padded(random.uniform(-spread, spread, (rows, dim)).astype(np.float32))
