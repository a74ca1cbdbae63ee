"""Decide which model is the default: when a run publishes, or by hand."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

from kgel import model_lookup
from kgel.config.loading import thaw
from kgel.config.settings import Alerts
from kgel.errors import ProjectError
from kgel.pipeline.plan import base_stages
from kgel.pipeline.runs import checks
from kgel.pipeline.runs.gate import Gate, Package, Verdict
from kgel.pipeline.runs.run import Run
from kgel.pipeline.stage import Stage
from warehouse import catalog
from warehouse.runs.events import Decision, current
from warehouse.runs.journal import Journal
from warehouse.store.artifacts import Artifact
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")
HOW_TO_ACCEPT = "To accept that, build once with --set promotion.tolerance=1"


def publish(run: Run, stages: Sequence[Stage]) -> None:
    """End a build or a DAG and publish its stages, if its checks pass.

    The default model takes up a new knowledge base, and gives way to the run's own model, each
    only if that scores no worse. An experiment changes neither.
    """
    refusals: list[str] = []
    with run.journal.deciding():
        checks.require(run, stages)
        decision = None if run.record.is_experiment else _decide(run, stages, refusals)
        run.finish(stages, decision)
    if decision:
        level = logging.WARNING if refusals else logging.INFO
        log.log(level, "the default model is %s: %s", decision.model, decision.reason)
    if refusals:
        log.warning("%s.", HOW_TO_ACCEPT)
        run.reporter.alert("promotion_refused", "publish", "; ".join(refusals))


def hold(workspace: Workspace, model: str | None, run_id: str | None) -> Decision:
    """Make a model the default, with today's knowledge base, and keep runs from replacing it.

    Left out, the model is the one that the run `run_id` offered for promotion.
    """
    journal = Journal(workspace)
    with journal.deciding():
        name = model or _challenger_name(journal, str(run_id))
        stage, result = model_lookup.package_stage(workspace, name, run_id)
        model_lookup.intact(workspace, result["artifact"])
        chosen = Package("challenger", name, result["run_id"], stage, result)

        published = current(journal.ends())
        if "entities" not in published:
            raise ProjectError("only experiments have run: publish one with `kgel build --publish`")
        project = thaw(journal.run(published["entities"]["run_id"]).settings)
        project = replace(project, workspace=workspace.root, alerts=Alerts())
        run = Run.prepare(project, "promote", [])
        with run.in_this_process():
            decision = _decide_to_hold(Gate(run, published, _intact_default(run)), chosen)
            run.finish(decision=decision)
    return decision


def release(workspace: Workspace) -> Decision:
    """Let runs replace the default model again."""
    journal = Journal(workspace)
    with journal.deciding():
        default = journal.default()
        if not default or not default.is_held:
            raise ProjectError("no model is held")
        reason = "the hold was released, so the next run may replace it"
        decision = Package.of_default(default).decision("released", reason)
        journal.decide(decision)
    catalog.refresh(workspace)
    return decision


def _decide(run: Run, stages: Sequence[Stage], refusals: list[str]) -> Decision | None:
    """Return the run's decision, if it has one to make. What it refuses is added to `refusals`."""
    publishing = {stage.name for stage in stages}
    challenger = _challenger(run, publishing)
    if not challenger and not publishing.issuperset(base_stages(run.project)):
        return None
    published = current([*run.journal.ends(), run.end_record(stages)])
    if "entities" not in published:
        raise ProjectError("only experiments have built a knowledge base: run the first DAG")
    default = _intact_default(run)
    gate = Gate(run, published, default)
    if not default:
        return _promote_first(gate, challenger) if challenger else None

    last = run.journal.default()
    assert last
    incumbent, refresh = _refresh(gate, default, refusals)
    if not challenger:
        return refresh and replace(refresh, run_id=run.id, is_held=last.is_held)

    challenger = gate.with_new_knowledge(challenger, "challenger")
    if reason := _why_not_compared(run, challenger, incumbent, last.is_held):
        decision = incumbent.decision("kept", reason)
    else:
        decision = _challenge(gate, challenger, [incumbent, default], refusals)
    if refresh and decision.decision == "kept":
        decision = replace(decision, reason=f"{decision.reason}; {refresh.reason}")
    return replace(decision, challenger=challenger.model, run_id=run.id, is_held=last.is_held)


