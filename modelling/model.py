"""What every kind of linker offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from modelling.arrays import ranks
from modelling.corpus import Corpus

Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class Epoch:
    epoch: int
    loss: float
    micro_f1: float | None
    """On the validation corpora, if there are any."""
    learning_rate: float
    seconds: float


@dataclass(frozen=True)
class Fit:
    weights: Weights
    curve: list[Epoch]
    best_epoch: int | None


@dataclass(frozen=True)
class Lesson:
    """What a linker is trained on. No test set is part of it."""

    training: Sequence[Corpus]
    validation: Sequence[Corpus]
    checkpoint: Path | None = None
    checkpoint_seconds: float = 0.0
    report: Callable[[Epoch], None] = lambda _: None


class Model(Protocol):
    def fit(self, lesson: Lesson) -> Fit:
        """Train, and leave the model with the best weights."""

    def load(self, weights: Weights) -> None: ...

    def score(self, corpus: Corpus) -> pa.Table:
        """mention_id, entity, prior and score, by mention. A candidate cut early has no score."""


def choose(scores: pa.Table, mentions: int) -> pa.ChunkedArray:
    """Each mention's highest-scoring entity, or null. Ties go to the earlier candidate."""
    scored = scores.filter(scores["score"].is_valid())
    mention = scored["mention_id"].to_numpy()
    winners = np.flatnonzero(ranks(mention, -scored["score"].to_numpy()) == 0)
    row = np.full(mentions, -1)
    row[mention[winners]] = winners
    return scored["entity"].take(pa.array(row, mask=row < 0))
