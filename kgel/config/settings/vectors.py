"""The vectors that a project trains or reads: TransE's, the words' and the entities'."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from kg.config import RECIPES, TransEConfig
from kgel.config.settings.fields import Encoder, OptionalSource
from kgel_common.errors import require, require_positive
from modelling.encoders.config import EntityVectorConfig

NORM_OF_SPELLING = {"l1": 1, "l2": 2, "1": 1, "2": 2}


def _norm(spelling: Any) -> Any:
    return NORM_OF_SPELLING.get(str(spelling).lower(), spelling)


@dataclass(frozen=True)
class TransE(TransEConfig):
    """`[transe]`: TransE's own settings, and where its triples or its vectors come from."""

    norm: Annotated[Literal[1, 2], BeforeValidator(_norm)] = TransEConfig.norm
    recipe: str = field(default="default", compare=False)
    """A named set of these settings. Any that is given here overrides the recipe's."""
    sources: tuple[str, ...] | None = None
    """The sources of triples to train on. Left out, all of them."""
    pretrained: OptionalSource = None
    """A folder of vectors in DGL-KE's or OpenKE's layout, to use in place of training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.recipe in RECIPES, f"recipe must be one of {', '.join(RECIPES)}")


@dataclass(frozen=True)
class VectorFile:
    """A file of vectors by name."""

    path: OptionalSource = None
    """word2vec's or GloVe's text, word2vec's `.bin`, or a `.npy`. Left out, kgel makes its own."""
    keys: OptionalSource = None
    """For a `.npy`, the file that names its rows, such as mulrel-nel's `dict.word`."""


@dataclass(frozen=True)
class WordVectors(VectorFile):
    """`[word_vectors]`: from a file, from an encoder, or else from the project's own text."""

    encoder: Encoder | None = None
    """A Hugging Face model, or a folder with one, to encode the words with in place of `path`."""
    dim: int = 300
    """The most dimensions of vectors that are made from the project's own text."""

    def __post_init__(self) -> None:
        require_positive(self, "dim")
        require(not (self.path and self.encoder), "give only one of path and encoder")


@dataclass(frozen=True)
class MentionWordVectors(VectorFile):
    """`[mention_word_vectors]`: a second table of words, as Ment-Norm's authors use GloVe."""

    path: OptionalSource = None
    """The word vectors that KGEL makes a mention's vector f from. Left out, `[word_vectors]`."""


@dataclass(frozen=True)
class EntityVectors(EntityVectorConfig, VectorFile):
    """`[entity_vectors]`: from a file, or else trained with these settings."""
