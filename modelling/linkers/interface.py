"""What every kind of linker offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.weights import Weights
from modelling.knowledge.store import KnowledgeStore
from modelling.training.curve import Epoch
from modelling.training.data import TrainingData

Metadata = dict[str, Any]
"""What a model learns or keeps besides arrays, in terms that JSON can hold."""


@dataclass(frozen=True)
class TrainingResult:
    """What a training leaves. The weights and the metadata are saved, and given to `load`."""

    weights: Weights = field(default_factory=dict)
    curve: list[Epoch] = field(default_factory=list)
    best_epoch: int | None = None
    metadata: Metadata = field(default_factory=dict)
    notes: dict[str, float] = field(default_factory=dict)
    """Measures of the training, for the run's record."""


class LinkerModel(ABC):
    """Ranks each mention's candidates. One that learns overrides `fit` and `load` too."""

    device = "cpu"
    """Where it computes. One that can use a GPU sets this by `pick_device`."""
    least_confidence = 0.0
    """A less sure link of a detected mention is NIL. Only a calibrated linker can set this."""

    def __init__(self, config: Any, knowledge: KnowledgeStore, seed: int, device: str) -> None:
        """`knowledge` has what the settings' `needs` list. `device` is auto, cpu or cuda."""
        self.config = config
        self.knowledge = knowledge
        self.seed = seed

    def fit(self, data: TrainingData) -> TrainingResult:
        """Train, and leave the model with its best weights. The seed decides the result."""
        return TrainingResult()

    def load(self, weights: Weights, metadata: Metadata) -> None:  # noqa: B027
        """Take up what `fit` returned, after which the model predicts as it did then."""

    @abstractmethod
    def predict(self, corpus: Corpus) -> Predictions:
        """Score every candidate, with no look at the labels or at a mention's other documents."""
