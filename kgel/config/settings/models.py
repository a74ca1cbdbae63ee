"""The vectors and the linkers that a project makes."""

from dataclasses import dataclass, field, make_dataclass
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator

from kg.config import RECIPES, TransEConfig
from kgel.config.settings.fields import Encoder, OptionalSource
from kgel_common.errors import require, require_positive
from modelling.encoders.config import EntityVectorConfig, TypeWordConfig
from modelling.linkers.best.config import BestConfig
from modelling.linkers.config import LinkerConfig
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.registry import LINKERS
from modelling.linkers.rsvn.config import RsvnConfig


def _norm(value: Any) -> Any:
    return {"l1": 1, "l2": 2, "1": 1, "2": 2}.get(str(value).lower(), value)


@dataclass(frozen=True)
class TransE(TransEConfig):
    norm: Annotated[Literal[1, 2], BeforeValidator(_norm)] = TransEConfig.norm
    recipe: str = field(default="default", compare=False)
    """A named set of these settings, which any that are given here override."""
    sources: tuple[str, ...] | None = None
    """The sources of triples to train on. Left out, all of them."""
    pretrained: OptionalSource = None
    """A folder of vectors in DGL-KE's or OpenKE's layout, to use in place of training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.recipe in RECIPES, f"recipe must be one of {', '.join(RECIPES)}")


@dataclass(frozen=True)
class VectorFile:
    path: OptionalSource = None
    """word2vec's or GloVe's text, word2vec's `.bin`, or a `.npy`. Left out, kgel makes its own."""
    keys: OptionalSource = None
    """For a `.npy`, the file that names its rows, such as mulrel-nel's `dict.word`."""


@dataclass(frozen=True)
class WordVectors(VectorFile):
    encoder: Encoder | None = None
    """With no `path`: a Hugging Face model, or a folder with one, to encode the words with."""
    dim: int = 300
    """With neither: the most dimensions."""

    def __post_init__(self) -> None:
        require_positive(self, "dim")
        require(not (self.path and self.encoder), "give only one of path and encoder")


@dataclass(frozen=True)
class EntityVectors(EntityVectorConfig, VectorFile):
    pass


@dataclass(frozen=True)
class AnyModel(LinkerConfig):
    seeds: tuple[int, ...] = (1,)
    """The model is trained once with each. The first is the one that links."""
    swept: dict[str, Any] = field(default_factory=dict)  # Filled in from the model's `sweep`.

    def __post_init__(self) -> None:
        super().__post_init__()
        distinct = len(set(self.seeds)) == len(self.seeds) > 0
        require(distinct, "seeds must be a list of different numbers")
        require(all(0 <= seed < 2**31 for seed in self.seeds), "seeds must be from 0 to 2^31")


@dataclass(frozen=True)
class CrfModel(AnyModel, CrfConfig):
    kind: Literal["prior", "ment-norm", "rel-norm", "kgel"] = "kgel"
    transe: TransE = field(default_factory=TransE)
    """Changes to `[transe]` for this model alone."""
    entity_vectors: EntityVectors = field(default_factory=EntityVectors)
    """Changes to `[entity_vectors]` for this model alone."""
    type_words: TypeWordConfig | None = None
    """Blend the entity vectors with type words (FGS2EE). `{}` takes the defaults."""


@dataclass(frozen=True)
class BestModel(AnyModel, BestConfig):
    kind: Literal["best"] = "best"
    transe: TransE = field(default_factory=TransE)
    """Changes to `[transe]` for this model alone."""


@dataclass(frozen=True)
class RsvnModel(AnyModel, RsvnConfig):
    kind: Literal["rsvn"] = "rsvn"
    encoder: Encoder = RsvnConfig.encoder


def _in_a_project(config: type[LinkerConfig]) -> type:
    for model in (CrfModel, BestModel, RsvnModel):
        if issubclass(model, config):
            return model
    kind = "kind", config.__annotations__["kind"]
    return make_dataclass("Model", [kind], bases=(AnyModel, config), frozen=True)


MODELS = list(map(_in_a_project, LINKERS))
"""Each linker's settings, with those that only a project has."""

if TYPE_CHECKING:
    Model = AnyModel
else:
    Model = reduce(or_, MODELS)
