"""`kgel lineage`: print the stages and files behind a run, a model, a stage or a score."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kgel import model_lookup
from kgel.cli.tables import escape_controls
from kgel.errors import ProjectError
from kgel.pipeline.runs.lineage import Node, final_stages, inputs_of, upstream_of
from warehouse import catalog
from warehouse.runs.events import StageRecord, current
from warehouse.runs.journal import Journal
from warehouse.store.workspace import Workspace

Tree = tuple[str, list[Node]]
"""A heading, and the stages right under it."""


def run_lineage(workspace: Workspace, subject: str | None, run_id: str | None) -> None:
    """Print the lineage of `subject` in a run, or else in the views.

    Left out, the subject is that run, or else the default model.
    """
    journal = Journal(workspace)
    if run_id:
        journal.run(run_id)  # It raises if there is no such run.
    trees = _trees(workspace, subject, run_id)
    drawing = _Drawing(upstream_of(journal, [node for _, nodes in trees for node in nodes]))
    for heading, nodes in trees:
        print(escape_controls(heading))
        first_run_id = nodes[0][0] if nodes else ""
        for line in drawing.branches(nodes, first_run_id):
            print(escape_controls(line))


def _trees(workspace: Workspace, subject: str | None, run_id: str | None) -> list[Tree]:
    journal = Journal(workspace)
    subject = subject or run_id
    if not subject:
        return [_default_model(journal)]
    if journal.has_run(subject):
        return [(f"run {subject}", final_stages(journal, subject))]
    if run_id:
        node = _stage_in_run(journal, subject, run_id)
    else:
        node = _stage_in_views(workspace, subject)
    if node:
        return [(f"{subject}, of run {node[0]}", [node])]
    if scores := _scores(workspace, subject, run_id):
        return scores
    raise ProjectError(
        f"{subject!r} is no run, model, stage or metric: a metric is like best/test/accuracy"
    )


def _default_model(journal: Journal) -> Tree:
    if not (default := journal.default()):
        raise ProjectError("there is no default model yet: name a run or a stage")
    heading = f"{default.model}, the default model, of run {default.model_run_id}"
    return heading, [(default.stage_run_id, default.stage)]


def _stage_in_run(journal: Journal, name: str, run_id: str) -> Node | None:
    """Return the run's stage that packaged the model of this name, or else has the name itself."""
    attempts = journal.attempts(run_id)
    for attempt in attempts:
        if attempt.kind == "package" and attempt.model_label == name:
            return run_id, attempt.stage
    return (run_id, name) if any(attempt.stage == name for attempt in attempts) else None


def _stage_in_views(workspace: Workspace, name: str) -> Node | None:
    """Return the same as `_stage_in_run`, among the stages that the views show."""
    packages = model_lookup.package_stages(workspace)
    if name in packages:
        stage, result = packages[name]
        return result["run_id"], stage
    published = current(Journal(workspace).ends())
    return (published[name]["run_id"], name) if name in published else None


def _scores(workspace: Workspace, pattern: str, run_id: str | None) -> list[Tree]:
    """Return the scores that have each part of a pattern as their model, dataset or metric."""
    view = "metrics_history" if run_id else "metrics"
    query = f"""
        SELECT concat_ws('/', model, m.dataset, metric), run_id, value,
            list(DISTINCT stage ORDER BY stage)
        FROM {view} m JOIN stage_runs USING (run_id, model)
        WHERE list_has_all([model, m.dataset, metric], ?) AND run_id = coalesce(?, run_id)
            AND stage_kind = 'evaluate'
        GROUP BY ALL ORDER BY ALL
    """
    with catalog.connect(workspace) as db:
        rows = db.execute(query, [pattern.split("/"), run_id]).fetchall()
    return [
        (f"{name} = {value:.4f}, of run {run}", [(run, stage) for stage in stages])
        for name, run, value, stages in rows
    ]


@dataclass
class _Drawing:
    """Draws trees of stages. A stage is spelt out the first time that it comes, and then named."""

    records: Mapping[Node, StageRecord]
    drawn: set[Node] = field(default_factory=set)

    def branches(self, nodes: list[Node], run_id: str, margin: str = "") -> Iterator[str]:
        """Yield the lines of these stages and all upstream. A run other than `run_id` is named."""
        new = [node for node in nodes if node in self.records and node not in self.drawn]
        repeated = [stage for run, stage in nodes if (run, stage) in self.drawn]
        self.drawn.update(new)
        for node in new:
            is_last = node == new[-1] and not repeated
            yield from self._branch(self.records[node], run_id, margin, is_last)
        if repeated:
            yield f"{margin}└─ also {', '.join(repeated)}"

    def _branch(
        self, record: StageRecord, run_id: str, margin: str, is_last: bool
    ) -> Iterator[str]:
        origin = "" if record.run_id == run_id else f"  (run {record.run_id})"
        yield f"{margin}{_corner(is_last)} {record.stage}  {_outcome(record)}{origin}"
        margin += "   " if is_last else "│  "
        for source in record.sources:
            corner = _corner(source is record.sources[-1] and not record.inputs)
            yield f"{margin}{corner} {source['file']}  sha256:{source['sha256']}"
        yield from self.branches(inputs_of(record), record.run_id, margin)


def _corner(is_last: bool) -> str:
    return "└─" if is_last else "├─"


def _outcome(record: StageRecord) -> str:
    if record.artifact:
        return record.artifact
    return f"{record.status}: {record.error}" if record.error else record.status
