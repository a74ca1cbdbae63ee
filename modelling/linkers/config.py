"""What the settings of every kind of linker have in common."""

from dataclasses import dataclass
from typing import Literal

Need = Literal["words", "entity_vectors", "transe", "triples"]


@dataclass(frozen=True)
class LinkerConfig:
    kind: str
    """prior, best, kgel, ment-norm, rel-norm or rsvn. Left out, it is the model's name."""

    def __post_init__(self) -> None:
        """Where a kind checks its settings."""

    @property
    def is_trained(self) -> bool:
        return self.kind != "prior"

    @property
    def needs(self) -> set[Need]:
        """What the model must know, besides the entities and their names."""
        return set()
