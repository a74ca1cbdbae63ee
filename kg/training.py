"""TransE's training loop, for every device."""

import hashlib
import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kg.backends.interface import Backend, TrainingState
from kg.config import TransEConfig
from kg.graph import Graph, with_validation
from kg.ranking import Ranker, evaluate, summarise
from kg.vectors import Vectors
from kgel_common.arrays import MAX_LANES, Floats, round_up, zeros
from kgel_common.checkpoint import Checkpoint, State
from kgel_common.errors import ModelError

log = logging.getLogger(__name__)

MAX_COORDINATE = 1e4
"""Healthy coordinates are near 1 or below. Far above that, float32 cannot tell distances apart."""
SEED_STRIDE = 1_000_003
"""More than any run's epochs, so that two seeds never give an epoch the same random numbers."""
CHECKPOINT_LAYOUT = 2
"""Raise it when `snapshot` changes, and a run starts anew instead of misreading an old one."""
INITIAL_SLACK = 2
"""Coordinates start within (gamma + this) / dim of zero, as they do in DGL-KE."""

DISTANCES_PER_NEGATIVE = 3
"""In training, a negative costs a distance and two gradients that take about as long each."""
DISTANCES_PER_TRIPLE = 100
"""The rest of a triple's update takes about as long as so many distances."""
TRAINING_PER_CHECK = 4
"""By default, the epochs between two checks cost at least so many times as much as a check."""
MIN_STEPS_PER_CHECK = 200
"""With fewer updates between checks, noise would hide the trend."""
MAX_EPOCHS_PER_CHECK = 20
"""Checks are never further apart by default, so that training can still stop early."""


@dataclass(frozen=True)
class Epoch:
    """One point of the training curve."""

    epoch: int
    loss: float
    """Mean over the triples."""
    mrr: float | None
    """On validation triples, if this epoch ended in a check."""
    learning_rate: float
    seconds: float
    """Spent on updates, without the check."""


@dataclass(frozen=True)
class TrainingResult:
    """The trained vectors, and how they were come by."""

    vectors: Vectors
    """Those of the best check, or the last if there was nothing to check on."""
    graph: Graph
    """As it was split for training."""
    curve: list[Epoch]
    best_check: dict[str, float]
    """The ranking metrics of that check, or none."""

    @property
    def triples_trained(self) -> int:
        """The number of training triples, times the epochs."""
        return len(self.curve) * len(self.graph.train)

    @property
    def seconds(self) -> float:
        """The time spent on updates."""
        return sum(epoch.seconds for epoch in self.curve)


def train_and_rank(
    graph: Graph,
    config: TransEConfig,
    backend: Backend,
    checkpoint: Path,
    report: Callable[[int, int, str], None],
) -> tuple[TrainingResult, dict[str, float]]:
    """Train while reporting progress, and return the result with its ranking metrics.

    Those are of the test triples, or else of the validation triples, or else absent.
    """
    last_check = ""

    def report_epoch(epoch: Epoch) -> None:
        nonlocal last_check
        if epoch.mrr is not None:
            last_check = f", validation MRR {epoch.mrr:.3f}"
        report(epoch.epoch, config.epochs, f"loss {epoch.loss:.4f}{last_check}")

    result = train(graph, config, backend, checkpoint, report=report_epoch)
    split = result.graph
    if not len(split.valid):
        reason = f"transe.holdout = {config.holdout:g} of this graph is too few triples"
        log.info("TransE has no validation figure, and ran every epoch: %s", reason)
    if not len(split.test) and len(split.valid) <= config.check_triples:
        return result, result.best_check  # It has ranked them all.
    held_out = split.test if len(split.test) else split.valid
    return result, evaluate(result.vectors, split, held_out, backend)


def train(
    graph: Graph,
    config: TransEConfig,
    backend: Backend,
    checkpoint: Path | None = None,
    checkpoint_seconds: float = 20.0,
    report: Callable[[Epoch], None] = lambda _: None,
) -> TrainingResult:
    """Train until the validation MRR stops rising, resuming from `checkpoint` if it fits."""
    graph = with_validation(graph, config.holdout, config.check_triples, config.seed)
    checkpoints = Checkpoint(checkpoint, _run_digest(graph, config), checkpoint_seconds)
    trainer = _Trainer(graph, config, backend, checkpoints.load())
    while not trainer.is_finished:
        epoch = trainer.run_epoch()
        checkpoints.save_if_due(trainer.snapshot)
        report(epoch)
    best = trainer.best
    vectors = Vectors(best[: graph.entities], best[graph.entities :], config.norm, config.gamma)
    return TrainingResult(vectors, graph, trainer.curve, trainer.best_check)


