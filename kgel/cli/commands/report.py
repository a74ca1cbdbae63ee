"""`kgel report`: write a run's report."""

from pathlib import Path

from kgel.errors import ProjectError
from kgel.report import last_published, write_report
from warehouse.runs.journal import Journal
from warehouse.store.workspace import Workspace


def run_report(workspace: Workspace, run_id: str | None, out: Path | None) -> None:
    """Write the report of a run, or else of the last that published, and print its path."""
    run_id = run_id or last_published(Journal(workspace))
    if not run_id:
        raise ProjectError("no run has published yet: run `kgel build`, or name a run")
    print(write_report(workspace, run_id, out))
