"""What every candidate generator offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from modelling.knowledge.store import KnowledgeStore

Candidate = tuple[str, float]
"""An entity's id, and its prior: from 0 to 1, how likely it is before the context is read."""


@dataclass(frozen=True)
class MarkedText:
    """A text with the spans of its mentions."""

    text: str
    spans: Sequence[tuple[int, int]]

    @property
    def names(self) -> list[str]:
        """Each mention as it is spelt."""
        return [self.text[start:end] for start, end in self.spans]


class CandidateGenerator(ABC):
    """Proposes entities for the mentions that come with no list of their own.

    It runs before any vectors are trained, so `knowledge` has only the entities and their names.
    """

    def __init__(self, config: Any, knowledge: KnowledgeStore) -> None:
        self.config = config
        self.knowledge = knowledge

    @abstractmethod
    def generate(self, texts: Sequence[MarkedText]) -> list[list[Candidate]]:
        """Return one list for each mention of each text, in order.

        A list has distinct entities of the knowledge base, highest prior first, and may be empty.
        It may depend on the mention's own text, but not on the other texts.
        """
