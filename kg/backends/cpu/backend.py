"""TransE on the CPU, with numba and without torch."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numba
import numpy as np

from kg.backends.cpu import distance, schedule
from kg.backends.cpu.buffers import Scratch, StepConfig, new_scratch, step_config
from kg.backends.cpu.step import train_batches
from kg.backends.interface import TrainingState
from kg.graph import RELATION
from kgel_common.arrays import MAX_LANES, Floats, padded

MAX_THREADS = 128
"""The schedule numbers each pair of a round and a thread in 16 bits, which holds no more."""


class CpuBackend:
    """A `Backend` of numba kernels on numpy arrays. By default it has a thread for each core."""

    distances_per_block = 1 << 19
    queries_per_block = 256

    def __init__(self, threads: int | None = None) -> None:
        self.threads = min(threads or numba.config.NUMBA_NUM_THREADS, MAX_THREADS)
        self.name = f"cpu (numba, {self.threads} threads)"
        self._pool = ThreadPoolExecutor(self.threads)

    def put(self, array: np.ndarray) -> np.ndarray:
        """Return the array itself."""
        return array

    def get(self, array: np.ndarray) -> np.ndarray:
        """Return the array itself."""
        return array

    def distances(self, queries: Floats, targets: Floats, norm: int) -> Floats:
        """Return the distance from every padded query to every target: `[queries, targets]`."""
        if queries.shape[1] != targets.shape[1] or queries.shape[1] % MAX_LANES:
            raise ValueError("both sides must be padded to the same width")
        out = np.empty((len(queries), len(targets)), np.float32)
        distance.distances(queries, targets, norm == 1, out)
        return out

    def row_minima(self, matrix: Floats) -> Floats:
        """Return the smallest value of each row."""
        return np.asarray(matrix.min(axis=1))

    def map[T](self, function: Callable[[int], T], items: Iterable[int]) -> list[T]:
        """Return `function` of each item, computed on all threads."""
        return list(self._pool.map(function, items))

    def prepare(self, state: TrainingState) -> None:
        """Compile or load the kernels, by training on no triples."""
        empty = schedule.Shard(np.empty(0, np.int64), np.empty((0, 1, 1), np.int64), True)
        _train_shard(state, step_config(state.config, 0), empty, new_scratch(1, 1, 1, 1, MAX_LANES))

    def train_epoch(self, state: TrainingState, seed: int, learning_rate: float) -> float:
        """Pass once over the triples, as `schedule` shares them out, and return the summed loss."""
        config = state.config
        threads = schedule.useful_threads(config, state.entities, len(state.triples), self.threads)
        _, chunks, negatives = config.sample_shape(len(state.triples))
        scratches = [
            new_scratch(chunks, config.chunk_size, negatives, *state.table.shape)
            for _ in range(threads)
        ]
        train_shard = partial(_train_shard, state, step_config(config, learning_rate))
        loss = 0.0
        for shards in schedule.shards(state.triples, state.entities, config, threads, seed):
            if shards:
                results = list(self._pool.map(train_shard, shards, scratches))
                _merge(state, results)
                loss += sum(result.loss for result in results)
        return loss


class _ShardResult(NamedTuple):
    """What one thread has learnt, apart from the entities, which it moves in place."""

    loss: float
    relations: Floats
    """`[relations, width]`: its own copy."""
    accumulators: Floats
    """`[entities + relations]`: its own copy."""
    relation_counts: Floats
    """`[relations]`: how many triples of each it saw."""


def _train_shard(
    state: TrainingState, config: StepConfig, shard: schedule.Shard, scratch: Scratch
) -> _ShardResult:
    entities = state.table[: state.entities]
    relations = padded(state.table[state.entities :])
    accumulators = state.accumulators.copy()
    triples = state.triples.take(shard.rows, 0)
    loss = train_batches(
        entities,
        relations,
        accumulators,
        triples,
        shard.samples,
        shard.corrupt_tails,
        config,
        scratch,
    )
    counts = np.bincount(triples[:, RELATION], minlength=len(relations)).astype(np.float32)
    return _ShardResult(loss, relations, accumulators, counts)


def _merge(state: TrainingState, results: list[_ShardResult]) -> None:
    """Average the threads' relations, weighted by the triples that each saw, into the state."""
    copies = np.stack([result.relations for result in results])
    counts = np.stack([result.relation_counts for result in results])
    weights = counts / np.maximum(counts.sum(axis=0), 1)
    relations = state.table[state.entities :]
    with np.errstate(invalid="ignore", over="ignore"):  # The training loop reports divergence.
        relations += ((copies - relations) * weights[:, :, None]).sum(axis=0)
    state.accumulators[:] = np.max([result.accumulators for result in results], axis=0)
