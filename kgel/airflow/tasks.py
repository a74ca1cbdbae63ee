"""What the DAGs' tasks do, in terms that need no Airflow.

Each task is a new process, so it imports only what it needs.
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from kgel.airflow.calls import Call
from kgel.config.loading import load_project
from kgel.errors import ProjectError, is_retryable, one_line
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs.experiments import changes_a_stage
from kgel.pipeline.runs.failures import FailureReporter, report_failed_start
from kgel.pipeline.runs.run import Run
from kgel.pipeline.stage import Plan, Stage
from warehouse.runs.events import RunRecord, StageRecord, first_failure
from warehouse.runs.journal import Journal

log = logging.getLogger("kgel")
ABANDONED = "Airflow marked its DAG run as failed"
"""The error of a run that Airflow gave up, if kgel has recorded no better one."""


@dataclass(frozen=True)
class Reply:
    """What a task returns to Airflow."""

    value: Any = None
    """For the tasks that follow it."""
    read: list[str] = field(default_factory=list)
    """The paths that it read, for OpenLineage."""
    written: list[str] = field(default_factory=list)
    """The paths that it wrote."""


def start(call: Call) -> Reply:
    """Return the id of the run that this DAG works for: the one that triggered it, or a new one."""
    if call.is_trial or (call.run_id and not call.from_run):
        with call.run() as run:
            return Reply(run.id)
    try:
        run = _prepare(call)
    except Exception as error:
        if not is_retryable(error):
            report_failed_start(error, lambda: _reporter_of_new_run(call))
        raise
    run.begin()
    run.refresh_catalog()
    return Reply(run.id)


def _prepare(call: Call) -> Run:
    """Return a new run of the DAG and of those that follow it."""

    def stages_of(plan: Plan) -> list[Stage]:
        return [stage for stage in plan if stage.dag in plan.onward(call.dag)]

    project = load_project(call.location)
    plan = plan_of(project)
    if call.dag not in plan.dags:
        raise ProjectError(f"{call.location.file} no longer has the DAG {call.dag}")
    is_experiment = changes_a_stage(call.deployment, tuple(call.overrides), stages_of)
    if call.from_run:
        workspace, _ = call.claim_workspace()
        is_experiment |= Journal(workspace).run(call.from_run).is_experiment
    return Run.prepare(
        project,
        "dag",
        stages_of(plan),
        call.from_run,
        is_experiment=is_experiment and not call.publish,
        airflow_ids=call.dag_run_ids,
    )


def _reporter_of_new_run(call: Call) -> FailureReporter:
    workspace, name = call.claim_workspace()
    record = RunRecord("dag", {"name": name}, airflow_ids=call.dag_run_ids)
    return FailureReporter(workspace, record, call.load_alerts())


def parts(call: Call) -> Reply:
    """Return the indices of a stage's parts. In a trial, the stage's own task builds them."""
    with call.run() as run:
        if call.is_trial or call.stage not in run.plan.stages:
            return Reply([])
        stage_parts, _ = run.parts(run.plan.stages[call.stage])
        return Reply(list(range(len(stage_parts))))


def execute(call: Call) -> Reply:
    """Build or reuse a stage, or one part of it."""
    with call.run(call.stage) as run:
        if not (stage := run.plan.stages.get(call.stage)):
            log.info("%s: not among the stages that run %s began with", call.stage, run.id)
            return Reply()
        if not call.is_trial:  # A trial has built it already.
            if call.part is not None:
                stage_parts, _ = run.parts(stage)
                stage = stage_parts[call.part]
            _execute_and_show(call, run, stage)
        record = run.journal.attempts(run.id, stage.name)[-1]
        artifacts = run.workspace.artifacts
        read = [str(artifacts / result["artifact"]) for result in record.inputs.values()]
        read += [source["file"] for source in record.sources]
        return Reply(read=read, written=_artifact_paths(run, [stage]))


def _execute_and_show(call: Call, run: Run, stage: Stage) -> None:
    """Execute a stage, and bring the catalog up to date unless the stage was only reused."""
    is_reused = False
    try:
        is_reused = run.execute(stage, call.force, airflow_ids=call.airflow_ids).reused
    except Exception as error:
        if not is_retryable(error):
            run.reporter.alert("run_failed", stage.name, one_line(error))
        raise
    finally:
        if not is_reused:
            run.refresh_catalog()


def check(call: Call) -> Reply:
    """Run the data checks on the DAG's stages."""
    from kgel.pipeline.runs import checks

    with call.run(call.dag) as run, run.failing_on_error("check"):
        stages = run.plan.of_dag(call.dag)
        checks.require(run, stages)
        return Reply(read=_artifact_paths(run, stages))


def publish(call: Call) -> Reply:
    """Publish the DAG's stages, and decide on the default model. A trial does neither."""
    from kgel.pipeline.runs import promotion

    with call.run() as run, run.failing_on_error():
        if call.is_trial:
            return Reply()
        stages = run.plan.of_dag(call.dag)
        promotion.publish(run, stages)
        verb = "recorded, as an experiment," if run.record.is_experiment else "published"
        log.info("%s the %s stages of run %s", verb, call.dag, run.id)
        return Reply(read=_artifact_paths(run, stages), written=[str(run.workspace.database)])


def report(call: Call) -> Reply:
    """Write the run's report. A trial writes that of the last run that published, if any has."""
    from kgel.report import last_published, write_report

    with call.run() as run:
        run_id = last_published(run.journal) if call.is_trial else run.id
        if not run_id:
            return Reply()
        file = write_report(run.workspace, run_id)
        log.info("the report is %s", file)
        return Reply(read=[str(run.workspace.database)], written=[str(file)])


def abandon(call: Call) -> Reply:
    """End the run of a DAG run that Airflow has given up, and alert, unless a task has done so."""
    from warehouse import catalog

    workspace, _ = call.claim_workspace()
    journal = Journal(workspace)
    for run in reversed(journal.runs()):
        attempts = [attempt for attempt in journal.attempts(run.run_id) if _is_of(attempt, call)]
        if attempts or run.airflow_ids == call.dag_run_ids:
            _end_abandoned(FailureReporter(workspace, run, call.load_alerts()), attempts, call.dag)
            catalog.refresh(workspace)
            return Reply()
    _reporter_of_new_run(call).fail_at_start(ABANDONED)
    return Reply()


def _is_of(attempt: StageRecord, call: Call) -> bool:
    """Return whether an attempt was made in the call's DAG run."""
    return all(getattr(attempt, name) == value for name, value in call.dag_run_ids.items())


def _end_abandoned(reporter: FailureReporter, attempts: list[StageRecord], dag: str) -> None:
    """End a run with the best cause that is known, given the attempts of the abandoned DAG run."""
    run = reporter.run
    since = attempts[-1].started_at if attempts else run.started_at
    ends = Journal(reporter.workspace).ends(run.run_id)
    errors = [end.error for end in ends if end.error and end.at > since]
    failed = first_failure(attempts)
    if errors:
        cause = errors[-1]
    else:
        cause = failed.failure if failed else ABANDONED
        reporter.end_run(cause)
    reporter.alert("run_failed", failed.stage if failed else dag, cause)


def _artifact_paths(run: Run, stages: Iterable[Stage]) -> list[str]:
    return [str(run.artifact(stage.name).path) for stage in stages]


ACTIONS = {
    action.__name__: action for action in (start, parts, execute, check, publish, report, abandon)
}
"""What the DAG factory may ask for, by name."""
