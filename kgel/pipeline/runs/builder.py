"""Give a stage its artifact: the cached one for its key, or a new one."""

import logging
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from etl.errors import InputError
from kgel.pipeline.runs import cache, keys
from kgel.pipeline.runs.memory import LARGE_STAGE_SECONDS, release_memory
from kgel.pipeline.stage import Stage
from kgel.progress import Report, progress
from kgel.stages.job import Job
from warehouse.runs.events import RunRecord, StageRecord, parse_time
from warehouse.schema.tables import REJECTS
from warehouse.store.artifacts import Artifact, Draft
from warehouse.store.files import replacing
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")
SILENT_WAIT_SECONDS = 1
"""How long to wait for a key's lock before saying so. A run that only reuses frees it sooner."""


@dataclass(frozen=True)
class Builder:
    """One attempt at a stage."""

    workspace: Workspace
    run: RunRecord
    stage: Stage
    record: StageRecord
    """Its `inputs` are filled in. The builder fills in the rest."""
    force: bool
    """Whether to build even if the cache has an intact artifact."""

    def provide(self) -> None:
        """Reuse or build the stage's artifact, and put its id into the record."""
        self.record.key_parts = self._key_parts()
        self.record.sources = self._source_files()
        key = cache.key_of(self.record.key_parts)
        self.record.key = key
        with self._locked(key):
            entry = None if self.force else cache.read_entry(self.workspace, key)
            if entry and entry.artifact.claim(self.workspace):
                vars(self.record).update(entry.fields, reused=True)
            else:
                self._build(key)

    def _key_parts(self) -> dict[str, Any]:
        record = self.record
        if not self.stage.is_cached:
            return {"attempt": [record.run_id, record.stage, record.attempt]}
        artifacts = {name: result["artifact"] for name, result in record.inputs.items()}
        return keys.key_parts(self.stage, artifacts, self.run.sources, self.run.started_at)

    def _source_files(self) -> list[dict[str, Any]]:
        """Return the stage's rows of `sources`."""
        return [
            {"file": str(path / file["name"]), "sha256": file["sha256"], "bytes": file["bytes"]}
            for path in dict.fromkeys(keys.source_paths(self.stage.settings))
            for file in self.run.sources[str(path)]
        ]

    @contextmanager
    def _locked(self, key: str) -> Iterator[None]:
        """Hold the key's lock, so that two runs never build one artifact at once."""
        self.workspace.work.mkdir(exist_ok=True)
        lock = FileLock(self.workspace.work / f"{key}.lock")
        try:
            lock.acquire(timeout=SILENT_WAIT_SECONDS)
        except Timeout:
            message = "%s: waiting for another run that is building the same artifact"
            log.info(message, self.stage.name)
            lock.acquire()
        try:
            yield
        finally:
            if not self.stage.is_cached:  # Its key is never used again.
                shutil.rmtree(self.workspace.work / key, ignore_errors=True)
                Path(lock.lock_file).unlink(missing_ok=True)
            lock.release()

    def _build(self, key: str) -> None:
        """Call the stage's module, store what it wrote as an artifact, and cache that."""
        stage = self.stage
        inputs = {
            name: cache.claim_intact(self.workspace, name, result["artifact"])
            for name, result in self.record.inputs.items()
        }
        self._require_unchanged_sources()
        started = time.monotonic()
        with progress(stage.name) as report:
            job = self._job(key, report)
            try:
                import_module(stage.module).build(job, **stage.arguments(inputs), **stage.settings)
                job.read_log.check()
                self._require_unchanged_sources()
                artifact = job.out.publish(self.workspace)
            finally:
                shutil.rmtree(job.out.path, ignore_errors=True)
                self._record_job(key, job, inputs)

        self.record.artifact = artifact.id
        self.record.rows_out = artifact.rows
        if stage.is_cached:
            cache.write_entry(self.workspace, key, self.record)
        shutil.rmtree(job.work)
        if time.monotonic() - started > LARGE_STAGE_SECONDS:
            release_memory()

    def _job(self, key: str, report: Report) -> Job:
        work = self.workspace.work / key
        if self.force:
            fresh_since = parse_time(self.run.started_at).timestamp()
        else:
            fresh_since = keys.period_start(self.stage, self.run.started_at) or 0.0
        return Job(
            out=Draft(work / "draft"),
            work=work,
            shared=self.workspace.work,
            fresh_since=fresh_since,
            wanted_device=self.run.settings["device"] if self.stage.uses_gpu else "cpu",
            report=report,
            workspace=self.workspace,
            run=self.run,
            is_forced=self.force,
        )

    def _record_job(self, key: str, job: Job, inputs: Mapping[str, Artifact]) -> None:
        """Copy what a job counted into the record, whether it succeeded or failed."""
        record = self.record
        rejects = job.read_log.rejects + job.rejects
        counts = {name: count for name, count in job.read_log.notes.items() if count > 0}
        rows_read = job.read_log.rows.total()
        record.rows_in = rows_read or sum(artifact.rows for artifact in inputs.values())
        record.rows_rejected = len(rejects) + job.stored_rejects
        record.device = job.device
        record.notes = counts | job.notes
        record.inputs |= job.inputs
        if rejects:
            self._save_rejects(key, rejects)

    def _save_rejects(self, key: str, rejects: list[dict[str, Any]]) -> None:
        """Store rejects beside the key, not in the artifact, so a failed stage has them too."""
        import pyarrow.parquet as pq

        with replacing(self.workspace.rejects(key)) as draft:
            pq.write_table(REJECTS.of(rejects), draft)

    def _require_unchanged_sources(self) -> None:
        for path in keys.source_paths(self.stage.settings):
            if keys.hash_source(path, self.workspace.hashes) != self.run.sources[str(path)]:
                raise InputError(f"{path} has changed since the run began: start a new run")
