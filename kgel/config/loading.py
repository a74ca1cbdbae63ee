"""Turn kgel.toml into validated settings: recipes, shared sections and sweeps are filled in."""

import difflib
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

from pydantic import TypeAdapter, ValidationError

from kg.config import RECIPES
from kgel.config import settings
from kgel.config.location import Location, merged, nested, split_key, with_overrides
from kgel.config.settings import Project
from kgel.config.settings.models import MODELS
from kgel.errors import ProjectError
from modelling.linkers.registry import CONFIGS

T = TypeVar("T")
MOST_SWEPT = 500
KINDS: dict[str, set[str]] = {
    kind: {field.name for field in fields(model)} | {"sweep"}
    for kind, config in CONFIGS.items()
    for model in MODELS
    if issubclass(model, config)
}
"""The keys that each kind of model takes."""


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def load_project(location: Location) -> Project:
    document: dict[str, Any] = location.document | {
        "name": location.name,
        "workspace": location.root,
    }
    shared, models = document.pop("linker", {}), document.get("models", {})
    if not all(isinstance(table, dict) for table in (shared, models)):
        raise ProjectError(f"{location.file}: `linker` and `models` must be tables")
    inherited = {name: document.get(name, {}) for name in ("transe", "entity_vectors")}
    document["transe"] = _with_recipe(inherited["transe"])
    document["alerts"] = _with_folder(document.get("alerts", {}), location)
    document["models"] = {}
    for name, own in models.items():
        if not isinstance(own, dict):
            raise ProjectError(f"{location.file}: models.{name} must be a table")
        own = {"kind": name if name in KINDS else shared.get("kind")} | own
        if str(own["kind"]) not in KINDS:
            kinds = ", ".join(KINDS)
            raise ProjectError(f"{location.file}: models.{name} needs a `kind`: one of {kinds}")
        of_others = set().union(*KINDS.values()) - KINDS[own["kind"]]
        given = {
            key: value for key, value in merged(inherited, shared).items() if key not in of_others
        }
        for swept_name, swept in _sweep(name, merged(given, own), location.file):
            if swept_name != name and swept_name in {*models, *document["models"]}:
                raise ProjectError(f"{location.file}: two models are named {swept_name}")
            document["models"][swept_name] = swept
    return validate(Project, document, location.locate, f"{location.file}: ")


def load_alerts(location: Location) -> settings.Alerts:
    """Return `[alerts]` alone, which a mistake elsewhere in the file must not silence."""
    table = _with_folder(location.document.get("alerts", {}), location)
    return validate(settings.Alerts, table, location.locate, f"{location.file}: alerts.")


def _with_folder(alerts: Any, location: Location) -> Any:
    return alerts | {"folder": str(location.file.parent)} if isinstance(alerts, dict) else alerts


def load_embedding(location: Location) -> settings.Embedding:
    """Load `[transe]` and `device` from the project, if one is named, and `--set` with `table`."""
    document = _sections(location, "transe", "device")
    document["transe"] = _with_recipe(document.get("transe", {}))
    return validate(settings.Embedding, document, location.locate)


def load_mapping(location: Location, options: dict[str, Any]) -> settings.Mapping:
    """`[mapping]` alone, as `load_embedding`. A source among `options` replaces the project's."""
    document = _sections(location, "mapping")
    given = {name: value for name, value in options.items() if value is not None}
    if given.keys() - {"contact"}:
        given = dict.fromkeys(("api", "site", "pages", "dumps", "file")) | given
    paths = {
        name: Path(given[name]).absolute() for name in ("pages", "dumps", "file") if given.get(name)
    }
    document["mapping"] = merged(document.get("mapping", {}), given | paths)
    return validate(settings.Lookup, document, location.locate).mapping


def _sections(location: Location, *names: str) -> dict[str, Any]:
    changed = with_overrides({}, location.overrides)
    if not location.project:
        return changed
    return {key: value for key, value in location.document.items() if key in {*changed, *names}}


def freeze(project: Project) -> dict[str, Any]:
    return dict(_adapter(Project).dump_python(project, mode="json"))


def thaw(frozen: dict[str, Any]) -> Project:
    return validate(Project, frozen, None, "the run's settings: ")


def validate(
    kind: type[T], document: Any, locate: Callable[[str], Path] | None, place: str = ""
) -> T:
    try:
        return _adapter(cast(type, kind)).validate_python(document, context=locate)
    except ValidationError as error:
        first = error.errors()[0]
    key = [str(part) for part in first["loc"] if part != "[key]"]
    if key[:1] == ["models"] and key[2:3] and key[2] in KINDS:
        del key[2]  # pydantic names the kind, which the file does not.
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "unexpected_keyword_argument":
        message = "no such setting" + _suggestion(key[-1].lower())
    elif first["type"] == "tuple_type":
        message = f"expected a list in [brackets], not {first['input']!r}"
    elif first["type"] == "string_pattern_mismatch":
        message = "a name may hold only letters, digits, and `-`, `_` or `.` after the first"
    elif first["type"] not in ("value_error", "missing"):
        message = f"{message[0].lower()}{message[1:]}, not {first['input']!r}"
    raise ProjectError(f"{place}{'.'.join(key)}{': ' if key else ''}{message}")


def _suggestion(key: str) -> str:
    """A name like it; or, if the name itself is known, the tables that have it."""
    owners = {
        section.name: {field.name for field in fields(kind)}
        for section in fields(Project)
        for kind in (section.type, *get_args(section.type))
        if is_dataclass(kind)
    }
    names = {
        *owners,
        *(field.name for field in fields(Project)),
        *(field.name for field in fields(settings.Corpus)),
    }
    names = names.union(*owners.values(), *KINDS.values())
    options = difflib.get_close_matches(key, names - {key}, 1, 0.8 if key in names else 0.6)
    options += [f"{section}.{key}" for section, own in owners.items() if key in own]
    return f" here; did you mean {' or '.join(options)}?" if options else " here"


def _with_recipe(transe: Any) -> Any:
    recipe = str(transe.get("recipe")) if isinstance(transe, dict) else None
    return merged(RECIPES.get(recipe or "", {}), transe)


def _sweep(name: str, model: dict[str, Any], file: Path) -> Iterator[tuple[str, Any]]:
    """A model with `sweep = {alpha = [0.5, 0.9]}` is one model for each combination."""
    axes = dict(_leaves(model.get("sweep", {}), []))
    if not all(key and isinstance(values, list) and values for key, values in axes.items()):
        raise ProjectError(
            f"{file}: models.{name}.sweep must give a list of values for each setting"
        )
    if math.prod(map(len, axes.values())) > MOST_SWEPT:
        raise ProjectError(f"{file}: models.{name}.sweep makes more than {MOST_SWEPT} models")
    for values in itertools.product(*axes.values()):
        label, one = name, {key: value for key, value in model.items() if key != "sweep"}
        for key, value in zip(axes, values, strict=True):
            label += f"_{key[-1]}-" + re.sub(r"[^a-z0-9.-]+", "-", str(value).lower()).strip("-")
            one = merged(one, nested(list(key), value))
        swept = dict(zip(map(".".join, axes), values, strict=True))
        recipe = {"transe": _with_recipe(one["transe"])} if "transe" in one else {}
        yield label, one | recipe | {"swept": swept}


def _leaves(value: Any, key: list[str]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, key + split_key(name))
    else:
        yield tuple(key), value
