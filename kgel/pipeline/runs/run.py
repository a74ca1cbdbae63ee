"""A run: frozen settings and sources, the stages that it executes, and what it publishes."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from etl.io.files import visible_files
from kgel.config.loading import freeze, thaw
from kgel.config.settings import Project
from kgel.errors import CheckError, ProjectError, is_retryable, one_line
from kgel.pipeline.dags import DAGS
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs import keys, machine
from kgel.pipeline.runs.builder import Builder
from kgel.pipeline.runs.failures import FailureReporter
from kgel.pipeline.runs.inheritance import inherit
from kgel.pipeline.runs.parts import split
from kgel.pipeline.stage import Stage
from kgel.progress import lines
from kgel.secrets import masked, unmasked
from kgel.upgrades.format_2 import upgraded
from warehouse.runs.events import (
    Decision,
    PublishedStage,
    RunEnd,
    RunKind,
    RunRecord,
    StageRecord,
    StageResult,
    first_failure,
    result_of,
)
from warehouse.runs.journal import Journal
from warehouse.store.artifacts import Artifact
from warehouse.store.permissions import restrict_to_readers_of
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")


class Run:
    """One pass over some stages, with the settings and sources that it began with.

    `prepare` makes a new one, and `resume` takes one up in another process, as Airflow's tasks do.
    """

    def __init__(self, workspace: Workspace, record: RunRecord, project: Project) -> None:
        self.workspace = workspace
        self.record = record
        self.project = project
        self.id = record.run_id
        self.plan = plan_of(project)
        self.journal = Journal(workspace)
        self.reporter = FailureReporter(workspace, record, project.alerts)

    @classmethod
    def prepare(
        cls,
        project: Project,
        kind: RunKind,
        stages: Sequence[Stage],
        from_run: str | None = None,
        *,
        is_experiment: bool = False,
        airflow_ids: Mapping[str, str] = {},
    ) -> Run:
        """Return a run of `stages` that is not yet recorded.

        Their other inputs are taken from `from_run`, or else from what is published.
        """
        workspace = upgraded(Workspace.claim(project.workspace, project.name))
        # Made first, since the run's time must be from before it reads its sources.
        record = RunRecord(
            kind,
            masked(freeze(project)),
            is_experiment=is_experiment,
            airflow_ids=dict(airflow_ids),
        )
        sources = keys.hash_sources(stages, workspace.hashes)
        files = (file for source in sources for file in visible_files(Path(source)).values())
        restrict_to_readers_of(workspace.root, files)
        upstream = {name for stage in stages for name in stage.upstream}
        needed = upstream - {stage.name for stage in stages}
        inherited = inherit(Journal(workspace), needed, from_run) if needed else {}
        return cls(workspace, replace(record, sources=sources, inherited=inherited), project)

    @classmethod
    def resume(cls, workspace: Workspace, run_id: str, live_settings: Mapping[str, Any]) -> Run:
        """Take up a recorded run. Its secrets are not recorded, and come from `live_settings`."""
        record = Journal(workspace).run(run_id)
        settings = unmasked(record.settings, live_settings)
        return cls(workspace, record, thaw(settings | {"alerts": live_settings.get("alerts", {})}))

    # Beginning and failing

    def begin(self) -> None:
        """Record that the run has begun."""
        self.journal.start(self.record)
        log.info("run %s", self.id)

    @contextmanager
    def in_this_process(self) -> Iterator[None]:
        """Begin a run that dies with this process. The block must end with `finish`."""
        lock = self.journal.lock(self.id)
        lock.parent.mkdir(parents=True)
        with FileLock(lock):
            self.begin()
            with self.failing_on_error():
                yield

    @contextmanager
    def failing_on_error(self, task: str = "publish") -> Iterator[None]:
        """End the run as failed if the block raises. The alert names `task` if no stage failed."""
        try:
            yield
        except BaseException as error:
            with suppress(Exception):  # A full disk must not hide the cause.
                self.reporter.end_run(one_line(error))
                self.refresh_catalog()
            # Airflow tells us if it gives up retrying, and an interrupt is the user's own doing.
            will_be_retried = self.record.kind == "dag" and is_retryable(error)
            if isinstance(error, Exception) and not will_be_retried:
                self._alert_of(error, task)
            raise

    def _alert_of(self, error: Exception, task: str) -> None:
        if isinstance(error, CheckError):
            self.reporter.alert("check_failed", error.stage, one_line(error))
        else:
            failed = first_failure(self.journal.attempts(self.id))
            self.reporter.alert("run_failed", failed.stage if failed else task, one_line(error))

    # Stages

    def execute(
        self,
        stage: Stage,
        force: bool = False,
        inputs: Mapping[str, StageResult] = {},
        airflow_ids: Mapping[str, str] = {},
    ) -> StageRecord:
        """Build or reuse one stage. It reads `inputs`, and this run's results for any others."""
        info = self.plan.describe(stage)
        if stage.has_parts:
            parts, stage = self.parts(stage)
            for part in parts:
                if not self.journal.success(self.id, part.name):
                    self.execute(part, force, airflow_ids=airflow_ids)

        attempt = self.journal.attempt(
            self.id, stage.name, info, versions=machine.versions(), **airflow_ids
        )
        with attempt as record, _measured(record):
            record.inputs = {
                name: result_of(inputs.get(name) or self.result(name)) for name in stage.upstream
            }
            Builder(self.workspace, self.record, stage, record, force).provide()

        outcome = "reused" if record.reused else f"built in {record.seconds:.1f} s"
        rejected = f"; rows in `rejects`: {record.rows_rejected:,}" if record.rows_rejected else ""
        log.info("%s: %s%s", stage.name, outcome, rejected)
        return record

    def parts(self, stage: Stage) -> tuple[list[Stage], Stage]:
        """Return a stage's parts, and the stage that joins them."""
        return split(stage, {name: self.artifact(name) for name in stage.upstream})

    def result(self, stage: str) -> StageResult:
        """Return the result of a stage that the run has finished or inherited."""
        result = self.journal.result(self.record, stage)
        if result is None:
            raise ProjectError(f"run {self.id} has not finished the stage {stage}")
        return result

    def artifact(self, stage: str) -> Artifact:
        """Return the artifact of a stage that the run has finished or inherited."""
        return Artifact(self.workspace.artifacts / self.result(stage)["artifact"])

    # Publishing

    def finish(self, publish: Sequence[Stage] = (), decision: Decision | None = None) -> None:
        """End a build, a trial or a DAG, and show these stages in the views, all at once."""
        if decision:
            self.journal.decide(decision)
        self.journal.end(self.end_record(publish))
        self.refresh_catalog()

    def end_record(self, publish: Sequence[Stage]) -> RunEnd:
        """Return the record that would publish these stages."""
        return RunEnd(
            self.id,
            published={stage.name: self._as_published(stage) for stage in publish},
            planned=self._complete_dags(publish),
            is_experiment=self.record.is_experiment,
            began_at=self.record.started_at,
        )

    def _as_published(self, stage: Stage) -> PublishedStage:
        return {
            **self.plan.describe(stage),
            "artifact": self.result(stage.name)["artifact"],
            "views": [table.name for table in stage.views],
        }

    def _complete_dags(self, publish: Sequence[Stage]) -> dict[str, list[str]]:
        """Return the stages of each DAG that is published whole, in the chains that are published.

        A DAG that has lost all its stages is among them, so that those are retired.
        """
        chains = {DAGS[stage.dag].chain for stage in publish}
        published = {stage.name for stage in publish}
        complete: dict[str, list[str]] = {}
        for dag, declaration in DAGS.items():
            names = [stage.name for stage in self.plan.of_dag(dag)]
            if declaration.chain in chains and published.issuperset(names):
                complete[dag] = names
        return complete

    def refresh_catalog(self) -> None:
        """Bring the catalog up to date. A task that only reuses need not even import DuckDB."""
        from warehouse import catalog

        with lines("the catalog"):
            catalog.refresh(self.workspace)


@contextmanager
def _measured(record: StageRecord) -> Iterator[None]:
    """Put the block's outcome, time and peak memory into an attempt's record."""
    machine.reset_peak_memory()
    started = time.perf_counter()
    try:
        yield
        record.status = "succeeded"
    except BaseException as error:
        record.fail(one_line(error))
        raise
    finally:
        record.seconds = round(time.perf_counter() - started, 3)
        record.peak_memory_mb = machine.peak_memory_mb()
