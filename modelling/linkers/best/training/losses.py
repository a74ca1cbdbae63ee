"""Fit the model's networks. This is the only part of it that needs torch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgel_common.errors import ModelError
from modelling.data.corpus import Corpus
from modelling.data.ragged import ranks
from modelling.linkers.best import formula
from modelling.linkers.best.batch.terms import Reading
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.features.entity_type import surroundings
from modelling.linkers.best.formula import Evidence
from modelling.linkers.best.local import LEAST_PRIOR
from modelling.training.torch_state import one_thread
from modelling.training.weights import Weights

HIDDEN = 16
RIVALS = 9
"""The likeliest wrong candidates that a right one is trained against."""
KINDS = 64
LEAST_STEPS = 20
"""In an epoch, however small the corpus."""
NOISE = 0.003
"""Added to the right candidate's probability, so that a label with no evidence teaches little."""
DECAY = 1e-3


@dataclass(frozen=True)
class Schedule:
    epochs: int
    rate: float
    batch: int = 1024
    decay: float = 0.0


KIND_SCHEDULE = Schedule(epochs=12, rate=0.01, batch=256, decay=2e-5)


def fit_ranker(
    lessons: Iterable[tuple[Corpus, Evidence, np.ndarray]], config: BestConfig, seed: int
) -> tuple[Weights, float]:
    """Each lesson is a corpus, the evidence on it, and the beliefs so far."""
    parts = []
    for corpus, evidence, belief in lessons:
        useful, slots = _contests(corpus, belief)
        parts.append((evidence.situation[useful], evidence.measures[slots], slots < 0))
    situation, measures, empty = _stacked(parts)
    if not len(situation):
        raise ModelError("no training mention has both its gold entity and another as candidates")

    def loss(parameters: dict[str, Tensor], rows: Tensor) -> Tensor:
        weights = formula.trust(parameters, situation[rows])
        scores = (measures[rows] @ weights[:, :, None])[:, :, 0].masked_fill(
            empty[rows], -torch.inf
        )
        return _surprise(scores) + DECAY * weights.square().mean()

    sizes = situation.shape[1], HIDDEN, measures.shape[2]
    return _fit(loss, len(situation), sizes, Schedule(config.epochs, config.learning_rate), seed)


def fit_kinds(readings: Sequence[Reading], chosen: Sequence[np.ndarray], seed: int) -> Weights:
    """From the `chosen` mentions of each corpus, with the prior as the only other evidence."""
    parts, done = [], 0
    for reading, some in zip(readings, chosen, strict=True):
        shares = reading.corpus.lists.shares
        useful, rivals = _contests(reading.corpus, shares, some)
        log_prior = np.log(np.append(shares + LEAST_PRIOR, 1e-30)).astype(np.float32)[rivals]
        words = reading.further_words @ reading.table
        parts.append((surroundings(reading)[useful], rivals + done, log_prior, words))
        done += len(shares)
    around, slots, prior, further = _stacked(parts)

    def loss(parameters: dict[str, Tensor], rows: Tensor) -> Tensor:
        wanted = formula.wanted_kind(parameters, around[rows]) @ parameters["second"]
        return _surprise((further[slots[rows]] @ wanted[:, :, None])[:, :, 0] + prior[rows])

    sizes = around.shape[1], KINDS, further.shape[1]
    return _fit(loss, len(around), sizes, KIND_SCHEDULE, seed)[0]


def fit_doubter(
    lessons: Iterable[tuple[Corpus, Evidence, np.ndarray]], config: BestConfig, seed: int
) -> Weights:
    """Its output is the log of how many times likelier NIL is than it usually is."""
    parts = []
    for corpus, evidence, belief in lessons:
        listed = np.diff(corpus.offsets) > 0
        is_nil = np.bincount(evidence.mention, corpus.is_gold, len(corpus)) == 0
        parts.append((formula.doubts(evidence, belief)[listed], is_nil[listed]))
    x, y = (column.float() for column in _stacked(parts))

    def loss(parameters: dict[str, Tensor], rows: Tensor) -> Tensor:
        logits = formula.layers(parameters, x[rows])[:, 0]
        size = parameters["first"].square().sum() + parameters["second"].square().sum()
        return functional.binary_cross_entropy_with_logits(logits, y[rows]) + size / len(x)

    weights, _ = _fit(
        loss, len(x), (x.shape[1], HIDDEN, 1), Schedule(config.epochs, config.learning_rate), seed
    )
    weights["second_bias"] -= np.log((y.sum().item() + 1) / ((1 - y).sum().item() + 1))
    return weights


def _contests(
    corpus: Corpus, belief: np.ndarray, chosen: np.ndarray | bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The mentions with a choice to make; and a row for each: the right candidate, then rivals."""
    mention, is_gold = corpus.lists.mention, corpus.is_gold
    useful = (
        (np.bincount(mention, is_gold, len(corpus)) > 0) & (np.diff(corpus.offsets) > 1) & chosen
    )
    slot, slots = ranks(mention, ~is_gold, -belief), np.full((len(corpus), RIVALS + 1), -1)
    taken = np.flatnonzero(slot <= RIVALS)
    slots[mention[taken], slot[taken]] = taken
    return useful, slots[useful]


def _stacked(parts: Sequence[tuple[np.ndarray, ...]]) -> list[Tensor]:
    return [torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True)]


def _surprise(scores: Tensor) -> Tensor:
    return -(scores.softmax(1)[:, 0] + NOISE).log().mean()


def _fit(
    loss: Callable[[dict[str, Tensor], Tensor], Tensor],
    count: int,
    sizes: tuple[int, int, int],
    schedule: Schedule,
    seed: int,
) -> tuple[Weights, float]:
    """The weights, and the last epoch's loss. The rate falls to nothing in a straight line."""
    random, (inputs, hidden, outputs) = torch.Generator().manual_seed(seed), sizes
    parameters = {
        "first": torch.randn(inputs, hidden, generator=random) / (3 * inputs) ** 0.5,
        "first_bias": torch.zeros(hidden),
        "second": torch.zeros(hidden, outputs),
        "second_bias": torch.zeros(outputs),
    }
    learnt = [parameter.requires_grad_() for parameter in parameters.values()]
    optimizer = torch.optim.Adam(learnt, weight_decay=schedule.decay, fused=True)
    epoch, losses = max(count // schedule.batch, LEAST_STEPS), []
    steps = schedule.epochs * epoch if count else 0
    with one_thread():
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = schedule.rate * (1 - step / steps)
            optimizer.zero_grad()
            rows = torch.randint(count, (min(schedule.batch, count),), generator=random)
            value = loss(parameters, rows)
            value.backward()
            optimizer.step()
            losses.append(value.item())
    if not np.isfinite(losses).all():
        raise ModelError(f"training diverged: lower learning_rate from {schedule.rate:g}")
    weights = {name: parameter.detach().numpy() for name, parameter in parameters.items()}
    return weights, sum(losses[-epoch:]) / epoch
