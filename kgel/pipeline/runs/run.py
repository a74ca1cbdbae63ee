"""A run: frozen settings and sources, the stages that it executes, and what it publishes."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from filelock import FileLock

from etl.io.files import visible_files
from kgel.config.loading import freeze, thaw
from kgel.config.settings import Project
from kgel.errors import ProjectError, is_retryable, one_line
from kgel.pipeline.dags import Dag
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs import failures, keys, machine
from kgel.pipeline.runs.alerts import Event
from kgel.pipeline.runs.builder import Builder
from kgel.pipeline.runs.inheritance import as_input, inherit
from kgel.pipeline.runs.parts import split
from kgel.pipeline.stage import Stage
from kgel.progress import lines
from kgel.secrets import masked, unmasked
from kgel.upgrades.format_2 import upgraded
from warehouse.runs.events import Decision, RunEnd, RunKind, RunRecord, StageRecord
from warehouse.runs.journal import Journal
from warehouse.store.artifacts import Artifact
from warehouse.store.permissions import restrict_to_readers_of
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")


class Run:
    """One pass over some stages, with the settings and sources that it began with."""

    def __init__(self, workspace: Workspace, record: RunRecord, project: Project) -> None:
        self.workspace, self.record, self.records = workspace, record, Journal(workspace)
        self.id, self.project, self.plan = record.run_id, project, plan_of(project)

    @classmethod
    def resume(cls, workspace: Workspace, run_id: str, live_settings: Mapping[str, Any]) -> "Run":
        """Take up a recorded run. Its secrets are not recorded, and come from `live_settings`."""
        record = Journal(workspace).run(run_id)
        settings = unmasked(record.settings, live_settings)
        return cls(workspace, record, thaw(settings | {"alerts": live_settings.get("alerts", {})}))

    @classmethod
    def prepare(
        cls,
        project: Project,
        kind: RunKind,
        stages: Sequence[Stage],
        from_run: str | None = None,
        **facts: Any,
    ) -> "Run":
        """A run of `stages`, not yet recorded. Their other inputs are taken from earlier runs.

        `facts` are further fields of its record.
        """
        workspace = upgraded(Workspace.claim(project.workspace, project.name))
        record = RunRecord(kind, masked(freeze(project)), {}, {}, **facts)
        sources = keys.hash_sources(stages, workspace.hashes)
        files = (file for source in sources for file in visible_files(Path(source)).values())
        restrict_to_readers_of(workspace.root, files)
        needed = {name for stage in stages for name in stage.upstream} - {s.name for s in stages}
        inherited = inherit(Journal(workspace), needed, from_run) if needed else {}
        return cls(workspace, replace(record, sources=sources, inherited=inherited), project)

    def begin(self) -> None:
        self.records.start(self.record)
        log.info("run %s", self.id)

    @contextmanager
    def in_this_process(self) -> Iterator[None]:
        """Begin a run that dies with this process. The block must end with `finish`."""
        lock = self.records.lock(self.id)
        lock.parent.mkdir(parents=True)
        with FileLock(lock):
            self.begin()
            with self.failing_with_it():
                yield

    @contextmanager
    def failing_with_it(self, task: str = "publish") -> Iterator[None]:
        """End the run as failed if the block does. `task` is named if no stage is at fault."""
        try:
            yield
        except BaseException as error:
            # Airflow tries again after a passing fault, and tells us if it gives up.
            is_final = isinstance(error, Exception) and not (
                self.record.kind == "dag" and is_retryable(error)
            )
            with suppress(Exception):  # A full disk must not hide the cause.
                self.fail(one_line(error))
            if is_final:
                event, stage = failures.failure_of(error, self.records.attempts(self.id))
                self.alert(event, stage or task, one_line(error))
            raise

    def fail(self, cause: str) -> None:
        self.records.end(RunEnd(self.id, {}, {}, cause))
        self.show()

    def alert(self, event: Event, stage: str, cause: str) -> None:
        """Tell whoever `[alerts]` names, once."""
        failures.alert(self.workspace, self.record, self.project.alerts, event, stage, cause)

    def show(self) -> None:
        """Bring the catalog up to date. A task that only reuses need not even import DuckDB."""
        from warehouse import catalog

        with lines("the catalog"):
            catalog.refresh(self.workspace)

    def artifact(self, stage: str) -> Artifact:
        return Artifact(self.workspace.artifacts / self.finished(stage)["artifact"])

    def parts(self, stage: Stage) -> tuple[list[Stage], Stage]:
        """A stage's parts, and the stage that joins them."""
        return split(stage, {name: self.artifact(name) for name in stage.upstream})

    def execute(
        self,
        stage: Stage,
        force: bool = False,
        given: Mapping[str, Mapping[str, str]] = {},
        airflow_ids: Mapping[str, str] = {},
    ) -> StageRecord:
        """Build or reuse one stage, from inputs that are `given` or that this run has recorded."""
        info = self.plan.describe(stage)
        if stage.has_parts:
            parts, stage = self.parts(stage)
            for part in (part for part in parts if not self.records.success(self.id, part.name)):
                self.execute(part, force, airflow_ids=airflow_ids)
        facts = {"versions": machine.versions(), **airflow_ids}
        machine.reset_peak_memory()
        started = time.perf_counter()
        with self.records.attempt(self.id, stage.name, info, **facts) as record:
            try:
                found = {name: given.get(name) or self.finished(name) for name in stage.upstream}
                record.inputs = {name: as_input(result) for name, result in found.items()}
                Builder(self.workspace, self.record, stage, record, force).provide()
                record.status = "succeeded"
            except BaseException as error:
                record.status, record.error = "failed", one_line(error)
                raise
            finally:
                record.seconds = round(time.perf_counter() - started, 3)
                record.peak_memory_mb = machine.peak_memory_mb()
        outcome = "reused" if record.reused else f"built in {record.seconds:.1f} s"
        rejected = f"; rows in `rejects`: {record.rows_rejected:,}" if record.rows_rejected else ""
        log.info("%s: %s%s", stage.name, outcome, rejected)
        return record

    def finish(self, publish: Sequence[Stage] = (), decision: Decision | None = None) -> None:
        """End a build, a trial or a DAG, and show these stages in the views, all at once."""
        if decision:
            self.records.decide(decision)
        self.records.end(self.ending(publish))
        self.show()

    def ending(self, publish: Sequence[Stage]) -> RunEnd:
        """Return the record that would publish these stages."""
        published = {
            stage.name: {
                **self.plan.describe(stage),
                "artifact": self.finished(stage.name)["artifact"],
                "views": [table.name for table in stage.views],
            }
            for stage in publish
        }
        # A DAG that has lost all its stages is retired too. The inbox's stands apart from the rest.
        sides = {stage.dag == "annotate" for stage in publish}
        planned: dict[str, list[str]] = {}
        for dag in get_args(Dag):
            names = [stage.name for stage in self.plan.of_dag(dag)]
            if (dag == "annotate") in sides and set(names) <= set(published):
                planned[dag] = names
        return RunEnd(
            self.id,
            published,
            planned,
            is_experiment=self.record.is_experiment,
            began_at=self.record.started_at,
        )

    def finished(self, stage: str) -> dict[str, str]:
        if (result := self.records.result(self.record, stage)) is None:
            raise ProjectError(f"run {self.id} has not finished the stage {stage}")
        return result
