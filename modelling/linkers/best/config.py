"""Settings of the `best` linker."""

from dataclasses import dataclass
from typing import Literal

from kgel_common.errors import require, require_positive
from modelling.linkers.config import LinkerConfig
from modelling.needs import Need

Evidence = Literal[
    "name", "title", "description", "kind", "coreference", "coherence", "graph", "transe"
]


@dataclass(frozen=True)
class BestConfig(LinkerConfig):
    implementation = "modelling.linkers.best.model:Best"

    kind: Literal["best"] = "best"
    without: tuple[Evidence, ...] = ()
    """Kinds of evidence to leave out. Without `graph`, `transe` goes too."""
    shuffled: tuple[Literal["description", "graph"], ...] = ()
    """A control: deal these out anew among the entities that have them."""
    rounds: int = 2
    """Times that each mention is decided again, in the light of the others."""
    nil_share: float = 0.02
    """The share of mentions that are expected to have no right candidate."""
    epochs: int = 10
    """Passes over the training corpora, for each round."""
    learning_rate: float = 0.02
    """Adam's, at the start."""
    most_mentions: int = 30_000
    """Larger training corpora are sampled, by document, down to about this."""

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "learning_rate", "most_mentions")
        require(0 <= self.rounds <= 10, "rounds must be from 0 to 10")
        require(0 <= self.nil_share < 1, "nil_share must be 0 or more, and below 1")

    @property
    def needs(self) -> set[Need]:
        return {"words"}

    @property
    def optional_needs(self) -> set[Need]:
        return {"triples", "transe"}
