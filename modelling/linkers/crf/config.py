"""Settings of the KGEL paper's linkers. The defaults are the paper's, except for the schedule."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from kgel_common.errors import require, require_positive
from modelling.linkers.config import LinkerConfig
from modelling.needs import Need

Related = Literal["none", "fixed", "vari", "vari-diff", "nn"]


@dataclass(frozen=True)
class CrfConfig(LinkerConfig):
    implementation = "modelling.linkers.crf.model:Crf"

    kind: Literal["ment-norm", "rel-norm", "kgel"] = "kgel"
    local: bool = True
    """Use the local model: attention over the words around the mention."""
    wiki: bool = True
    """Use the pair score from the entity vectors (the paper's WikiEmbs)."""
    shuffle_graph: bool = False
    """A control: shuffle the TransE vectors among the entities that have one."""
    related: Related = "none"
    """How to blend each entity's vector with the mean of its neighbours' (section 5.6)."""
    related_sources: tuple[str, ...] | None = None
    """The sources of triples that give those neighbours. Left out, the same as `transe.sources`."""
    alpha: float = 0.9
    """The entity's own share of that blend, or its starting share where it is learnt."""
    coreference: bool = True
    """Give a part of a person's name the candidates of the whole name."""
    considered: int = 30
    """Candidates, by prior, that pre-ranking looks at."""
    keep_by_context: int = 3
    """Candidates that pre-ranking keeps for their likeness to the context."""
    keep_by_prior: int = 4
    """Further candidates that it keeps for their prior."""
    window: int = 100
    """Content words around a mention that attention sees (P). Pre-ranking sees half."""
    attended: int = 25
    """Words that attention keeps (Q)."""
    relations: int = 3
    """Latent relations between mentions (K)."""
    block: int = 100
    """The most mentions decided together. Longer documents are cut."""
    rounds: int = 10
    """Rounds of belief propagation."""
    damping: float = 0.3
    """The new message's share in each round."""
    dropout: float = 0.3
    """On the mention's vector f."""
    margin: float = 0.01
    """Of the ranking loss."""
    learning_rate: float = 5e-4
    """Adam's."""
    diagonal_boost: float = 60.0
    """How many times faster the diagonal matrices learn. The paper's is 1."""
    drop_after: int = 3
    """Drop the learning rate after this many epochs without a gain."""
    drop_at: float | None = None
    """Or as soon as validation F1 reaches this, as the paper does at 0.91."""
    drop_factor: float = 0.1
    """What the drop multiplies the learning rate by."""
    patience: int = 6
    """Stop after this many epochs without a gain."""
    epochs: int = 30
    """The most passes over the training corpora."""

    def __post_init__(self) -> None:
        require_positive(self, "considered", "keep_by_prior", "attended", "relations", "block")
        require_positive(self, "rounds", "margin", "learning_rate", "drop_factor")
        require_positive(self, "diagonal_boost", "drop_after", "patience", "epochs", "drop_at")
        require(self.window >= 4, "window must be 4 or more")
        require(self.keep_by_context >= 0, "keep_by_context must be 0 or more")
        require(self.kept <= 100, "keep_by_context and keep_by_prior must add up to 100 or less")
        require(self.block <= 1000, "block must be at most 1000")
        require(0 < self.damping < 1, "damping must be between 0 and 1")
        require(0 <= self.dropout < 1, "dropout must be 0 or more, and below 1")
        require(0 <= self.alpha <= 1, "alpha must be from 0 to 1")

    @property
    def kept(self) -> int:
        return self.keep_by_context + self.keep_by_prior

    @property
    def needs(self) -> set[Need]:
        wanted: dict[Need, bool] = {
            "words": True,
            "entity_vectors": True,
            "transe": self.kind == "kgel",
            "triples": self.related != "none",
        }
        return {need for need, is_wanted in wanted.items() if is_wanted}

    @property
    def optional_needs(self) -> set[Need]:
        return {"mention_words"}

    @property
    def triple_sources(self) -> dict[str, tuple[str, ...]]:
        return {"related_sources": self.related_sources or ()}

    def with_default_sources(self, sources: tuple[str, ...] | None) -> Self:
        if "triples" in self.needs and self.related_sources is None:
            return replace(self, related_sources=sources)
        return self
