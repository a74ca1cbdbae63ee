"""What every candidate generator offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from modelling.knowledge.store import KnowledgeStore

BY_ALIAS = "alias"


class Candidate(NamedTuple):
    """An entity that a mention might mean. Each field is a column of the table `candidates`."""

    entity: str
    prior: float
    """From 0 to 1, how likely it is before the context is read."""
    found_by: str = BY_ALIAS
    """The way that led to it."""
    likeness: float = 1.0
    """From 0 to 1, how like the mention, or its long form, is to the entity's nearest name."""
    matched: str | None = None
    """That name, unless it is the mention itself."""
    uses: float = 0.0
    """How many labelled uses of that name the prior is worth."""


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

    def reading(self, knowledge: KnowledgeStore) -> Self:
        """Return this generator over a view of its store, sharing whatever else it has loaded."""
        generator = copy(self)
        generator.knowledge = knowledge
        return generator
