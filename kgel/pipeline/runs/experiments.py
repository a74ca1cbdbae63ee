"""Tell an experiment from a run that only has other options."""

from collections.abc import Callable
from dataclasses import replace

from kgel.config.loading import load_project
from kgel.config.location import Location
from kgel.errors import ProjectError
from kgel.pipeline.plan import plan_of
from kgel.pipeline.stage import Plan, Stage


def changes_a_stage(
    location: Location, overrides: tuple[str, ...], select: Callable[[Plan], list[Stage]]
) -> bool:
    """Return whether `overrides` of the project at `location` change a model or its inputs.

    That is so if they change any of the stages that `select` picks for the run. Options such as
    the device, a check's level and the inbox's settings change none.
    """
    if not overrides:
        return False

    def cached_stages(place: Location) -> list[Stage]:
        selected = select(plan_of(load_project(place)))
        return [replace(stage, uses_gpu=False) for stage in selected if stage.is_cached]

    changed = cached_stages(location.refined(Location(overrides=overrides)))
    try:
        return changed != cached_stages(location)
    except ProjectError:  # The run exists only with the overrides.
        return bool(changed)
