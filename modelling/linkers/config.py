"""What the settings of every kind of linker have in common."""

from dataclasses import dataclass
from typing import ClassVar, Self

from modelling.components import ComponentConfig
from modelling.needs import Need


@dataclass(frozen=True)
class LinkerConfig(ComponentConfig):
    """A linker's settings, and all that the plan must know of it."""

    is_trained: ClassVar[bool] = True
    """Whether it learns from corpora. If not, it needs none, and is built for one seed only."""
    trains_on_gpu: ClassVar[bool] = False
    """Whether its training can use a GPU."""
    is_for_short_texts: ClassVar[bool] = False
    """A project whose trained linkers are all so has the one DAG `short_text`, and not three."""

    @property
    def needs(self) -> set[Need]:
        """The parts of the knowledge store that it cannot do without. The plan builds them."""
        return set()

    @property
    def optional_needs(self) -> set[Need]:
        """The parts that it uses if the project has their sources."""
        return set()

    @property
    def triple_sources(self) -> dict[str, tuple[str, ...]]:
        """By its key, each setting that names sources of triples, which the project must have."""
        return {}

    def with_default_sources(self, sources: tuple[str, ...] | None) -> Self:
        """Return the settings with TransE's `sources` in any such setting that was left out."""
        return self
