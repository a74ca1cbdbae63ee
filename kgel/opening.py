"""Open a project's workspace, ready for use."""

from contextlib import suppress

from kgel.config.location import Location
from kgel.upgrades.format_2 import upgraded
from warehouse.store.workspace import Workspace


def open_workspace(location: Location) -> Workspace:
    """Return the existing workspace, upgraded if need be.

    It must belong to the project, unless `--workspace` alone names it.
    """
    is_named_alone = location.workspace and not location.project
    workspace = Workspace.open(location.root, None if is_named_alone else location.name)
    with suppress(OSError):  # Without the right or the room to write, it is read as it is.
        upgraded(workspace)
    if workspace.has_moved:  # Its views hold absolute paths.
        from warehouse import catalog

        with suppress(OSError):
            catalog.refresh(workspace)
    return workspace
