"""A stage that reads a dump is one stage for each of the dump's files, and one that joins them."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module

from kgel.pipeline.stage import Stage
from warehouse.store.artifacts import Artifact


def split(stage: Stage, inputs: Mapping[str, Artifact]) -> tuple[list[Stage], Stage]:
    """The parts, and the stage that takes the whole one's place."""
    names = import_module(stage.module).parts(**stage.arguments(inputs), **stage.settings)
    whole = replace(stage, has_parts=False)
    parts = [
        replace(whole, name=f"{stage.name}_part{number}", settings={**stage.settings, "part": name})
        for number, name in enumerate(names, 1)
    ]
    joined = {"parts": [part.name for part in parts]}
    return parts, replace(whole, kind="join_parts", inputs=joined, settings={})
