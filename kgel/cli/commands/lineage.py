"""`kgel lineage`"""

from collections.abc import Iterator, Mapping

from kgel import model_lookup
from kgel.cli.commands.sql import as_shown
from kgel.errors import ProjectError
from kgel.pipeline.runs.lineage import Node, ends_of, inputs_of, upstream_of
from warehouse import catalog
from warehouse.runs.events import StageRecord, current
from warehouse.runs.journal import Journal
from warehouse.store.workspace import Workspace

Tree = tuple[str, list[Node]]
"""A heading, and the stages under it."""


def run_lineage(workspace: Workspace, what: str | None, run_id: str | None) -> None:
    records = Journal(workspace)
    trees = _trees(workspace, what, run_id and records.run(run_id).run_id)
    found = upstream_of(records, (node for _, nodes in trees for node in nodes))
    seen: set[Node] = set()
    for heading, nodes in trees:
        for line in (heading, *_branches(nodes, found, seen, nodes[0][0] if nodes else "", "")):
            print(as_shown(line))


def _trees(workspace: Workspace, what: str | None, run_id: str | None) -> list[Tree]:
    records = Journal(workspace)
    if (what and records.has_run(what)) or (run_id and not what):
        run_id = str(what or run_id)
        return [(f"run {run_id}", ends_of(records, run_id))]
    if not what:
        if not (default := records.default()):
            raise ProjectError("there is no default model yet: name a run or a stage")
        heading = f"{default.model}, the default model, of run {default.model_run_id}"
        return [(heading, [(default.stage_run_id, default.stage)])]

    shown = current(records.endings())
    runs = {stage: entry["run_id"] for stage, entry in shown.items()}
    if run_id:
        runs = {attempt.stage: run_id for attempt in records.attempts(run_id)}
    for stage in (model_lookup.PREFIX + what, what):
        if stage in runs:
            return [(f"{what}, of run {runs[stage]}", [(runs[stage], stage)])]
    if scores := _scores(workspace, what, run_id):
        return scores
    raise ProjectError(
        f"{what!r} is no run, model, stage or metric: a metric is like best/test/accuracy"
    )


def _scores(workspace: Workspace, what: str, run_id: str | None) -> list[Tree]:
    """Those that have every word of `what` as their model, dataset or metric."""
    query = f"""
        SELECT concat_ws('/', model, dataset, metric), run_id, value,
            list(DISTINCT stage ORDER BY stage)
        FROM {"metrics_history" if run_id else "metrics"} JOIN stage_runs USING (run_id, model)
        WHERE list_has_all([model, dataset, metric], ?) AND run_id = coalesce(?, run_id)
            AND starts_with(stage, 'evaluate_')
        GROUP BY ALL ORDER BY ALL
    """
    with catalog.connect(workspace) as db:
        rows = db.execute(query, [what.split("/"), run_id]).fetchall()
    return [
        (f"{name} = {value:.4f}, of run {run}", [(run, stage) for stage in stages])
        for name, run, value, stages in rows
    ]


def _branches(
    nodes: list[Node], found: Mapping[Node, StageRecord], seen: set[Node], run_id: str, margin: str
) -> Iterator[str]:
    """A stage is spelt out the first time that it comes. Its run is named where that changes."""
    new = [node for node in nodes if node in found and node not in seen]
    again = [stage for run, stage in nodes if (run, stage) in seen]
    seen.update(new)
    for node in new:
        record, is_last = found[node], node == new[-1] and not again
        outcome = record.artifact or f"{record.status}: {record.error}".removesuffix(": None")
        origin = "" if record.run_id == run_id else f"  (run {record.run_id})"
        yield f"{margin}{'└' if is_last else '├'}─ {record.stage}  {outcome}{origin}"
        inner = margin + ("   " if is_last else "│  ")
        for source in record.sources:
            corner = "└" if source is record.sources[-1] and not record.inputs else "├"
            yield f"{inner}{corner}─ {source['file']}  sha256:{source['sha256']}"
        yield from _branches(inputs_of(record), found, seen, record.run_id, inner)
    if again:
        yield f"{margin}└─ also {', '.join(again)}"
