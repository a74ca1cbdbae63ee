"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from kgel.config.location import Location

ProjectFile = Annotated[
    Path | None, Option("--project", "-p", help="The project's file [kgel.toml, or $KGEL_PROJECT].")
]
WorkspaceDir = Annotated[
    Path | None, Option("--workspace", help="Overrides the project's own [$KGEL_WORKSPACE].")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting: transe.dim=100.")
]
ModelName = Annotated[
    str | None, Option(help="A model's name, or a path to its folder. Left out, the default.")
]


def locate(
    context: Context,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> Location:
    """Return the location that the environment and the common options so far give.

    The options may stand before the command or after it. So this is called for the first, as the
    app's callback, and again by each command that takes them.
    """
    earlier: Location = context.obj or Location.from_environment()
    context.obj = earlier.refined(Location(project, workspace, tuple(overrides or ())))
    return context.obj
