"""Write a run as one HTML page, which needs no other file, script or server."""

import stat
from pathlib import Path

import jinja2

from kgel.errors import ProjectError
from kgel.pipeline.dags import DAGS
from kgel.pipeline.runs.lineage import final_stages, upstream_of
from kgel.progress import lines
from kgel.report import figures
from kgel.report.excerpts import excerpt
from kgel.report.facts import query_facts
from kgel.report.graph import lineage_graph
from warehouse.runs.events import RunRecord, current
from warehouse.runs.journal import Journal
from warehouse.store.files import replacing
from warehouse.store.permissions import file_mode
from warehouse.store.workspace import Workspace

GENERATOR_TAG = b'<meta name="generator" content="kgel">'
"""Every report holds this, so a file without it is the user's and is never overwritten."""


def last_published(journal: Journal) -> str | None:
    """Return the latest run that the views show, of a DAG that writes reports."""
    dags = {dag for dag, declaration in DAGS.items() if declaration.writes_report}
    stages = current(journal.ends()).values()
    run_ids = {stage["run_id"] for stage in stages if stage["dag"] in dags}
    return max(run_ids, key=lambda run_id: journal.run(run_id).started_at, default=None)


def write_report(workspace: Workspace, run_id: str, out: Path | None = None) -> Path:
    """Write a run's page to `out`, or else into the workspace, and return its path.

    For a pruned run, copy the page that was written earlier.
    """
    journal = Journal(workspace)
    run = journal.run(run_id)
    usual_file = workspace.reports / f"{run_id}.html"
    if out and out.exists() and GENERATOR_TAG not in out.read_bytes():
        raise ProjectError(f"{out} exists, and is no report of kgel's: choose another --out")
    if not journal.is_pruned(run_id):
        page = _render(workspace, run)
    elif usual_file.exists():
        page = usual_file.read_text(encoding="utf-8")
    else:
        raise ProjectError(f"run {run_id} is pruned, so only `metrics_history` has its scores")

    file = out or usual_file
    with replacing(file) as draft:
        # It quotes the corpora, so it must be no more readable than the workspace.
        draft.touch(file_mode(workspace.root) | stat.S_IWUSR)
        draft.write_text(page, encoding="utf-8", errors="replace")
    return file


def _render(workspace: Workspace, run: RunRecord) -> str:
    journal = Journal(workspace)
    stages = upstream_of(journal, final_stages(journal, run.run_id))
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    with lines("report"), figures.style():
        facts = query_facts(workspace, run.run_id, stages)
        images = {
            "plain_text_scores": figures.scores(facts["plain_text_scores"]),
            "accuracies": figures.scores(facts["accuracies"]),
            "curves": figures.curves(facts["curves"], facts["embedding_curves"]),
            "funnel": figures.funnel(facts["funnel"]),
            "lineage": lineage_graph(stages),
        }
    return template.render(facts, figures=images, project=run.settings["name"], excerpt=excerpt)