def _challenger(run: Run, publishing: Collection[str]) -> Package | None:
    """Return the first seed of the run's own model, if it is publishing that with its scores."""
    name = run.project.challenger
    if not name:
        return None
    package = run.plan.find("package", model=name)[0]
    evaluations = run.plan.find("evaluate", model=name, seed=package.seed)
    if any(stage.name not in publishing for stage in (package, *evaluations)):
        return None
    return Package("challenger", name, run.id, package.name, run.result(package.name))


def _challenger_name(journal: Journal, run_id: str) -> str:
    """Return the model that an earlier run offered for promotion."""
    settings = journal.run(run_id).settings
    name = thaw(settings).challenger if settings.get("models") else None
    if not name:
        raise ProjectError(f"run {run_id} has no model")
    return name


def _intact_default(run: Run) -> Package | None:
    default = run.journal.default()
    if default and Artifact(run.workspace.artifacts / default.artifact).is_intact(run.workspace):
        return Package.of_default(default)
    return None


def _promote_first(gate: Gate, challenger: Package) -> Decision:
    """Promote a model that has no default to be compared with."""
    challenger = gate.with_new_knowledge(challenger, "challenger")
    return challenger.decision(
        "promoted",
        "there was no usable default",
        run_id=gate.run.id,
        challenger=challenger.model,
        challenger_score=gate.score(challenger),
    )


def _refresh(gate: Gate, default: Package, refusals: list[str]) -> tuple[Package, Decision | None]:
    """Return the default with the new knowledge base if that is no worse, and else as it is.

    The decision is None if the knowledge base is not new.
    """
    refreshed = gate.with_new_knowledge(default, "refreshed")
    if refreshed.artifact == default.artifact:
        return default, None
    verdict = gate.compare(refreshed, default)
    if verdict.is_worse:
        refusal = f"the new knowledge base is refused, since with that {verdict.detail}"
        refusals.append(refusal)
        return default, _with_scores(default.decision("kept", refusal), verdict)
    reason = f"it keeps its weights and has the new knowledge base: {verdict.detail}"
    return refreshed, _with_scores(refreshed.decision("refreshed", reason), verdict)


def _why_not_compared(run: Run, challenger: Package, default: Package, is_held: bool) -> str | None:
    """Return why the default stays whatever the challenger scores, if it does."""
    if is_held:
        return "it is held by hand"
    if challenger.artifact == default.artifact:
        return "this run made the same model"
    began = run.record.started_at
    for decision in run.journal.decisions():
        is_offer_since = decision.challenger and decision.decided_at > began
        if is_offer_since and run.journal.run(str(decision.run_id)).started_at > began:
            return "a run that began later than this one has offered its model"
    return None


def _challenge(
    gate: Gate, challenger: Package, defaults: list[Package], refusals: list[str]
) -> Decision:
    """Promote the challenger if it is no worse than any of `defaults`, and else keep the first.

    They are the default after this run's refresh and before it, so two drops never add up.
    """
    verdicts = [gate.compare(challenger, default) for default in defaults]
    for verdict in verdicts:
        if verdict.is_worse:
            refusal = f"the new {challenger.model} is refused, since {verdict.detail}"
            refusals.append(refusal)
            return _with_scores(defaults[0].decision("kept", refusal), verdict)
    return _with_scores(challenger.decision("promoted", verdicts[0].detail), verdicts[0])


def _decide_to_hold(gate: Gate, chosen: Package) -> Decision:
    """Hold the chosen model with the newest knowledge base, unless the default's is better."""
    package = gate.with_new_knowledge(chosen, "challenger")
    reason = "it was chosen by hand"
    if gate.default:
        fallback = gate.with_knowledge_of(chosen, gate.default, "fallback")
        if fallback.artifact != package.artifact and gate.compare(package, fallback).is_worse:
            package = fallback
            reason += ", and keeps the default's knowledge base, since the newest scores worse"
    score = gate.score(package)
    old_score = gate.score(gate.default) if gate.default else None
    if score is not None and old_score is not None:
        reason += f"; it scores {score:.4f} in accuracy, against {old_score:.4f} until now"
    return package.decision(
        "held", reason, is_held=True, challenger_score=score, default_score=old_score
    )


def _with_scores(decision: Decision, verdict: Verdict) -> Decision:
    return replace(decision, challenger_score=verdict.new_score, default_score=verdict.old_score)
