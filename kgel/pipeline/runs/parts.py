"""Split a stage that reads a dump into a stage for each file, and one that joins them."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module

from kgel.pipeline.stage import Stage
from warehouse.store.artifacts import Artifact


def split(stage: Stage, inputs: Mapping[str, Artifact]) -> tuple[list[Stage], Stage]:
    """Return a stage's parts, and the stage that joins them under the original's name."""
    files = import_module(stage.module).parts(**stage.arguments(inputs), **stage.settings)
    stage = replace(stage, has_parts=False)
    parts = [
        replace(stage, name=f"{stage.name}_part{number}", settings={**stage.settings, "part": file})
        for number, file in enumerate(files, 1)
    ]
    names = [part.name for part in parts]
    return parts, replace(stage, kind="join_parts", inputs={"parts": names}, settings={})
