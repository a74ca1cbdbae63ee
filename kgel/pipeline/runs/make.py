"""Build a target in this process, with whatever it needs, as `make` would.

A target is a stage's name, a kind, a DAG or a model: see `Plan.select`.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from etl.errors import InputError
from kgel.config.loading import freeze
from kgel.config.location import Location
from kgel.config.settings import Project
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs import keys, promotion
from kgel.pipeline.runs.dry_runs import DryRun
from kgel.pipeline.runs.experiments import changes_a_stage
from kgel.pipeline.runs.failures import FailureReporter, report_failed_start
from kgel.pipeline.runs.run import Run
from kgel.pipeline.stage import Stage
from kgel.secrets import masked
from warehouse.runs.events import RunRecord
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")


def build(
    project: Project, target: str | None = None, force: bool = False, is_experiment: bool = False
) -> Run:
    """Build and publish the target and everything upstream. `force` applies to the target."""

    def reporter() -> FailureReporter:
        workspace = Workspace.open(project.workspace, project.name)
        record = RunRecord("build", masked(freeze(project)), is_experiment=is_experiment)
        return FailureReporter(workspace, record, project.alerts)

    stages, targets = _select(project, target)
    try:
        run = Run.prepare(project, "build", stages, is_experiment=is_experiment)
    except (InputError, PermissionError) as error:  # A source is missing or closed to us.
        report_failed_start(error, reporter)
        raise
    with run.in_this_process():
        for stage in stages:
            run.execute(stage, force and stage in targets)
        promotion.publish(run, stages)
    return run


@contextmanager
def trial(
    project: Project, target: str | None, force: bool, airflow_ids: Mapping[str, str] = {}
) -> Iterator[Run]:
    """Build the target and its missing inputs, in a run that is recorded but not published.

    With no target it builds nothing. The run ends with the block.
    """
    stages, targets = _select(project, target) if target else ([], [])
    run = Run.prepare(project, "trial", stages)
    dry = DryRun(run.workspace, run.record.sources)
    inputs = [stage for stage in stages if stage not in targets]
    missing = [stage.name for stage in inputs if dry.reason_to_build(stage)]
    log.info("a trial: nothing will be published, and no other DAG will start")
    if missing:
        log.info("building the missing inputs first: %s", ", ".join(missing))
    with run.in_this_process():
        for stage in stages:
            run.execute(stage, force and stage in targets, airflow_ids=airflow_ids)
        yield run
        run.finish()


def dry_run(project: Project, target: str | None, force: bool) -> list[tuple[Stage, str | None]]:
    """Return each stage that `build` would take, with why it would be built, or None if reused."""
    stages, targets = _select(project, target)
    workspace = Workspace(project.workspace)
    if workspace.exists:
        workspace = Workspace.open(project.workspace, project.name)
    sources = keys.hash_sources(stages, workspace.hashes if workspace.exists else None)
    dry = DryRun(workspace, sources)
    return [
        (stage, "forced" if force and stage in targets else dry.reason_to_build(stage))
        for stage in stages
    ]


def would_be_experiment(location: Location, target: str | None) -> bool:
    """Return whether the location's overrides change a stage that the target needs."""
    as_written = replace(location, overrides=())
    return changes_a_stage(as_written, location.overrides, lambda plan: plan.needed_for(target))


def _select(project: Project, target: str | None) -> tuple[list[Stage], list[Stage]]:
    """Return all the stages that a target needs, and those of them that it names."""
    plan = plan_of(project)
    return plan.needed_for(target), plan.select(target)
