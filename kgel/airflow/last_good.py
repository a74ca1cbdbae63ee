"""What was known of a project when its file last loaded.

With it, a mistake in the file leaves the DAGs in place, and their next run fails, names the
mistake and sends an alert. It is kept in the user's cache folder, since a file that cannot be
read does not say where its workspace is.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kgel.config.location import Location, cache_folder
from warehouse.store.artifacts import ID_LENGTH
from warehouse.store.files import digest, replacing


@dataclass(frozen=True)
class LastGood:
    """Enough of a project to keep its schedule, and to report a failure."""

    name: str
    workspace: str
    alerts: dict[str, Any]
    dag_specs: list[dict[str, Any]]


def save(location: Location, known: LastGood) -> None:
    """Store what is known, if there is room. Only this user may read it: alerts are secret."""
    file = _file(location)
    text = json.dumps(asdict(known))
    with suppress(OSError):
        if not file.exists() or file.read_text() != text:
            with replacing(file) as draft:
                draft.touch(0o600)
                draft.write_text(text)


def load(location: Location) -> LastGood | None:
    """Return what `save` last stored for this project, workspace and overrides."""
    try:
        return LastGood(**json.loads(_file(location).read_text()))
    except OSError, ValueError, TypeError:
        return None


def _file(location: Location) -> Path:
    key = digest([str(location.file), str(location.workspace), location.overrides])
    return cache_folder() / f"project-{key[:ID_LENGTH]}.json"
