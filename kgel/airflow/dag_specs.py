"""A project's DAGs and their tasks, as plain data for the factory in `dags`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from operator import attrgetter
from typing import Any

from kgel.airflow import last_good
from kgel.airflow.last_good import LastGood
from kgel.config.loading import load_project
from kgel.config.location import Location
from kgel.config.settings import Project
from kgel.errors import USER_ERRORS, one_line
from kgel.pipeline.dags import DAGS, MAIN_CHAIN, Dag, chain_of
from kgel.pipeline.plan import base_stages, plan_of
from kgel.pipeline.plan.helpers import links_on_gpu
from kgel.pipeline.stage import Plan, Stage

log = logging.getLogger("kgel")
DAG_DOC = """{description}

- A task reuses its last result if its inputs, settings and code are the same.
- Nothing shows in the warehouse until `check` passes and `publish` runs, inbox apart.
- The project is `{file}`, and its warehouse is `{workspace}/warehouse.duckdb`.
"""
"""What Airflow's web UI shows about each DAG."""
TASK_DOCS = {
    "start": "Join the run that triggered this DAG, or freeze the settings for a new one.",
    "parts": "List the dump's files.",
    "execute": "Read one file of the dump.",
    "check": "Check keys, references and offsets, and look for drops. See the view `checks`.",
    "publish": (
        "Show this DAG's artifacts in the views, and start the next DAG. The default model takes "
        "up a new knowledge base, or gives way to a new model, if that scores no worse."
    ),
    "report": "Write the run's page into the workspace's folder `reports`.",
}
"""By action, what it shows about a task that is not a whole stage."""


@dataclass(frozen=True)
class TaskSpec:
    """One task of a DAG."""

    id: str
    action: str
    """The function of `kgel.airflow.tasks` that it calls."""
    doc: str
    hours: float
    """The timeout of one try."""
    after: list[str]
    """The tasks that it waits for."""
    stage: str = ""
    for_each: str | None = None
    """If set, it runs once for each item that the task with this id returns."""
    gpu: bool = False


@dataclass(frozen=True)
class DagSpec:
    """One DAG."""

    name: str
    description: str
    doc: str
    after: str | None
    """The DAG that starts it by publishing. If there is none, its schedule does."""
    schedule: str | None
    is_in_main_chain: bool
    """If so, a schedule that is given to the factory replaces the project's."""
    tasks: list[TaskSpec]
    """Each comes after those that it waits for."""


def dag_specs(location: Location) -> list[dict[str, Any]]:
    """Return each `DagSpec` as JSON; or, while the project's file is wrong, the last good ones."""
    try:
        project = load_project(location)
        plan = plan_of(project)
    except USER_ERRORS as error:
        if not (known := last_good.load(location)):
            raise
        log.error("%s. Each run will fail until this is mended", one_line(error))
        return known.dag_specs
    specs = [asdict(_dag_spec(dag, plan, project, location)) for dag in plan.dags]
    known = LastGood(project.name, str(project.workspace), asdict(project.alerts), specs)
    last_good.save(location, known)
    return specs


def _dag_spec(dag: Dag, plan: Plan, project: Project, location: Location) -> DagSpec:
    declared = DAGS[dag]
    chain = [other for other in plan.dags if other in chain_of(dag)]
    previous = {later: earlier for earlier, later in pairwise(chain)}
    tasks = list(_tasks(plan.of_dag(dag), project))
    if declared.writes_report and dag == chain[-1]:
        tasks.append(_bookkeeping_task("report", ["publish"], project))
    return DagSpec(
        name=dag,
        description=declared.description,
        doc=DAG_DOC.format(
            description=declared.description, file=location.file, workspace=project.workspace
        ),
        after=previous.get(dag),
        schedule=attrgetter(declared.schedule_setting)(project) or None,
        is_in_main_chain=declared.chain == MAIN_CHAIN,
        tasks=tasks,
    )


def _tasks(stages: Sequence[Stage], project: Project) -> Iterator[TaskSpec]:
    """Yield the tasks that run and publish the stages of one DAG."""
    names = {stage.name for stage in stages}
    inputs = {name for stage in stages for name in stage.upstream}
    yield _bookkeeping_task("start", [], project)
    for stage in stages:
        yield from _stage_tasks(stage, [name for name in stage.upstream if name in names], project)
    yield _bookkeeping_task("check", sorted(names - inputs), project)
    publish = _bookkeeping_task("publish", ["check"], project)
    yield replace(publish, gpu=project.device != "cpu" and _promotes_on_gpu(stages, project))


def _promotes_on_gpu(stages: Sequence[Stage], project: Project) -> bool:
    """Return whether publishing these stages may score models for promotion, and on a GPU."""
    has_model = any(stage.kind == "package" for stage in stages)
    has_knowledge_base = {stage.name for stage in stages}.issuperset(base_stages(project))
    return (has_model or has_knowledge_base) and links_on_gpu(project, project.challenger)


def _stage_tasks(stage: Stage, after: list[str], project: Project) -> Iterator[TaskSpec]:
    """Yield a stage's task. If it has parts, a task that lists them and one for each come first."""
    name = stage.name
    hours = getattr(project.timeouts, stage.timeout_class)
    if stage.has_parts:
        listing_id = f"{name}_parts"
        part_id = f"{name}_part"
        listing_hours = project.timeouts.bookkeeping
        yield TaskSpec(listing_id, "parts", TASK_DOCS["parts"], listing_hours, after, name)
        yield TaskSpec(part_id, "execute", TASK_DOCS["execute"], hours, [], name, listing_id)
        after = [part_id]
    gpu = stage.uses_gpu and project.device != "cpu"
    yield TaskSpec(name, "execute", stage.doc, hours, after, name, gpu=gpu)


def _bookkeeping_task(action: str, after: list[str], project: Project) -> TaskSpec:
    return TaskSpec(action, action, TASK_DOCS[action], project.timeouts.bookkeeping, after)
