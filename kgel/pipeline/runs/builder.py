"""Give a stage its artifact: the cached one for its key, or a new one."""

import logging
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from etl.errors import InputError
from kgel.pipeline.runs import keys
from kgel.pipeline.stage import Stage
from kgel.progress import progress
from kgel.stages.job import Job
from warehouse.errors import WorkspaceError
from warehouse.runs.events import RunRecord, StageRecord
from warehouse.schema.tables import REJECTS
from warehouse.store.artifacts import Artifact, Draft
from warehouse.store.files import digest, read_json, replacing, write_json
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")
REMEMBERED = ("artifact", "rows_in", "rows_out", "rows_rejected", "device", "notes")
"""What a key's entry keeps of the record that built it."""


def remembered(workspace: Workspace, key: str) -> tuple[Artifact, dict[str, Any]] | None:
    """The artifact that the key last gave, which may be damaged or gone, and the key's entry."""
    try:
        entry = dict(read_json(workspace.keys / f"{key}.json"))
    except (FileNotFoundError, WorkspaceError):
        return None
    return Artifact(workspace.artifacts / entry["artifact"]), entry


def whole(workspace: Workspace, stage: str, name: str) -> Artifact:
    artifact = Artifact(workspace.artifacts / name)
    if not artifact.claim(workspace):
        raise WorkspaceError(
            f"{artifact.path}, the artifact of {stage}, is damaged or gone: "
            "a new run from the start rebuilds it"
        )
    return artifact


def key_of(parts: Mapping[str, Any]) -> str:
    return digest(parts)[:20]


@dataclass(frozen=True)
class Builder:
    workspace: Workspace
    run: RunRecord
    stage: Stage
    record: StageRecord
    """Its `inputs` are filled in. The builder fills in the rest."""
    force: bool

    def provide(self) -> None:
        stage, record = self.stage, self.record
        artifacts = {name: given["artifact"] for name, given in record.inputs.items()}
        if stage.is_cached:
            started_at = self.run.started_at
            record.key_parts = keys.key_parts(stage, artifacts, self.run.sources, started_at)
        else:
            record.key_parts = {"attempt": [record.run_id, record.stage, record.attempt]}
        record.key = key = key_of(record.key_parts)
        record.sources = [
            {"file": str(path / file["name"]), "sha256": file["sha256"], "bytes": file["bytes"]}
            for path in dict.fromkeys(keys.source_paths(stage.settings))
            for file in self.run.sources[str(path)]
        ]

        self.workspace.work.mkdir(exist_ok=True)
        lock = FileLock(self.workspace.work / f"{key}.lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.info("%s: waiting for another run that is building the same artifact", stage.name)
            lock.acquire()
        try:
            known = None if self.force else remembered(self.workspace, key)
            if known and known[0].claim(self.workspace):
                vars(record).update(known[1], reused=True)
            else:
                self._build(key)
        finally:
            if not stage.is_cached:  # Its key is never used again.
                shutil.rmtree(self.workspace.work / key, ignore_errors=True)
                Path(lock.lock_file).unlink(missing_ok=True)
            lock.release()

    def _build(self, key: str) -> None:
        stage, record, work = self.stage, self.record, self.workspace.work / key
        inputs = self._inputs()
        self._check_sources()
        since = keys.period_start(stage, self.run.started_at) or 0.0
        with progress(stage.name) as report:
            job = Job(
                out=Draft(work / "draft"),
                work=work,
                shared=self.workspace.work,
                fresh_since=keys.timestamp(self.run.started_at) if self.force else since,
                wanted_device=self.run.settings["device"],
                report=report,
                workspace=self.workspace,
                run=self.run,
                is_forced=self.force,
            )
            try:
                import_module(stage.module).build(job, **stage.arguments(inputs), **stage.settings)
                job.read_log.check()
                self._check_sources()
                artifact = job.out.publish(self.workspace)
            finally:
                shutil.rmtree(job.out.path, ignore_errors=True)
                record.rows_in = job.read_log.rows.total() or sum(a.rows for a in inputs.values())
                record.device, record.notes = job.device, {**+job.read_log.notes, **job.notes}
                self._save_rejects(key, job.read_log.rejects + job.rejects)
                record.rows_rejected += job.stored_rejects
                record.inputs |= job.inputs

        record.artifact, record.rows_out = artifact.id, artifact.rows
        if stage.is_cached:
            entry = {name: getattr(record, name) for name in REMEMBERED}
            write_json(self.workspace.keys / f"{key}.json", entry)
        shutil.rmtree(work)

    def _inputs(self) -> dict[str, Artifact]:
        given = self.record.inputs
        return {name: whole(self.workspace, name, given[name]["artifact"]) for name in given}

    def _check_sources(self) -> None:
        for path in keys.source_paths(self.stage.settings):
            if keys.hash_source(path, self.workspace.hashes) != self.run.sources[str(path)]:
                raise InputError(f"{path} has changed since the run began: start a new run")

    def _save_rejects(self, key: str, rejects: list[dict[str, Any]]) -> None:
        """Kept beside the key, not in the artifact, so that a failed stage has them too."""
        self.record.rows_rejected = len(rejects)
        if rejects:
            import pyarrow.parquet as pq

            with replacing(self.workspace.rejects(key)) as draft:
                pq.write_table(REJECTS.of(rejects), draft)
