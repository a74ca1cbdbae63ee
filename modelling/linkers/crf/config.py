"""Settings of the KGEL paper's linkers. The defaults are the paper's, except for the schedule."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from kgel_common.errors import require, require_positive
from modelling.linkers.config import LinkerConfig
from modelling.needs import Need

Related = Literal["none", "fixed", "vari", "vari-diff", "nn"]
"""The ways to blend in related entities, by their names in the paper's section 5.6."""
MIN_WINDOW = 4
"""Pre-ranking sees a quarter of the window on each side, and needs a word there."""
MAX_KEPT = 100
MAX_BLOCK = 1000
"""A block's memory grows with the square of its candidates, so both factors have a limit."""


@dataclass(frozen=True)
class CrfConfig(LinkerConfig):
    """Settings of KGEL, Ment-Norm and Rel-Norm."""

    implementation = "modelling.linkers.crf.model:Crf"
    trains_on_gpu = True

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
    """The sources of the triples that `related` uses. Left out, the same as `transe.sources`."""
    alpha: float = 0.9
    """An entity's own share in the blend of `related`, or its starting share if that is learnt."""
    coreference: bool = True
    """Give a part of a person's name the candidates of the whole name."""
    considered: int = 30
    """How many of a mention's candidates, by prior, pre-ranking looks at."""
    keep_by_context: int = 3
    """How many candidates pre-ranking keeps for their similarity to the context."""
    keep_by_prior: int = 4
    """How many further candidates pre-ranking keeps for their prior."""
    window: int = 100
    """How many content words around a mention attention sees (P). Pre-ranking sees half."""
    attended: int = 25
    """How many of the words around a mention attention keeps (Q)."""
    relations: int = 3
    """The number of latent relations between mentions (K)."""
    block: int = 100
    """The most mentions decided together. Longer documents are cut."""
    rounds: int = 10
    """The number of rounds of belief propagation."""
    damping: float = 0.3
    """The new message's share in each round of belief propagation."""
    dropout: float = 0.3
    """The dropout rate on each mention's vector f."""
    margin: float = 0.01
    """The margin of the ranking loss."""
    learning_rate: float = 5e-4
    """Adam's learning rate."""
    diagonal_boost: float = 60.0
    """How many times faster the diagonal matrices learn. The paper's is 1."""
    drop_after: int = 3
    """Drop the learning rate after this many epochs without a gain."""
    drop_at: float | None = None
    """Also drop the learning rate once validation F1 reaches this. The paper's is 0.91."""
    drop_factor: float = 0.1
    """What the learning rate is multiplied by when it drops."""
    patience: int = 6
    """Stop after this many epochs without a gain."""
    epochs: int = 30
    """The most passes over the training corpora."""

    def __post_init__(self) -> None:
        require_positive(self, "considered", "keep_by_prior", "attended", "relations", "block")
        require_positive(self, "rounds", "margin", "learning_rate", "drop_factor")
        require_positive(self, "diagonal_boost", "drop_after", "patience", "epochs", "drop_at")
        require(self.window >= MIN_WINDOW, f"window must be {MIN_WINDOW} or more")
        require(self.keep_by_context >= 0, "keep_by_context must be 0 or more")
        require(
            self.kept <= MAX_KEPT,
            f"keep_by_context and keep_by_prior must add up to {MAX_KEPT} or less",
        )
        require(self.block <= MAX_BLOCK, f"block must be at most {MAX_BLOCK}")
        require(0 < self.damping < 1, "damping must be between 0 and 1")
        require(0 <= self.dropout < 1, "dropout must be 0 or more, and below 1")
        require(0 <= self.alpha <= 1, "alpha must be from 0 to 1")

    @property
    def kept(self) -> int:
        """The most candidates of a mention that pre-ranking keeps."""
        return self.keep_by_context + self.keep_by_prior

    @property
    def has_padding_mention(self) -> bool:
        """Whether attention is over mentions, as in Ment-Norm, and so needs a padding mention."""
        return self.wiki and self.kind != "rel-norm"

    @property
    def needs(self) -> set[Need]:
        """Word and entity vectors; TransE for KGEL; and the triples for related entities."""
        needs: set[Need] = {"words", "entity_vectors"}
        if self.kind == "kgel":
            needs.add("transe")
        if self.related != "none":
            needs.add("triples")
        return needs

    @property
    def optional_needs(self) -> set[Need]:
        """A second table of word vectors, for each mention's vector f."""
        return {"mention_words"}

    @property
    def triple_sources(self) -> dict[str, tuple[str, ...]]:
        """The sources that related entities come from."""
        return {"related_sources": self.related_sources or ()}

    def with_default_sources(self, sources: tuple[str, ...] | None) -> Self:
        """Return the settings with `related_sources` filled in, if they are used and left out."""
        if "triples" in self.needs and self.related_sources is None:
            return replace(self, related_sources=sources)
        return self
