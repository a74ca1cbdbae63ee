"""What every mention detector offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from modelling.knowledge.store import KnowledgeStore

Span = tuple[int, int]
"""The offset of a mention's first character, and of the one after its last."""


class MentionDetector(ABC):
    """Finds the spans of a text that name an entity."""

    device = "cpu"
    """Where it computes. One that can use a GPU sets this by `pick_device`."""

    def __init__(self, config: Any, knowledge: KnowledgeStore, device: str = "auto") -> None:
        self.config = config
        self.knowledge = knowledge

    @property
    def min_likeness(self) -> float:
        """A mention is dropped unless a candidate's name is so like it. At 0, none is."""
        return 0.0

    @abstractmethod
    def detect(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return each text's mentions, from left to right and with no overlaps.

        No text's mentions may depend on the other texts.
        """


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """Choose spans from left to right, taking the longest of those that begin together."""
    kept: list[Span] = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end))
    return kept
