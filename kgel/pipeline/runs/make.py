"""Build stages in this process with whatever they need, as `make` would."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from etl.errors import InputError
from kgel.config.loading import freeze
from kgel.config.settings import Project
from kgel.errors import one_line
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs import failures, keys, promotion
from kgel.pipeline.runs.builder import key_of, remembered
from kgel.pipeline.runs.parts import split
from kgel.pipeline.runs.run import Run
from kgel.pipeline.stage import Stage
from kgel.secrets import masked
from warehouse.errors import WorkspaceError
from warehouse.runs.events import RunRecord, now
from warehouse.runs.journal import Journal
from warehouse.store.artifacts import Artifact
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")


def build(
    project: Project, target: str | None = None, force: bool = False, is_experiment: bool = False
) -> Run:
    """Build and publish the target and everything before it. `force` applies to the target."""
    plan = plan_of(project)
    stages = plan.needed_for(target)
    try:
        run = Run.prepare(project, "build", stages, is_experiment=is_experiment)
    except (InputError, PermissionError) as error:  # A source is missing or closed to us.
        record = RunRecord("build", masked(freeze(project)), {}, {}, is_experiment)
        with suppress(OSError, WorkspaceError):
            workspace = Workspace.open(project.workspace, project.name)
            failures.fail_at_start(workspace, record, project.alerts, one_line(error))
        raise
    with run.in_this_process():
        for stage in stages:
            run.execute(stage, force and stage in plan.select(target))
        promotion.publish(run, stages)
    return run


@contextmanager
def trial(
    project: Project, target: str | None, force: bool, airflow_ids: Mapping[str, str] = {}
) -> Iterator[Run]:
    """Build the target and its missing inputs. It is recorded and cached, but not published."""
    plan = plan_of(project)
    chosen, stages = (plan.select(target), plan.needed_for(target)) if target else ([], [])
    run = Run.prepare(project, "trial", stages)
    before = [stage for stage in stages if stage not in chosen]
    missing = [s.name for s, why in _reasons(run.workspace, before, run.record.sources) if why]
    log.info("a trial: nothing will be published, and no other DAG will start")
    if missing:
        log.info("building the missing inputs first: %s", ", ".join(missing))
    with run.in_this_process():
        for stage in stages:
            run.execute(stage, force and stage in chosen, airflow_ids=airflow_ids)
        yield run
        run.finish()


def dry_run(project: Project, target: str | None, force: bool) -> list[tuple[Stage, str | None]]:
    """Each stage that `build` would take, with why it would be built, or None if reused."""
    plan, workspace = plan_of(project), Workspace(project.workspace)
    stages = plan.needed_for(target)
    if workspace.exists:
        workspace = Workspace.open(project.workspace, project.name)
    sources = keys.hash_sources(stages, workspace.hashes if workspace.exists else None)
    return _reasons(workspace, stages, sources, plan.select(target) if force else ())


def _reasons(
    workspace: Workspace,
    stages: Sequence[Stage],
    sources: Mapping[str, keys.Files],
    forced: Sequence[Stage] = (),
) -> list[tuple[Stage, str | None]]:
    artifacts: dict[str, str] = {}

    def why(stage: Stage) -> str | None:
        if not stage.is_cached:
            return "for whatever is new"
        if waiting := [name for name in stage.upstream if name not in artifacts]:
            return f"follows {', '.join(waiting)}"
        if stage.has_parts:
            inputs = {
                name: Artifact(workspace.artifacts / artifacts[name]) for name in stage.upstream
            }
            parts, joined = split(stage, inputs)
            return next(filter(None, map(why, [*parts, joined])), None)
        key_parts = keys.key_parts(stage, artifacts, sources, now())
        known = remembered(workspace, key_of(key_parts))
        if known and known[0].is_intact(workspace):
            artifacts[stage.name] = known[0].id
            return None
        return _difference(workspace, stage, key_parts)

    return [(stage, "forced" if stage in forced else why(stage)) for stage in stages]


def _difference(workspace: Workspace, stage: Stage, parts: dict[str, Any]) -> str:
    records = Journal(workspace)
    for run_id in reversed(records.run_ids()):
        for record in reversed(records.attempts(run_id, stage.name)):
            if record.status == "succeeded":
                names = sorted(parts.keys() | record.key_parts.keys())
                changed = [name for name in names if parts.get(name) != record.key_parts.get(name)]
                return (
                    f"changed: {', '.join(changed)}"
                    if changed
                    else "its artifact is damaged or pruned"
                )
    return "never built"
