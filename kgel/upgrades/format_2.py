"""Bring a workspace of format 1 to format 2. A step that is killed is simply taken again."""

import logging

from filelock import FileLock

from kgel.secrets import masked, masked_text, masked_urls
from warehouse.errors import WorkspaceError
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
            return workspace
        from kgel.upgrades.document_store import move_documents_to_the_store
        from warehouse import catalog

        log.info("upgrading %s to workspace format %d", workspace.root, FORMAT)
        move_documents_to_the_store(workspace)
        _mask_secrets(workspace)
        workspace.mark_upgraded()
        (workspace.runs / "version.json").unlink(missing_ok=True)
        Journal(workspace).note_change()
        catalog.refresh(workspace)
    return workspace


def _mask_secrets(workspace: Workspace) -> None:
    """Format 1 kept passwords and contacts in its records, and quoted them in its reports."""
    for file in workspace.runs.glob("[0-9]*/**/*.json"):
        try:
            record = read_json(file)
        except WorkspaceError:  # A damaged record is named when it is needed.
            continue
        clean = masked_urls(record)
        if file.name == "run.json":
            clean["settings"] = masked(record["settings"])
        if clean != record:
            write_json(file, clean)
    for file in workspace.reports.glob("*.html"):
        page = file.read_text(encoding="utf-8", errors="replace")
        if masked_text(page) != page:
            write_text(file, masked_text(page))
