"""Bring a workspace of format 1 to format 2. A step that is killed is simply taken again."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from kgel.secrets import masked, masked_text, masked_urls
from warehouse.errors import WorkspaceError
from warehouse.runs import format_1
from warehouse.runs.journal import Journal
from warehouse.store.files import read_json, write_json, write_text
from warehouse.store.workspace import FORMAT, Workspace

log = logging.getLogger("kgel")


def upgraded(workspace: Workspace) -> Workspace:
    """Upgrade the workspace if it has an older format, and return it."""
    if workspace.format == FORMAT:
        return workspace
    with FileLock(workspace.root / ".upgrade.lock"):
        if workspace.format == FORMAT:
            return workspace  # Another process has done it while we waited.
        from kgel.upgrades.document_store import move_documents_to_the_store
        from warehouse import catalog

        log.info("upgrading %s to workspace format %d", workspace.root, FORMAT)
        move_documents_to_the_store(workspace)
        _describe_stages(workspace)
        _mask_secrets(workspace)
        workspace.mark_upgraded()
        (workspace.runs / "version.json").unlink(missing_ok=True)
        Journal(workspace).note_change()
        catalog.refresh(workspace)
    return workspace


def _describe_stages(workspace: Workspace) -> None:
    """Store with each stage what it is: its kind, dataset, model and seed."""
    _rewrite_records(workspace, "stages/*.json", format_1.upgraded_attempt)
    _rewrite_records(workspace, "endings/*.json", format_1.upgraded_end)


def _mask_secrets(workspace: Workspace) -> None:
    """Mask the passwords and contacts that format 1 kept in its records and quoted in reports."""
    _rewrite_records(workspace, "**/*.json", _without_secrets)
    for file in workspace.reports.glob("*.html"):
        page = file.read_text(encoding="utf-8", errors="replace")
        if masked_text(page) != page:
            write_text(file, masked_text(page))


def _without_secrets(record: Any, file: Path) -> Any:
    clean = masked_urls(record)
    if file.name == "run.json":
        clean["settings"] = masked(record["settings"])
    return clean


def _rewrite_records(
    workspace: Workspace, pattern: str, change: Callable[[Any, Path], Any]
) -> None:
    """Replace each file that matches within a run's folder by `change(its JSON, the file)`."""
    for file in workspace.runs.glob(f"[0-9]*/{pattern}"):
        # A damaged or lost record is named when it is needed, and does not stop the upgrade.
        with suppress(WorkspaceError, FileNotFoundError):
            record = read_json(file)
            changed = change(record, file)
            if changed != record:
                write_json(file, changed)
