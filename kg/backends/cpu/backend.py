"""TransE on the CPU, with numba and without torch."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
import numpy as np

from kg.backends.cpu import distance, schedule, step
from kg.backends.interface import Learner, T
from kg.config import TransEConfig
from kgel_common.arrays import LANES, Floats, padded

MOST_THREADS = 128


class CpuBackend:
    cells = 1 << 21

    def __init__(self, threads: int | None = None) -> None:
        self.threads = min(threads or numba.config.NUMBA_NUM_THREADS, MOST_THREADS)
        self.name = f"cpu (numba, {self.threads} threads)"
        self._pool = ThreadPoolExecutor(self.threads)

    def put(self, array: np.ndarray) -> np.ndarray:
        return array

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def distances(self, queries: Floats, targets: Floats, norm: int) -> Floats:
        if queries.shape[1] != targets.shape[1] or queries.shape[1] % LANES:
            raise ValueError("both sides must be padded to the same width")
        out = np.empty((len(queries), len(targets)), np.float32)
        distance.distances(queries, targets, norm == 1, out)
        return out

    def row_minima(self, matrix: Floats) -> Floats:
        return np.asarray(matrix.min(axis=1))

    def map(self, function: Callable[[int], T], items: Iterable[int]) -> list[T]:
        return list(self._pool.map(function, items))

    def prepare(self, learner: Learner) -> None:
        nothing = schedule.Share(np.empty(0, np.int64), np.empty((0, 1, 1), np.int64), True)
        train_share(
            learner, rules_for(learner.config, 0), nothing, step.new_scratch(1, 1, 1, 1, LANES)
        )

    def train_epoch(self, learner: Learner, seed: int, rate: float) -> float:
        config, triples = learner.config, learner.triples
        threads = schedule.useful_threads(config, learner.entities, len(triples), self.threads)
        _, chunks, negatives = config.sample_shape(len(triples))
        scratch = [
            step.new_scratch(chunks, config.chunk, negatives, *learner.table.shape)
            for _ in range(threads)
        ]
        work = partial(train_share, learner, rules_for(config, rate))
        loss = 0.0
        for shares in schedule.shares(triples, learner.entities, config, threads, seed):
            if shares:
                losses, *learnt = zip(*self._pool.map(work, shares, scratch), strict=True)
                _pool_relations(learner, *map(np.stack, learnt))
                loss += sum(losses)
        return loss


def rules_for(config: TransEConfig, rate: float) -> step.Rules:
    return step.Rules(
        dim=config.dim,
        batch=config.batch_size,
        chunk=config.chunk,
        l1=config.norm == 1,
        adversarial=config.loss == "adversarial",
        adagrad=config.optimizer == "adagrad",
        unit_length=config.unit_length,
        gamma=float(config.gamma),
        temperature=float(config.temperature),
        rate=float(rate),
    )


def train_share(
    learner: Learner, rules: step.Rules, share: schedule.Share, scratch: step.Scratch
) -> tuple[float, Floats, Floats, Floats]:
    """Move the share's entities in place, and copies of the relations and the accumulators.

    Returns the loss, those copies, and how many triples each relation had.
    """
    entities, triples = learner.table[: learner.entities], learner.triples.take(share.picks, 0)
    relations, squares = padded(learner.table[learner.entities :]), learner.squares.copy()
    loss = step.train_batches(
        entities, relations, squares, triples, share.samples, share.tails, rules, scratch
    )
    uses = np.bincount(triples[:, 1], minlength=len(relations)).astype(np.float32)
    return loss, relations, squares, uses


def _pool_relations(learner: Learner, copies: Floats, squares: Floats, uses: Floats) -> None:
    """Average the threads' relations, each by how many of its triples the thread saw."""
    relations = learner.table[learner.entities :]
    weights = uses / np.maximum(uses.sum(axis=0), 1)
    with np.errstate(invalid="ignore", over="ignore"):  # The loop reports divergence.
        relations += ((copies - relations) * weights[:, :, None]).sum(axis=0)
    learner.squares[:] = squares.max(axis=0)
