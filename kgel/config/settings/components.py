"""Validate the table of a linker, a mention detector or a candidate generator, by its `kind`."""

from dataclasses import fields
from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, TypeAdapter, ValidationInfo

from kgel.config.settings.fields import Encoder
from kgel_common.errors import require
from modelling.candidates.registry import GENERATORS
from modelling.components import ComponentConfig, PretrainedModel, Registry, config_class
from modelling.mentions.registry import DETECTORS

DEFAULT_DETECTOR = "aliases"
DEFAULT_GENERATOR = "likeness"
"""The kinds of tables that name none."""


@cache
def adapter(settings_class: type) -> TypeAdapter[Any]:
    """Return pydantic's validator for a class. Making one takes milliseconds, so it is kept."""
    return TypeAdapter(settings_class)


def parse_component(
    registry: Registry, table: Any, info: ValidationInfo, default_kind: str = ""
) -> Any:
    """Return the settings that a table gives, as the class that its `kind` is registered with."""
    require(isinstance(table, dict), "expected a table")
    table = {"kind": default_kind} | table
    require(str(table["kind"]) in registry, f"kind must be one of {', '.join(registry)}")
    settings_class = config_class(registry, table["kind"])
    pretrained = {
        field.name: table[field.name]
        for field in fields(settings_class)
        if field.type is PretrainedModel and field.name in table
    }
    table |= adapter(dict[str, Encoder]).validate_python(pretrained, context=info.context)
    return adapter(settings_class).validate_python(table, context=info.context)


def dump_component(config: ComponentConfig) -> dict[str, Any]:
    """Return the table that `parse_component` would turn into these settings."""
    settings_class: type = type(config)
    return dict(adapter(settings_class).dump_python(config, mode="json"))


def _parse_detector(table: Any, info: ValidationInfo) -> Any:
    return parse_component(DETECTORS, table, info, DEFAULT_DETECTOR)


def _parse_generator(table: Any, info: ValidationInfo) -> Any:
    return parse_component(GENERATORS, table, info, DEFAULT_GENERATOR)


Detector = Annotated[
    ComponentConfig, BeforeValidator(_parse_detector), PlainSerializer(dump_component)
]
Generator = Annotated[
    ComponentConfig, BeforeValidator(_parse_generator), PlainSerializer(dump_component)
]
