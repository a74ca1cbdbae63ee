"""What the annotate stage is to work on. That is known only when it runs."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace

from etl.errors import InputError
from etl.files import visible_files
from kgel.errors import ProjectError
from kgel.settings import Annotate
from kgel.stage import Stage
from warehouse.artifacts import Artifact
from warehouse.events import current
from warehouse.files import digest, file_hash
from warehouse.records import Records
from warehouse.workspace import Workspace


@dataclass(frozen=True)
class Inbox:
    """Unlike a source, it may change during a run."""

    state: str
    """A hash of the rest, for the stage's key."""
    folder: str = field(compare=False)
    files: dict[str, str] = field(compare=False)
    """Each file's SHA-256, oldest first. That of an unreadable one is empty."""
    earlier: str | None = field(compare=False)
    """The folder of the artifact that was last published. Without it, every file is new."""


def with_inbox(
    stage: Stage, settings: Annotate, workspace: Workspace, force: bool
) -> tuple[Stage, dict[str, dict[str, str]]]:
    """The stage in full, and its input."""
    records, folder = Records(workspace), settings.inbox
    if not (folder and folder.is_dir()):
        raise InputError(f"the inbox {folder} is not a folder")
    if not (default := records.default()):
        raise ProjectError("there is no default model to annotate with yet: train one first")
    found = []
    for name, path in visible_files(folder).items():
        with suppress(FileNotFoundError):
            arrived, sha256 = path.stat().st_mtime_ns, ""
            with suppress(PermissionError):
                sha256 = file_hash(path, workspace.hashes)
            found.append((arrived, os.fsencode(name).decode(errors="replace"), sha256))
    files = {name: sha256 for _, name, sha256 in sorted(found)}
    last = current(records.endings()).get(stage.name, {}).get("artifact")
    earlier = Artifact(workspace.artifacts / last) if last else None
    place = str(earlier.path) if earlier and earlier.is_intact(workspace) else None
    inbox = Inbox(digest([list(files.items()), place and last]), str(folder), files, place)
    relink = "always" if force else "stale" if settings.relink else "never"
    more = {
        "inbox": inbox,
        "model": default.model,
        "ner": settings.ner and str(settings.ner),
        "relink": relink,
    }
    return replace(stage, inputs={"package": default.stage}, settings=more), default.as_input
