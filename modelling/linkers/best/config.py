"""Settings of the `best` linker."""

from dataclasses import dataclass
from typing import Literal

from kgel_common.errors import require, require_positive
from modelling.linkers.best.registry import REQUIRED_GROUP, all_inputs, feature_groups
from modelling.linkers.config import LinkerConfig
from modelling.needs import Need

MAX_ROUNDS = 10
"""Each round trains a network of its own, so a slip of the finger would cost hours."""


@dataclass(frozen=True)
class BestConfig(LinkerConfig):
    """Which features `best` uses, and how it is trained."""

    implementation = "modelling.linkers.best.model:Best"

    kind: Literal["best"] = "best"
    without: tuple[str, ...] = ()
    """[Feature groups](best.md#features) to leave out. Without `graph`, `transe` goes too."""
    shuffled: tuple[Literal["description", "graph"], ...] = ()
    """For a control: shuffle the `description` or the `graph` node of the entities with one."""
    rounds: int = 2
    """How many times each mention is decided again, given the last answers for the others."""
    nil_share: float = 0.02
    """The share of mentions that are expected to have no right candidate."""
    epochs: int = 10
    """Passes over the training corpora, for each round."""
    learning_rate: float = 0.02
    """Adam's learning rate at the start. It falls linearly to 0."""
    most_mentions: int = 30_000
    """Larger training corpora are sampled, by document, down to about this many mentions."""

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "learning_rate", "most_mentions")
        require(0 <= self.rounds <= MAX_ROUNDS, f"rounds must be from 0 to {MAX_ROUNDS}")
        require(0 <= self.nil_share < 1, "nil_share must be 0 or more, and below 1")
        optional = [group for group in feature_groups() if group != REQUIRED_GROUP]
        for group in self.without:
            require(group in optional, f"without takes {', '.join(optional)}, and not {group!r}")

    @property
    def classes(self) -> tuple[str, ...]:
        """The code that a stage's key must cover, which includes the registry's functions."""
        return (*super().classes, *sorted(all_inputs().values()))

    @property
    def needs(self) -> set[Need]:
        """Word vectors."""
        return {"words"}

    @property
    def optional_needs(self) -> set[Need]:
        """The names' popularity, the graph, TransE, and what a wiki's links give."""
        needs: set[Need] = {"names", "triples", "transe", "links"}
        return needs if "encoder" in self.without else needs | {"encoder"}
