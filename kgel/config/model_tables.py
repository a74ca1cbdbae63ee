"""Fill in each model's table of kgel.toml: its kind, the shared settings, recipes and sweeps."""

import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kg.config import RECIPES
from kgel.config.location import merged, nested, split_key
from kgel.config.settings.models import keys_of
from kgel.errors import ProjectError
from modelling.linkers.registry import LINKERS

Table = dict[str, Any]
MAX_SWEPT_MODELS = 500
"""Each model is three tasks, and a larger sweep is more likely a slip than a plan."""
INHERITED_TABLES = ("transe", "entity_vectors")
"""The project's tables that a model may change for itself alone."""


def model_tables(document: Table, file: Path) -> dict[str, Table]:
    """Return, by name, the whole table of each model that the project's `document` asks for."""
    shared = document.get("linker", {})
    models = document.get("models", {})
    if not isinstance(shared, dict) or not isinstance(models, dict):
        raise ProjectError(f"{file}: `linker` and `models` must be tables")
    shared = merged({name: document.get(name, {}) for name in INHERITED_TABLES}, shared)

    tables: dict[str, Table] = {}
    for name, table in models.items():
        place = f"{file}: models.{name}"
        table = _with_kind(name, table, shared, place)
        sweep = merged(shared, table).get("sweep", {})
        for swept_name, swept in _sweep(name, table, sweep, place):
            if swept_name != name and swept_name in {*models, *tables}:
                raise ProjectError(f"{file}: two models are named {swept_name}")
            # The kind decides which shared settings apply, and a sweep may change the kind.
            tables[swept_name] = _with_shared(swept, shared)
    return tables


def with_recipe(transe: Any) -> Any:
    """Return a `[transe]` table with its recipe's settings, where it gives none of its own."""
    recipe = str(transe.get("recipe")) if isinstance(transe, dict) else ""
    return merged(RECIPES.get(recipe, {}), transe)


def _with_kind(name: str, table: Any, shared: Table, place: str) -> Table:
    """Return a model's table with a `kind`: its own, or else its name, or else the shared one."""
    if not isinstance(table, dict):
        raise ProjectError(f"{place} must be a table")
    table = {"kind": name if name in LINKERS else shared.get("kind")} | table
    if str(table["kind"]) not in LINKERS:
        raise ProjectError(f"{place} needs a `kind`: one of {', '.join(LINKERS)}")
    return table


def _with_shared(table: Table, shared: Table) -> Table:
    """Return a model's table over the shared settings, less those that only other kinds take."""
    if str(table["kind"]) not in LINKERS:  # A sweep gave it, and validation will report it.
        return table
    # A key that no kind takes stays, so that it is reported.
    of_others = set().union(*map(keys_of, LINKERS)) - keys_of(table["kind"])
    whole = merged({key: value for key, value in shared.items() if key not in of_others}, table)
    whole.pop("sweep", None)
    if "transe" in whole:
        whole["transe"] = with_recipe(whole["transe"])
    return whole


def _sweep(name: str, table: Table, sweep: Any, place: str) -> Iterator[tuple[str, Table]]:
    """Yield a named model for each combination of the values in `sweep`; or, with none, itself."""
    axes = dict(_leaves(sweep, []))
    if not all(key and isinstance(values, list) and values for key, values in axes.items()):
        raise ProjectError(f"{place}.sweep must give a list of values for each setting")
    if math.prod(map(len, axes.values())) > MAX_SWEPT_MODELS:
        raise ProjectError(f"{place}.sweep makes more than {MAX_SWEPT_MODELS} models")

    for values in itertools.product(*axes.values()):
        swept_name = name
        model = dict(table)
        for key, value in zip(axes, values, strict=True):
            spelt = re.sub(r"[^a-z0-9.-]+", "-", str(value).lower()).strip("-")
            swept_name += f"_{key[-1]}-{spelt}"
            model = merged(model, nested(list(key), value))
        model["swept"] = dict(zip(map(".".join, axes), values, strict=True))
        yield swept_name, model


def _leaves(value: Any, key: list[str]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each value within nested tables, with the whole key that leads to it."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, key + split_key(name))
    else:
        yield tuple(key), value
