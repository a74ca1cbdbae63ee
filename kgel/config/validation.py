"""Validate settings, and say what is wrong with them in the terms of kgel.toml."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import ValidationError

from kgel.config.settings import Corpus, Project
from kgel.config.settings.components import adapter
from kgel.config.settings.models import keys_of
from kgel.errors import ProjectError
from modelling.linkers.registry import LINKERS

MIN_LIKENESS = 0.6
"""How like an unknown key another must be to be suggested. It is difflib's default."""
MIN_LIKENESS_IF_MISPLACED = 0.8
"""For a key that some other table has, which is more likely misplaced than misspelt."""


def validate[T](
    settings_class: type[T], document: Any, locate: Callable[[str], Path] | None, place: str = ""
) -> T:
    """Return a document as settings, with each path made absolute by `locate`.

    The first mistake raises a `ProjectError` that begins with `place` and the mistake's key.
    """
    try:
        return adapter(cast(type, settings_class)).validate_python(document, context=locate)
    except ValidationError as error:
        mistake = error.errors()[0]
    key = ".".join(str(part) for part in mistake["loc"] if part != "[key]")
    raise ProjectError(f"{place}{key}: {_cause(mistake)}" if key else f"{place}{_cause(mistake)}")


def _cause(mistake: Mapping[str, Any]) -> str:
    message = mistake["msg"].removeprefix("Value error, ")
    match mistake["type"]:
        case "unexpected_keyword_argument":
            return _no_such_setting(str(mistake["loc"][-1]).lower())
        case "tuple_type":
            return f"expected a list in [brackets], not {mistake['input']!r}"
        case "string_pattern_mismatch":
            return "a name may hold only letters, digits, and `-`, `_` or `.` after the first"
        case "value_error" | "missing":
            return message
    return f"{message[0].lower()}{message[1:]}, not {mistake['input']!r}"


def _no_such_setting(key: str) -> str:
    """Return the message for an unknown key. It suggests a like one, and tables that have it."""
    keys_by_table = {
        table.name: {field.name for field in fields(settings_class)}
        for table in fields(Project)
        for settings_class in (table.type, *get_args(table.type))
        if is_dataclass(settings_class)
    }
    known = {field.name for field in (*fields(Project), *fields(Corpus))} | {"sweep"}
    known = known.union(*keys_by_table.values(), *map(keys_of, LINKERS))
    cutoff = MIN_LIKENESS_IF_MISPLACED if key in known else MIN_LIKENESS
    options = difflib.get_close_matches(key, known - {key}, n=1, cutoff=cutoff)
    options += [f"{table}.{key}" for table, keys in keys_by_table.items() if key in keys]
    if key in LINKERS:
        options = [f"models.{key}"]
    suggestion = f"; did you mean {' or '.join(options)}?" if options else ""
    return f"no such setting here{suggestion}"
