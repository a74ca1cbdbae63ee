"""Turn kgel.toml into validated settings, and those into a run's record and back."""

from pathlib import Path
from typing import Any

from kgel.config.location import Location, merged, with_overrides
from kgel.config.model_tables import model_tables, with_recipe
from kgel.config.settings import Alerts, Embedding, Lookup, Mapping, Project
from kgel.config.settings.components import adapter
from kgel.config.settings.models import keys_of
from kgel.config.validation import validate

LIVE_MAPPING_SOURCES = ("api", "site")
MAPPING_FILES = ("pages", "dumps", "file")


def load_project(location: Location) -> Project:
    """Return the project's settings, or raise a `ProjectError` that names the first mistake."""
    document = location.document
    filled_in = {
        "name": location.name,
        "workspace": location.root,
        "transe": with_recipe(document.get("transe", {})),
        "alerts": _alerts_table(location),
        "models": model_tables(document, location.file),
    }
    tables = {key: value for key, value in document.items() if key != "linker"}
    return validate(Project, tables | filled_in, location.locate, f"{location.file}: ")


def load_alerts(location: Location) -> Alerts:
    """Return `[alerts]` alone, which a mistake elsewhere in the file must not silence."""
    return validate(Alerts, _alerts_table(location), location.locate, f"{location.file}: alerts.")


def load_embedding(location: Location) -> Embedding:
    """Return the settings of `kgel embed`: from `--set`, and from the project if one is named."""
    document = _tables_and_overrides(location, "transe", "device")
    document["transe"] = with_recipe(document.get("transe", {}))
    return validate(Embedding, document, location.locate)


def load_mapping(location: Location, options: dict[str, Any]) -> Mapping:
    """Return the settings of `kgel map`. A source among its `options` replaces the project's."""
    document = _tables_and_overrides(location, "mapping")
    given = {name: value for name, value in options.items() if value is not None}
    if given.keys() - {"contact"}:
        given = dict.fromkeys((*LIVE_MAPPING_SOURCES, *MAPPING_FILES)) | given
    paths = {name: Path(given[name]).absolute() for name in MAPPING_FILES if given.get(name)}
    document["mapping"] = merged(document.get("mapping", {}), given | paths)
    return validate(Lookup, document, location.locate).mapping


def freeze(project: Project) -> dict[str, Any]:
    """Return all of a project's settings as JSON's types, for a run's record."""
    return dict(adapter(Project).dump_python(project, mode="json"))


def thaw(frozen: dict[str, Any]) -> Project:
    """Return the project that `freeze` recorded.

    A model's keys that its kind does not take are dropped: workspace format 1 recorded the
    settings of `kgel` for `prior` too.
    """
    models = {}
    for name, table in frozen.get("models", {}).items():
        keys = keys_of(table["kind"])
        models[name] = {key: value for key, value in table.items() if key in keys}
    return validate(Project, frozen | {"models": models}, None, "the run's settings: ")


def _alerts_table(location: Location) -> Any:
    table = location.document.get("alerts", {})
    return table | {"folder": str(location.file.parent)} if isinstance(table, dict) else table


def _tables_and_overrides(location: Location, *names: str) -> dict[str, Any]:
    """Return what `--set` gives, over these tables of the project if one is named."""
    overridden = with_overrides({}, location.overrides)
    if not location.project:
        return overridden
    return {key: value for key, value in location.document.items() if key in {*overridden, *names}}
