"""Settings for the vectors that kgel makes itself."""

from dataclasses import dataclass
from typing import Literal

from kgel_common.errors import require, require_positive


@dataclass(frozen=True)
class EntityVectorConfig:
    """Settings for training entity vectors in the space of the words."""

    epochs: int = 10
    """Passes of Ganea and Hofmann's objective. With 0, a vector is the mean of its words."""
    learning_rate: float = 0.003
    """Adagrad's learning rate."""
    margin: float = 0.1
    """By how much an entity's own word should beat a random one, in cosine."""
    link_contexts: bool = True
    """Also learn from the words around the training corpora's mentions."""
    link_documents: int = 4
    """Use link contexts only for an entity linked in this many documents, so no label leaks."""
    title_weight: int = 10
    """How many times each word of the title counts."""
    seed: int = 1
    """The seed of the words that training draws."""

    def __post_init__(self) -> None:
        require_positive(self, "learning_rate", "margin", "link_documents", "title_weight")
        require(self.epochs >= 0 and self.seed >= 0, "epochs and seed must be 0 or more")


@dataclass(frozen=True)
class TypeWordConfig:
    """Settings for blending entity vectors with words for their types (FGS2EE)."""

    share: float = 0.2
    """The type words' share of each entity's vector."""
    words: int = 11
    """The most type words for an entity."""
    source: Literal["descriptions", "classes"] = "descriptions"
    """Where type words come from: an entity's description, or its classes in the graph."""

    def __post_init__(self) -> None:
        require_positive(self, "words")
        require(0 < self.share <= 1, "share must be above 0 and at most 1")