class _Trainer:
    """A run in progress. It starts from what `snapshot` saved, or else from random vectors."""

    def __init__(
        self, graph: Graph, config: TransEConfig, backend: Backend, saved: State | None
    ) -> None:
        self.config = config
        self.backend = backend
        rows = graph.entities + graph.relations
        table = zeros(rows, round_up(config.dim, MAX_LANES))
        if saved:
            progress, arrays = saved
            self.curve = [Epoch(**epoch) for epoch in progress["curve"]]
            self.best_check: dict[str, float] = progress["best_check"]
            table[:, : config.dim] = arrays["table"]
            self.best = arrays.get("best", arrays["table"])
            accumulators = arrays["accumulators"]
        else:
            self.curve = []
            self.best_check = {}
            self.best = _initial_vectors(rows, config)
            table[:, : config.dim] = self.best
            accumulators = zeros(rows)
        triples = np.ascontiguousarray(graph.train, np.int64)
        self.state = TrainingState(
            config,
            graph.entities,
            backend.put(table),
            backend.put(accumulators),
            backend.put(triples),
        )
        backend.prepare(self.state)

        shuffled = np.random.default_rng(config.seed).permutation(graph.valid)
        checked = shuffled[: config.check_triples]
        self.ranker = Ranker(graph, checked, backend) if len(checked) else None
        self.check_every = config.check_every or _check_interval(graph, config, len(checked))

    @property
    def is_finished(self) -> bool:
        """Whether the epochs or the patience have run out."""
        has_stalled = 0 < self.config.patience <= _stalled_checks(self.curve).since_best
        return has_stalled or len(self.curve) >= self.config.epochs

    def run_epoch(self) -> Epoch:
        """Train for an epoch. If a check is due, make it, and keep the vectors if they are best."""
        config = self.config
        number = len(self.curve) + 1
        rate = config.initial_learning_rate * config.decay ** _stalled_checks(self.curve).total
        started = time.perf_counter()
        loss = self.backend.train_epoch(self.state, config.seed * SEED_STRIDE + number, rate)
        seconds = time.perf_counter() - started

        is_check_due = number % self.check_every == 0 or number == config.epochs
        if not math.isfinite(loss) or (is_check_due and not self._is_bounded()):
            raise ModelError(
                f"TransE diverged in epoch {number}: lower transe.learning_rate from {rate:g}"
            )
        check = self._validation_metrics() if is_check_due else {}
        epoch = Epoch(number, loss / len(self.state.triples), check.get("mrr"), rate, seconds)
        self.curve.append(epoch)
        if is_check_due and _stalled_checks(self.curve).since_best == 0:
            self.best[:] = self._vectors()
            self.best_check = check
        return epoch

    def snapshot(self) -> State:
        """Return all that it takes to resume."""
        accumulators = self.backend.get(self.state.accumulators)
        arrays = {"table": self._vectors(), "accumulators": accumulators}
        if self._was_best_earlier():
            arrays["best"] = self.best
        curve = [asdict(epoch) for epoch in self.curve]
        return {"curve": curve, "best_check": self.best_check}, arrays

    def _vectors(self) -> Floats:
        """Return the table as it stands, without its padding."""
        return self.backend.get(self.state.table)[:, : self.config.dim]

    def _was_best_earlier(self) -> bool:
        """Return whether the best check was of an earlier epoch than the last."""
        is_last_best = self.curve[-1].mrr is not None and not _stalled_checks(self.curve).since_best
        return bool(self.best_check) and not is_last_best

    def _is_bounded(self) -> bool:
        """Return whether every coordinate is a number within MAX_COORDINATE of zero."""
        table = self.state.table
        return float(table.min()) > -MAX_COORDINATE and float(table.max()) < MAX_COORDINATE

    def _validation_metrics(self) -> dict[str, float]:
        if self.ranker is None:
            return {}
        entities = self.state.table[: self.state.entities]
        relations = self.state.table[self.state.entities :]
        return summarise(self.ranker.ranks(entities, relations, self.config.norm))


def _initial_vectors(rows: int, config: TransEConfig) -> Floats:
    """Return uniformly random vectors around zero, `[rows, dim]`."""
    vectors = np.random.default_rng(config.seed).random((rows, config.dim), np.float32)
    vectors -= 0.5
    vectors *= 2 * (config.gamma + INITIAL_SLACK) / config.dim
    if config.unit_length:
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


class _StalledChecks(NamedTuple):
    """How many checks were no better than the best before them."""

    total: int
    since_best: int


def _stalled_checks(curve: list[Epoch]) -> _StalledChecks:
    best_mrr = -math.inf
    total = 0
    since_best = 0
    for epoch in curve:
        if epoch.mrr is None:
            continue
        if epoch.mrr > best_mrr:
            best_mrr = epoch.mrr
            since_best = 0
        else:
            total += 1
            since_best += 1
    return _StalledChecks(total, since_best)


def _check_interval(graph: Graph, config: TransEConfig, checked_triples: int) -> int:
    """Return how many epochs outweigh the cost of a check, and are enough to show a trend."""
    check_cost = 2 * checked_triples * graph.entities  # Both heads and tails are ranked.
    triple_cost = DISTANCES_PER_NEGATIVE * config.negatives + DISTANCES_PER_TRIPLE
    to_outweigh = math.ceil(TRAINING_PER_CHECK * check_cost / (len(graph.train) * triple_cost))
    steps_per_epoch = math.ceil(len(graph.train) / config.batch_size)
    to_show_trend = math.ceil(MIN_STEPS_PER_CHECK / steps_per_epoch)
    return min(max(to_outweigh, to_show_trend), MAX_EPOCHS_PER_CHECK)


def _run_digest(graph: Graph, config: TransEConfig) -> str:
    """Return a hash of the data and the settings, which tells whose a checkpoint is."""
    digest = hashlib.sha256(repr((CHECKPOINT_LAYOUT, config, graph.shape)).encode())
    for split in (graph.train, graph.valid, graph.test):
        digest.update(np.ascontiguousarray(split).data)
    return digest.hexdigest()
