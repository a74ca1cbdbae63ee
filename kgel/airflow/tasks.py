"""What the DAGs' tasks do, in terms that need no Airflow.

Each task is a new process, so it imports only what it needs.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from kgel.airflow import last_good
from kgel.config.loading import freeze, load_alerts, load_project
from kgel.config.location import Location
from kgel.config.settings import Alerts
from kgel.config.validation import validate
from kgel.errors import USER_ERRORS, ProjectError, is_retryable, one_line
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs import failures
from kgel.pipeline.runs.experiments import changes_a_stage
from kgel.pipeline.runs.run import Run
from kgel.pipeline.stage import Dag, Plan, Stage
from kgel.upgrades.format_2 import upgraded
from warehouse.runs.events import RunEnd, RunRecord, first_failure
from warehouse.runs.journal import Journal
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")


@dataclass(frozen=True)
class Call:
    """One try of one task."""

    deployment: Location
    """The project as Airflow was given it, with any `--set` of `kgel up` or `kgel airflow`."""
    dag: Dag
    run_id: str | None = None
    """For `start`, the run that triggered the DAG, if any. For the rest, what `start` gave."""
    stage: str = ""
    part: int | None = None
    is_trial: bool = False
    force: bool = False
    from_run: str | None = None
    overrides: Sequence[str] = ()
    """The Param `set`."""
    publish: bool = False
    """Whether to publish even if `changes` make the run an experiment."""
    airflow_ids: dict[str, str] = field(default_factory=dict)

    @property
    def location(self) -> Location:
        """The project with this DAG run's changes."""
        return self.deployment.refined(Location(overrides=tuple(self.overrides)))

    @property
    def dag_run(self) -> dict[str, str]:
        """The ids of the DAG run, without the task's."""
        return {name: value for name, value in self.airflow_ids.items() if name != "task_id"}

    @property
    def home(self) -> tuple[Workspace, str]:
        """The workspace and the project's name: as last known, if the file now has a mistake."""
        try:
            name = self.deployment.name
            return upgraded(Workspace.claim(self.location.root, name)), name
        except USER_ERRORS:
            if not (known := last_good.recall(self.deployment)):
                raise
        # The last known name may itself be the mistake, so the workspace's own is not held to it.
        root = Path(known.workspace)
        is_there = Workspace(root).exists
        workspace = Workspace.open(root) if is_there else Workspace.claim(root, known.name)
        return upgraded(workspace), known.name

    @property
    def alerts(self) -> Alerts:
        """Where alerts go now; or, if the file does not say so rightly, where they last went."""
        try:
            return load_alerts(self.deployment)
        except USER_ERRORS:
            known = last_good.recall(self.deployment)
            return validate(Alerts, known.alerts, None) if known else Alerts()

    @contextmanager
    def run(self, target: str | None = None) -> Iterator[Run]:
        """The run that the task belongs to. A trial is its own, and first builds the target."""
        if self.is_trial:
            from kgel.pipeline.runs import make

            force = self.force and target == self.stage
            with make.trial(load_project(self.location), target, force, self.airflow_ids) as run:
                yield run
        else:
            live: dict[str, Any] = {}
            with suppress(*USER_ERRORS):  # A run goes on with its frozen settings.
                live = freeze(load_project(self.location))
            yield Run.resume(self.home[0], str(self.run_id), live | {"alerts": asdict(self.alerts)})


@dataclass(frozen=True)
class Done:
    value: Any = None
    read: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)


def start(call: Call) -> Done:
    """The run that this DAG works for: the one that triggered it, or else a new one."""
    if call.is_trial or (call.run_id and not call.from_run):
        with call.run() as run:
            return Done(run.id)
    try:
        run = _prepare(call)
    except Exception as error:
        if not is_retryable(error):
            with suppress(*USER_ERRORS, OSError):  # The first cause is the one to tell.
                _fail_at_start(call, one_line(error))
        raise
    run.begin()
    run.show()
    return Done(run.id)


