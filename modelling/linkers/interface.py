"""What every kind of linker offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions

Weights = dict[str, np.ndarray]
Facts = dict[str, Any]
"""What a model learns or keeps besides arrays, in terms that JSON can hold."""


@dataclass(frozen=True)
class Epoch:
    epoch: int
    loss: float
    micro_f1: float | None
    """On the validation corpora, if there are any."""
    learning_rate: float
    seconds: float


@dataclass(frozen=True)
class TrainingResult:
    weights: Weights
    curve: list[Epoch]
    best_epoch: int | None
    facts: Facts = field(default_factory=dict)
    notes: dict[str, float] = field(default_factory=dict)
    """Measures of the training, for the run's record."""


@dataclass(frozen=True)
class TrainingData:
    """What a linker is trained on. No test set is part of it."""

    training: Sequence[Corpus]
    validation: Sequence[Corpus]
    checkpoint: Path | None = None
    checkpoint_seconds: float = 0.0
    report: Callable[[int, int, str], None] = lambda done, total, detail: None


class Model(Protocol):
    """It is made from its settings, a `KnowledgeStore`, a seed and a device."""

    def fit(self, lesson: TrainingData) -> TrainingResult:
        """Train, and leave the model with the best weights."""

    def load(self, weights: Weights, facts: Facts) -> None: ...

    def predict(self, corpus: Corpus) -> Predictions: ...


def best_epoch(curve: Sequence[Epoch]) -> int:
    """The first epoch with the top validation score; the last, if nothing was validated."""
    if curve[-1].micro_f1 is None:
        return len(curve)
    return max(curve, key=lambda epoch: epoch.micro_f1 or 0).epoch


def describe(epoch: Epoch) -> str:
    checked = "" if epoch.micro_f1 is None else f", validation F1 {epoch.micro_f1:.4f}"
    return f"loss {epoch.loss:.5f}{checked}"
