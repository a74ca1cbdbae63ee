"""Small steps that the parts of the plan share."""

from dataclasses import fields
from typing import Any

from kgel.config.settings import Project


def narrowed[T](settings: Any, base: type[T]) -> T:
    """Return only the settings that a base class declares, so that no other reaches a key."""
    names = [field.name for field in fields(base)]  # type: ignore[arg-type]
    return base(**{name: getattr(settings, name) for name in names})


def stage_names(kind: str, subjects: list[str]) -> list[str]:
    """Return the name of the stage of one kind for each corpus or source."""
    return [f"{kind}_{subject}" for subject in subjects]


def links_on_gpu(project: Project, model: str | None) -> bool:
    """Return whether linking with one of the project's models, or with None, needs a GPU."""
    if model is None:
        return False
    return project.models[model].linker.predicts_on_gpu or project.mentions.predicts_on_gpu
