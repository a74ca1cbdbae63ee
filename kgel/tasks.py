"""What the DAGs' tasks do, in terms that need no Airflow."""

import logging
from dataclasses import dataclass, field

from kgel import make, promotion
from kgel.location import Location
from kgel.plan import plan_of
from kgel.project import load_project
from kgel.run import Run
from kgel.stage import Dag
from warehouse import catalog
from warehouse.workspace import Workspace

log = logging.getLogger("kgel")


@dataclass(frozen=True)
class Call:
    """One try of one task."""

    location: Location
    """With the changes in the `set` Param."""
    dag: Dag
    is_trial: bool
    force: bool = False
    from_run: str | None = None
    airflow_ids: dict[str, str] = field(default_factory=dict)

    def resume(self, run_id: str) -> Run:
        return Run.resume(Workspace.open(self.location.root, self.location.name), run_id)


def start(call: Call, triggered_by: str | None) -> str:
    """The run that this DAG works for: the one that triggered it, or else a new one."""
    if call.is_trial:
        return make.trial(load_project(call.location), None, False).id
    if triggered_by and not call.from_run:
        return call.resume(triggered_by).id
    project = load_project(call.location)
    plan = plan_of(project)
    onward = plan.onward(call.dag)
    run = Run.prepare(project, "dag", [s for s in plan if s.dag in onward], call.from_run)
    run.begin()
    catalog.refresh(run.workspace)
    return run.id


def parts(call: Call, run_id: str, stage: str) -> list[int]:
    """The numbers of a stage's parts. A trial of the stage itself builds them all."""
    run = None if call.is_trial else call.resume(run_id)
    if not run or stage not in run.plan.stages:
        return []
    return list(range(len(run.parts(run.plan.stages[stage])[0])))


def execute(call: Call, run_id: str, stage: str, part: int | None = None) -> None:
    if call.is_trial:
        make.trial(load_project(call.location), stage, call.force, call.airflow_ids)
        return
    run = call.resume(run_id)
    if not (whole := run.plan.stages.get(stage)):
        log.info("%s: not among the stages that run %s began with", stage, run_id)
        return
    try:
        chosen = whole if part is None else run.parts(whole)[0][part]
        run.execute(chosen, call.force, airflow_ids=call.airflow_ids)
    finally:
        catalog.refresh(run.workspace)


def publish(call: Call, run_id: str) -> None:
    if call.is_trial:
        make.trial(load_project(call.location), None, False)
        return
    run = call.resume(run_id)
    promotion.publish(run, run.plan.of_dag(call.dag))
    log.info("published the %s stages of run %s", call.dag, run_id)
