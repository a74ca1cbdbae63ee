"""A model of a project: a linker's settings, and those that only a project has.

In kgel.toml both stand in one table, `[models.NAME]`.
"""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, ValidationInfo, WrapSerializer

from kgel.config.settings.components import dump_component, parse_component
from kgel.config.settings.vectors import EntityVectors, TransE
from kgel_common.errors import require
from modelling.components import config_class
from modelling.encoders.config import TypeWordConfig
from modelling.linkers.config import LinkerConfig
from modelling.linkers.registry import LINKERS
from modelling.needs import Need

SEED_LIMIT = 2**31
"""A seed is stored as a 32-bit integer."""
TABLES_OF_NEED: dict[Need, tuple[str, ...]] = {
    "transe": ("transe",),
    "entity_vectors": ("entity_vectors", "type_words"),
}
"""The fields of `Model` that only a kind of linker with this need takes."""


@dataclass(frozen=True)
class Model:
    """`[models.NAME]`: one model to train, score and offer for promotion."""

    linker: LinkerConfig
    seeds: tuple[int, ...] = (1,)
    """The model is trained once with each seed. The first gives the one that links."""
    swept: dict[str, Any] = field(default_factory=dict)  # Filled in from the model's `sweep`.
    transe: TransE | None = None
    """Changes to `[transe]` for this model alone, if its kind uses TransE."""
    entity_vectors: EntityVectors | None = None
    """Changes to `[entity_vectors]` for this model alone, if its kind uses entity vectors."""
    type_words: TypeWordConfig | None = None
    """Blend this model's entity vectors with type words (FGS2EE). `{}` takes the defaults."""

    def __post_init__(self) -> None:
        are_distinct = len(set(self.seeds)) == len(self.seeds) > 0
        require(are_distinct, "seeds must be a list of different numbers")
        require(all(0 <= seed < SEED_LIMIT for seed in self.seeds), "seeds must be from 0 to 2^31")


def keys_of(kind: str) -> set[str]:
    """Return the keys that the table of a model of this kind takes."""
    return _model_keys(kind) | {field.name for field in fields(config_class(LINKERS, kind))}


def _model_keys(kind: str) -> set[str]:
    """Return the fields of `Model` that a kind takes, by what it needs with default settings."""
    defaults = config_class(LINKERS, kind)()
    needs = defaults.needs | defaults.optional_needs
    return {"seeds", "swept"}.union(*(TABLES_OF_NEED.get(need, ()) for need in needs))


def _from_table(table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    """Gather the linker's own keys of a model's table into the field `linker`."""
    require(str(table["kind"]) in LINKERS, f"kind must be one of {', '.join(LINKERS)}")
    model_keys = _model_keys(table["kind"])
    of_linker = {key: value for key, value in table.items() if key not in model_keys}
    of_model = {key: value for key, value in table.items() if key in model_keys}
    return of_model | {"linker": parse_component(LINKERS, of_linker, info)}


def _to_table(model: Model, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
    model_keys = _model_keys(model.linker.kind)
    of_model = {key: value for key, value in dump(model).items() if key in model_keys}
    return dump_component(model.linker) | of_model


ModelTable = Annotated[Model, BeforeValidator(_from_table), WrapSerializer(_to_table)]