def _prepare(call: Call) -> Run:
    def stages_of(plan: Plan) -> list[Stage]:
        return [stage for stage in plan if stage.dag in plan.onward(call.dag)]

    project = load_project(call.location)
    plan = plan_of(project)
    if call.dag not in plan.dags:
        raise ProjectError(f"{call.location.file} no longer has the DAG {call.dag}")
    is_experiment = changes_a_stage(call.deployment, tuple(call.overrides), stages_of)
    if call.from_run:
        is_experiment |= Journal(call.home[0]).run(call.from_run).is_experiment
    facts = {"is_experiment": is_experiment and not call.publish, "airflow_ids": call.dag_run}
    return Run.prepare(project, "dag", stages_of(plan), call.from_run, **facts)


def _fail_at_start(call: Call, cause: str) -> None:
    workspace, name = call.home
    record = RunRecord("dag", {"name": name}, {}, {}, airflow_ids=call.dag_run)
    failures.fail_at_start(workspace, record, call.alerts, cause)


def parts(call: Call) -> Done:
    """The numbers of a stage's parts. A trial of the stage itself builds them all."""
    with call.run() as run:
        stage = None if call.is_trial else run.plan.stages.get(call.stage)
        return Done(list(range(len(run.parts(stage)[0]))) if stage else [])


def execute(call: Call) -> Done:
    with call.run(call.stage) as run:
        if not (stage := run.plan.stages.get(call.stage)):
            log.info("%s: not among the stages that run %s began with", call.stage, run.id)
            return Done()
        if not call.is_trial:
            stage = stage if call.part is None else run.parts(stage)[0][call.part]
            is_reused = False
            try:
                is_reused = run.execute(stage, call.force, airflow_ids=call.airflow_ids).reused
            except Exception as error:
                if not is_retryable(error):
                    run.alert("run_failed", stage.name, one_line(error))
                raise
            finally:
                if not is_reused:
                    run.show()
        record = run.records.attempts(run.id, stage.name)[-1]
        read = [str(run.workspace.artifacts / one["artifact"]) for one in record.inputs.values()]
        read += [source["file"] for source in record.sources]
        return Done(None, read, _paths(run, [stage.name]))


def check(call: Call) -> Done:
    from kgel.pipeline.runs import checks

    with call.run(call.dag) as run, run.failing_with_it("check"):
        stages = run.plan.of_dag(call.dag)
        checks.require(run, stages)
        return Done(None, _paths(run, (stage.name for stage in stages)))


def publish(call: Call) -> Done:
    from kgel.pipeline.runs import promotion

    with call.run() as run, run.failing_with_it():
        if call.is_trial:
            return Done()
        stages = run.plan.of_dag(call.dag)
        promotion.publish(run, stages)
        verb = "recorded, as an experiment," if run.record.is_experiment else "published"
        log.info("%s the %s stages of run %s", verb, call.dag, run.id)
        return Done(None, _paths(run, (s.name for s in stages)), [str(run.workspace.database)])


def report(call: Call) -> Done:
    """A trial writes the page of the last run that published, if there is one."""
    from kgel.report import last_published, write_report

    with call.run() as run:
        if not (run_id := last_published(run.records) if call.is_trial else run.id):
            return Done()
        file = write_report(run.workspace, run_id)
        log.info("the report is %s", file)
        return Done(None, [str(run.workspace.database)], [str(file)])


def abandon(call: Call) -> Done:
    """Airflow has given a DAG run up. End its run as failed and say so, if no task has."""
    from warehouse import catalog

    workspace, _ = call.home
    records = Journal(workspace)
    cause = "Airflow marked its DAG run as failed"
    for run in reversed(records.runs()):
        attempts = records.attempts(run.run_id)
        own = [one for one in attempts if call.dag_run.items() <= vars(one).items()]
        if not own and run.airflow_ids != call.dag_run:
            continue
        since = own[-1].started_at if own else run.started_at
        errors = [one.error for one in records.endings(run.run_id) if one.error and one.at > since]
        cause = (
            errors[-1] if errors else failed.failure if (failed := first_failure(own)) else cause
        )
        if not errors:
            records.end(RunEnd(run.run_id, {}, {}, cause))
        event, stage = failures.failure_of(None, own)
        failures.alert(workspace, run, call.alerts, event, stage or call.dag, cause)
        catalog.refresh(workspace)
        return Done()
    _fail_at_start(call, cause)
    return Done()


def _paths(run: Run, stages: Iterable[str]) -> list[str]:
    return [str(run.artifact(stage).path) for stage in stages]


ACTIONS = {f.__name__: f for f in (start, parts, execute, check, publish, report, abandon)}
