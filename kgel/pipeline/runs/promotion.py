"""Which model is the default: decided when a run publishes, or by hand."""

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
    """End a build or a DAG, if its checks pass.

    The default model takes up a new knowledge base, and gives way to the run's own model, each
    only if that scores no worse. An experiment changes neither.
    """
    refusals: list[str] = []
    with run.records.deciding():
        checks.require(run, stages)
        decision = None if run.record.is_experiment else _decide(run, stages, refusals)
        run.finish(stages, decision)
    if decision:
        level = logging.WARNING if refusals else logging.INFO
        log.log(level, "the default model is %s: %s", decision.model, decision.reason)
    if refusals:
        log.warning("%s.", HOW_TO_ACCEPT)
        run.alert("promotion_refused", "publish", "; ".join(refusals))


def hold(workspace: Workspace, model: str | None, run_id: str | None) -> Decision:
    """Make a model the default, with today's knowledge base, and keep runs from replacing it.

    Left out, the model is the one that the run `run_id` offered for promotion.
    """
    records = Journal(workspace)
    with records.deciding():
        name = model or _challenger_of(records, str(run_id))
        found = model_lookup.named(workspace, name, run_id)
        artifact = model_lookup.intact(workspace, found["artifact"]).id
        source = found["run_id"], model_lookup.PREFIX + name, artifact
        chosen = Package("challenger", name, found["run_id"], *source)

        shown = current(records.endings())
        if "entities" not in shown:
            raise ProjectError("only experiments have run: publish one with `kgel build --publish`")
        settings = thaw(records.run(shown["entities"]["run_id"]).settings)
        run = Run.prepare(
            replace(settings, workspace=workspace.root, alerts=Alerts()), "promote", []
        )
        with run.in_this_process():
            decision = _held(Gate(run, shown, _intact_default(run)), chosen)
            run.finish(decision=decision)
    return decision


def release(workspace: Workspace) -> Decision:
    """Let runs replace the default model again."""
    records = Journal(workspace)
    with records.deciding():
        if not (default := records.default()) or not default.is_held:
            raise ProjectError("no model is held")
        reason = "the hold was released, so the next run may replace it"
        decision = Package.of_default(default).decision("released", reason)
        records.decide(decision)
    catalog.refresh(workspace)
    return decision


def _decide(run: Run, stages: Sequence[Stage], refusals: list[str]) -> Decision | None:
    """Return the run's decision, if it has one to make. What it refuses is added to `refusals`."""
    publishing = {stage.name for stage in stages}
    offer = _offer(run, publishing)
    if not offer and not publishing.issuperset(base_stages(run.project)):
        return None
    shown = current([*run.records.endings(), run.ending(stages)])
    if "entities" not in shown:
        raise ProjectError("only experiments have built a knowledge base: run the first DAG")
    default = _intact_default(run)
    gate = Gate(run, shown, default)
    if not default:
        return _first(gate, offer) if offer else None

    last = run.records.default()
    assert last
    incumbent, decision = _refresh(gate, default, refusals)
    if not offer:
        return decision and replace(decision, run_id=run.id, is_held=last.is_held)

    offer = gate.with_new_knowledge(offer, "challenger")
    if reason := _why_not_compared(run, offer, incumbent, last.is_held):
        outcome = incumbent.decision("kept", reason)
    else:
        outcome = _contest(gate, offer, [incumbent, default], refusals)
    if decision and outcome.decision == "kept":
        outcome = replace(outcome, reason=f"{outcome.reason}; {decision.reason}")
    return replace(outcome, challenger=offer.model, run_id=run.id, is_held=last.is_held)


def _offer(run: Run, publishing: Collection[str]) -> Package | None:
    """Return the run's own model, if it is publishing that with its scores."""
    name = run.project.challenger
    own = [stage for stage in (f"package_{name}", f"evaluate_{name}") if stage in run.plan.stages]
    if not name or not own or not all(stage in publishing for stage in own):
        return None
    return Package("challenger", name, run.id, run.id, own[0], run.finished(own[0])["artifact"])


def _intact_default(run: Run) -> Package | None:
    default = run.records.default()
    if default and Artifact(run.workspace.artifacts / default.artifact).is_intact(run.workspace):
        return Package.of_default(default)
    return None


def _first(gate: Gate, offer: Package) -> Decision:
    offer = gate.with_new_knowledge(offer, "challenger")
    return offer.decision(
        "promoted",
        "there was no usable default",
        run_id=gate.run.id,
        challenger=offer.model,
        challenger_score=gate.score(offer),
    )


def _refresh(gate: Gate, default: Package, refusals: list[str]) -> tuple[Package, Decision | None]:
    """Return the default with the new knowledge base if that is no worse, and else as it is."""
    refreshed = gate.with_new_knowledge(default, "refreshed")
    if refreshed.artifact == default.artifact:
        return default, None
    verdict = gate.compare(refreshed, default)
    if verdict.is_worse:
        refusals.append(f"the new knowledge base is refused, since with that {verdict.detail}")
        return default, _scored(default.decision("kept", refusals[-1]), verdict)
    reason = f"it keeps its weights and has the new knowledge base: {verdict.detail}"
    return refreshed, _scored(refreshed.decision("refreshed", reason), verdict)


def _why_not_compared(run: Run, offer: Package, default: Package, is_held: bool) -> str | None:
    if is_held:
        return "it is held by hand"
    if offer.artifact == default.artifact:
        return "this run made the same model"
    began = run.record.started_at
    since = (one for one in run.records.decisions() if one.challenger and one.decided_at > began)
    if any(run.records.run(str(one.run_id)).started_at > began for one in since):
        return "a run that began later than this one has offered its model"
    return None


def _contest(gate: Gate, offer: Package, defaults: list[Package], refusals: list[str]) -> Decision:
    """Promote the offer if it is no worse than any of `defaults`, and else keep the first.

    They are the default after this run's refresh and before it, so two drops never add up.
    """
    verdicts = [gate.compare(offer, default) for default in defaults]
    if failed := next((verdict for verdict in verdicts if verdict.is_worse), None):
        refusals.append(f"the new {offer.model} is refused, since {failed.detail}")
        return _scored(defaults[0].decision("kept", refusals[-1]), failed)
    return _scored(offer.decision("promoted", verdicts[0].detail), verdicts[0])


def _held(gate: Gate, chosen: Package) -> Decision:
    """Give the chosen weights the newest knowledge base, unless the default has refused that."""
    package = gate.with_new_knowledge(chosen, "challenger")
    reason = "it was chosen by hand"
    if gate.default:
        cautious = gate.with_knowledge_of(chosen, gate.default, "fallback")
        if cautious.artifact != package.artifact and gate.compare(package, cautious).is_worse:
            package = cautious
            reason += ", and keeps the default's knowledge base, since the newest scores worse"
    score = gate.score(package)
    old_score = gate.default and gate.score(gate.default)
    if score is not None and old_score is not None:
        reason += f"; it scores {score:.4f}, against {old_score:.4f} until now"
    return package.decision(
        "held", reason, is_held=True, challenger_score=score, default_score=old_score
    )


def _scored(decision: Decision, verdict: Verdict) -> Decision:
    return replace(decision, challenger_score=verdict.new_score, default_score=verdict.old_score)


def _challenger_of(records: Journal, run_id: str) -> str:
    settings = records.run(run_id).settings
    if not (settings.get("models") and (name := thaw(settings).challenger)):
        raise ProjectError(f"run {run_id} has no model")
    return name
