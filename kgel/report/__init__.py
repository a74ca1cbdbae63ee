"""A run as one HTML page, which needs no other file, script or server."""

import stat
from pathlib import Path

import jinja2

from kgel.errors import ProjectError
from kgel.pipeline.runs.lineage import ends_of, upstream_of
from kgel.progress import lines
from kgel.report import figures
from kgel.report.facts import facts_of
from kgel.report.graph import lineage_graph
from warehouse.runs.events import current
from warehouse.runs.journal import Journal
from warehouse.store.files import replacing
from warehouse.store.permissions import file_mode
from warehouse.store.workspace import Workspace

MARK = '<meta name="generator" content="kgel">'


def last_published(records: Journal) -> str | None:
    """The latest run that the views show, apart from those of the inbox."""
    shown = current(records.endings())
    runs = {entry["run_id"] for stage, entry in shown.items() if stage != "annotate"}
    return max(runs, key=lambda run_id: records.run(run_id).started_at, default=None)


def write_report(workspace: Workspace, run_id: str, out: Path | None = None) -> Path:
    records, file = Journal(workspace), out or workspace.reports / f"{run_id}.html"
    run = records.run(run_id)
    if out and out.exists() and MARK.encode() not in out.read_bytes():
        raise ProjectError(f"{out} exists, and is no report of kgel's: choose another --out")
    if records.is_pruned(run_id):
        if not (written := workspace.reports / f"{run_id}.html").exists():
            raise ProjectError(f"run {run_id} is pruned, so only `metrics_history` has its scores")
        return _write(workspace, file, written.read_text(encoding="utf-8"))

    stages = upstream_of(records, ends_of(records, run_id))
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    with lines("report"), figures.style():
        facts = facts_of(workspace, run_id, stages)
        drawn = {
            "scores": figures.scores(facts["scores"]),
            "curves": figures.curves(facts["curves"], facts["embedding_curves"]),
            "funnel": figures.funnel(facts["funnel"]),
            "lineage": lineage_graph(stages),
        }
    page = template.render(facts, figures=drawn, project=run.settings["name"])
    return _write(workspace, file, page)


def _write(workspace: Workspace, file: Path, page: str) -> Path:
    """Write a page that is no more readable than the workspace, since it quotes the corpora."""
    with replacing(file) as draft:
        draft.touch(file_mode(workspace.root) | stat.S_IWUSR)
        draft.write_text(page, encoding="utf-8", errors="replace")
    return file
