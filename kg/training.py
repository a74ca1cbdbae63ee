"""TransE's training loop, for every device."""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from kg.backends.interface import Backend, Learner
from kg.config import TransEConfig
from kg.graph import Graph, with_validation
from kg.ranking import Ranker, summarise
from kg.vectors import Vectors
from kgel_common.arrays import LANES, Floats, round_up, zeros
from kgel_common.checkpoint import Checkpoint, State
from kgel_common.errors import ModelError

LARGEST_COORDINATE = 1e4
"""Healthy coordinates are near 1 or below. Far above that, float32 cannot tell distances apart."""


@dataclass(frozen=True)
class Epoch:
    epoch: int
    loss: float
    """Mean over the triples."""
    mrr: float | None
    """On validation triples, if this epoch ended in a check."""
    learning_rate: float
    seconds: float
    """Spent on updates, without the check."""


@dataclass(frozen=True)
class Trained:
    vectors: Vectors
    """Those of the best check, or the last if there was nothing to check on."""
    graph: Graph
    """As it was split for training."""
    curve: list[Epoch]

    @property
    def triples_trained(self) -> int:
        return len(self.curve) * len(self.graph.train)

    @property
    def seconds(self) -> float:
        return sum(epoch.seconds for epoch in self.curve)


def train(
    graph: Graph,
    config: TransEConfig,
    backend: Backend,
    checkpoint: Path | None = None,
    checkpoint_seconds: float = 20.0,
    report: Callable[[Epoch], None] = lambda _: None,
) -> Trained:
    """Train until the validation MRR stops rising, resuming from `checkpoint` if it fits."""
    graph = with_validation(graph, config.holdout, config.check_triples, config.seed)
    store = Checkpoint(checkpoint, _fingerprint(graph, config), checkpoint_seconds)
    learner, best, curve = _start(graph, config, backend, store.load())
    backend.prepare(learner)
    checked = np.random.default_rng(config.seed).permutation(graph.valid)[: config.check_triples]
    ranker = Ranker(graph, checked, backend) if len(checked) else None
    interval = config.check_every or _check_interval(graph, config, len(checked))
    entities, relations = learner.table[: graph.entities], learner.table[graph.entities :]

    def state() -> State:
        arrays = {"table": backend.get(learner.table), "squares": backend.get(learner.squares)}
        return {"curve": [asdict(epoch) for epoch in curve]}, arrays | {"best": best}

    while len(curve) < config.epochs and not 0 < config.patience <= _misses(curve)[1]:
        number, rate = len(curve) + 1, config.first_rate * config.decay ** _misses(curve)[0]
        started = time.perf_counter()
        loss = backend.train_epoch(learner, config.seed * 1_000_003 + number, rate)
        seconds, mrr = time.perf_counter() - started, None

        due = number % interval == 0 or number == config.epochs
        if not math.isfinite(loss) or (due and not _healthy(learner)):
            raise ModelError(
                f"TransE diverged in epoch {number}: lower transe.learning_rate from {rate:g}"
            )
        if due and ranker:
            mrr = summarise(ranker.ranks(entities, relations, config.norm))["mrr"]
        curve.append(Epoch(number, loss / len(graph.train), mrr, rate, seconds))
        if due and not _misses(curve)[1]:
            best[:] = backend.get(learner.table)[:, : config.dim]
        store.save_if_due(state)
        report(curve[-1])

    vectors = Vectors(best[: graph.entities], best[graph.entities :], config.norm, config.gamma)
    return Trained(vectors, graph, curve)


def _start(
    graph: Graph, config: TransEConfig, backend: Backend, saved: State | None
) -> tuple[Learner, Floats, list[Epoch]]:
    """The learner, the best vectors and the curve: as saved, or new."""
    rows = graph.entities + graph.relations
    table = zeros(rows, round_up(config.dim, LANES))
    if saved:
        facts, arrays = saved
        table[:] = arrays.pop("table")
        squares, best = arrays["squares"], arrays["best"]
        curve = [Epoch(**epoch) for epoch in facts["curve"]]
    else:
        best = np.random.default_rng(config.seed).random((rows, config.dim), np.float32)
        best -= 0.5
        best *= 2 * (config.gamma + 2) / config.dim
        if config.unit_length:
            best /= np.sqrt(np.einsum("ij,ij->i", best, best))[:, None]
        table[:, : config.dim] = best
        squares, curve = zeros(rows), []
    triples = np.ascontiguousarray(graph.train, np.int64)
    on_device = map(backend.put, (table, squares, triples))
    return Learner(config, graph.entities, *on_device), best, curve


def _misses(curve: list[Epoch]) -> tuple[int, int]:
    """How many checks were no better than the best before them: in all, and since the best."""
    best, misses, in_a_row = -1.0, 0, 0
    for mrr in (epoch.mrr for epoch in curve if epoch.mrr is not None):
        if mrr > best:
            best, in_a_row = mrr, 0
        else:
            misses, in_a_row = misses + 1, in_a_row + 1
    return misses, in_a_row


def _healthy(learner: Learner) -> bool:
    low, high = float(learner.table.min()), float(learner.table.max())
    return low > -LARGEST_COORDINATE and high < LARGEST_COORDINATE


def _check_interval(graph: Graph, config: TransEConfig, checked: int) -> int:
    """Enough epochs to outweigh a check and to show a trend, counted in distances computed."""
    check = 2 * checked * graph.entities
    epoch = len(graph.train) * (3 * config.negatives + 100)
    steps = math.ceil(len(graph.train) / config.batch_size)
    return min(max(math.ceil(4 * check / epoch), math.ceil(200 / steps)), 20)


def _fingerprint(graph: Graph, config: TransEConfig) -> str:
    digest = hashlib.sha256(repr((config, graph.entities, graph.relations)).encode())
    for part in (graph.train, graph.valid, graph.test):
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()
