"""What the DAGs' tasks do, in terms that need no Airflow.

Each task is a new process, so it imports only what it needs.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kgel.location import Location
from kgel.plan import plan_of
from kgel.project import load_project
from kgel.runs.run import Run
from kgel.stage import Dag
from warehouse.events import first_failure
from warehouse.records import Records
from warehouse.workspace import Workspace

log = logging.getLogger("kgel")


@dataclass(frozen=True)
class Call:
    """One try of one task."""

    location: Location
    """With the changes in the `set` Param."""
    dag: Dag
    run_id: str | None = None
    """For `start`, the run that triggered the DAG, if any. For the rest, what `start` gave."""
    stage: str = ""
    part: int | None = None
    is_trial: bool = False
    force: bool = False
    from_run: str | None = None
    airflow_ids: dict[str, str] = field(default_factory=dict)

    @property
    def workspace(self) -> Workspace:
        return Workspace.open(self.location.root, self.location.name)

    @contextmanager
    def run(self, target: str | None = None) -> Iterator[Run]:
        """The run that the task belongs to. A trial is its own, and first builds the target."""
        if self.is_trial:
            from kgel.runs import make

            force = self.force and target == self.stage
            with make.trial(load_project(self.location), target, force, self.airflow_ids) as run:
                yield run
        else:
            yield Run.resume(self.workspace, str(self.run_id))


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
    project = load_project(call.location)
    plan = plan_of(project)
    onward = plan.onward(call.dag)
    run = Run.prepare(project, "dag", [s for s in plan if s.dag in onward], call.from_run)
    run.begin()
    run.show()
    return Done(run.id)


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
            finally:
                if not is_reused:
                    run.show()
        record = run.records.attempts(run.id, stage.name)[-1]
        read = [str(run.workspace.artifacts / one["artifact"]) for one in record.inputs.values()]
        read += [source["file"] for source in record.sources]
        return Done(None, read, _paths(run, [stage.name]))


def check(call: Call) -> Done:
    from kgel.runs import checks

    with call.run(call.dag) as run, run.failing_with_it():
        stages = run.plan.of_dag(call.dag)
        checks.require(run, stages)
        return Done(None, _paths(run, (stage.name for stage in stages)))


def publish(call: Call) -> Done:
    from kgel.runs import promotion

    with call.run() as run, run.failing_with_it():
        if call.is_trial:
            return Done()
        stages = run.plan.of_dag(call.dag)
        promotion.publish(run, stages)
        log.info("published the %s stages of run %s", call.dag, run.id)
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
    """Airflow has given a DAG run up, so its run ends as failed, if no task has ended it."""
    records = Records(call.workspace)
    for run_id in reversed(records.run_ids()):
        attempts = records.attempts(run_id)
        if own := [one for one in attempts if call.airflow_ids.items() <= vars(one).items()]:
            if not any(ending.at > own[-1].started_at for ending in records.endings(run_id)):
                cause = first_failure(own) or "Airflow marked its DAG run as failed"
                Run.resume(call.workspace, run_id).fail(cause)
            break
    return Done()


def _paths(run: Run, stages: Iterable[str]) -> list[str]:
    return [str(run.artifact(stage).path) for stage in stages]


ACTIONS = {f.__name__: f for f in (start, parts, execute, check, publish, report, abandon)}
