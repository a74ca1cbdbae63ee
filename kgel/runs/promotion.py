"""Which model is the default: decided when a run publishes, or by hand."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from kgel import packages
from kgel.errors import ProjectError
from kgel.plan import base_stages
from kgel.runs import checks
from kgel.runs.run import Run
from kgel.stage import Stage
from kgel.stages._tables import knowledge_files
from warehouse import catalog
from warehouse.artifacts import Artifact
from warehouse.events import Decision, current
from warehouse.records import Records
from warehouse.tables import PREDICTIONS
from warehouse.workspace import Workspace

log = logging.getLogger("kgel")


def publish(run: Run, stages: Sequence[Stage]) -> None:
    """End a build or a DAG, if its checks pass.

    The default model follows the knowledge base, and may be replaced.
    """
    with run.records.deciding():
        checks.require(run, stages)
        decision = _decide(run, {stage.name for stage in stages})
        run.finish(stages, decision)
    if decision:
        log.info("the default model is %s: %s", decision.model, decision.reason)


def hold(workspace: Workspace, model: str, run_id: str | None) -> Decision:
    records = Records(workspace)
    with records.deciding():
        found = packages.named(workspace, model, run_id)
        artifact = packages.intact(workspace, found["artifact"]).id
        source = found["run_id"], packages.PREFIX + model, artifact
        decision = Decision(
            "held", "it was chosen by hand", model, found["run_id"], *source, is_held=True
        )
        records.decide(decision)
    catalog.refresh(workspace)
    return decision


def release(workspace: Workspace) -> Decision:
    records = Records(workspace)
    with records.deciding():
        if not (default := records.default()) or not default.is_held:
            raise ProjectError("no model is held")
        reason = "the hold was released, so the next run may replace it"
        records.decide(decision := replace(_again(default, "released", reason), is_held=False))
    catalog.refresh(workspace)
    return decision


def _again(default: Decision, decision: str, reason: str, run_id: str | None = None) -> Decision:
    source = default.stage_run_id, default.stage, default.artifact
    return Decision(
        decision, reason, default.model, default.model_run_id, *source, default.is_held, run_id
    )


def _decide(run: Run, publishing: Collection[str]) -> Decision | None:
    name = run.project.challenger
    own = [
        stage.name for stage in run.plan if stage.name in (f"package_{name}", f"evaluate_{name}")
    ]
    is_challenged = bool(own) and all(stage in publishing for stage in own)
    if not is_challenged and not all(stage in publishing for stage in base_stages(run.project)):
        return None
    default = run.records.default()
    if default and not _artifact(run, default.artifact).is_intact(run.workspace):
        default = None
    fresh = default and _refreshed(run, default, publishing, "refresh_default")
    if not (name and is_challenged):
        reason = "it keeps its weights, and has the new knowledge base"
        return _again(fresh, "refreshed", reason, run.id) if fresh and fresh != default else None

    source = run.id, own[0], run.finished(own[0])["artifact"]
    offer = Decision(
        "promoted", "there was no usable default", name, run.id, *source, run_id=run.id
    )
    decision = replace(_compare(run, offer, fresh) if fresh else offer, challenger=name)
    return _refreshed(run, decision, publishing, "refresh_promoted")


def _compare(run: Run, offer: Decision, default: Decision) -> Decision:
    """Both are scored on this run's validation corpora."""
    datasets, tolerance = run.project.corpora_for("validation"), run.project.promotion.tolerance
    if default.is_held:
        return _again(default, "kept", "it is held by hand", run.id)
    if default.artifact == offer.artifact:
        return _again(default, "kept", "this run made the same model", run.id)
    if not datasets:
        return replace(offer, reason="there is no validation corpus to compare it on")
    stage = Stage(
        "evaluate", "evaluate_default", "linking", "Score the default model.",
        inputs={"package": default.stage, "corpora": [f"candidates_{name}" for name in datasets]},
        settings={"model": default.model, "seed": 0, "datasets": datasets, "averages": {}},
    )  # fmt: skip
    run.execute(stage, given=default.as_input)
    new, old = (_accuracy(run, name, datasets) for name in (f"evaluate_{offer.model}", stage.name))
    scores = f"{offer.model} scores {new:.4f} on validation, against the default's {old:.4f}"
    is_worse = new < old - tolerance - 1e-12
    reason = f"{scores}: {'worse by more than' if is_worse else 'no worse, within'} {tolerance:g}"
    decision = (
        _again(default, "kept", reason, run.id) if is_worse else replace(offer, reason=reason)
    )
    return replace(decision, challenger_score=new, default_score=old)


def _accuracy(run: Run, stage: str, datasets: list[str]) -> float:
    rows = run.artifact(stage).read(PREDICTIONS, "dataset", "correct")
    return float(
        pc.mean(rows.filter(pc.field("dataset").isin(pa.array(datasets)))["correct"]).as_py()
    )


def _refreshed(run: Run, decision: Decision, publishing: Collection[str], name: str) -> Decision:
    """With the knowledge base that the views are about to show."""
    shown, names = current(run.records.endings()), base_stages(run.project)
    base = {s: shown[s] if s in shown and s not in publishing else run.finished(s) for s in names}
    package, new = (
        _artifact(run, decision.artifact),
        [_artifact(run, b["artifact"]) for b in base.values()],
    )
    wanted = {f.name: a.files[f.name] for a in new for f in knowledge_files([a]).values()}
    if all(package.files.get(file) == facts for file, facts in wanted.items()):
        return decision
    stage = Stage(
        "refresh", name, "linking", "Join the default model with the new knowledge base.",
        inputs={"package": decision.stage, "knowledge": names},
    )  # fmt: skip
    run.execute(stage, given=base | decision.as_input)
    return replace(
        decision, stage_run_id=run.id, stage=name, artifact=run.finished(name)["artifact"]
    )


def _artifact(run: Run, name: str) -> Artifact:
    return Artifact(run.workspace.artifacts / name)
