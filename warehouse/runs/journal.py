"""Read and write run records: small JSON files, each written by one process and replaced whole.

runs/RUN/run.json               what the run froze
runs/RUN/stages/STAGE.N.json    an attempt at a stage
runs/RUN/endings/TIME.json      the end of a build or a DAG, and what it published
runs/RUN/checks/DAG.json        what the data checks found
runs/RUN/alerts/TOPIC           that an alert has been sent
runs/RUN/pruned.json            that its artifacts are no longer kept
runs/archive/RUN/               an older routine run: see `warehouse.catalog.archive`
runs/decisions/N.json           which model is the default from then on, and why
"""

import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock

from warehouse.errors import WorkspaceError
from warehouse.runs import format_1
from warehouse.runs.events import (
    KILLED,
    CheckResult,
    Decision,
    RunEnd,
    RunRecord,
    StageInfo,
    StageRecord,
    StageResult,
)
from warehouse.store.files import beside, is_held, read_json, write_json
from warehouse.store.workspace import Workspace

_RUN_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{6}")


class Journal:
    """The records of every run of a workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self.root = workspace.runs
        self.archive = self.root / "archive"

    # Changes

    @property
    def version(self) -> str:
        """A text that changes whenever a record does."""
        return " ".join(sorted(stamp.name for stamp in self.root.glob("version/*")))

    def note_change(self) -> None:
        """Change the version. It is the name of an empty file, so a full disk does not matter."""
        folder = self.root / "version"
        folder.mkdir(parents=True, exist_ok=True)
        earlier = list(folder.iterdir())
        (folder / uuid.uuid4().hex).touch()
        for stamp in earlier:
            stamp.unlink(missing_ok=True)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        # Twice, so that neither a kill nor a reader in between leaves the catalog behind.
        self.note_change()
        yield
        self.note_change()

    def _write(self, path: Path, value: Any) -> None:
        with self._changing():
            write_json(path, value)

    # Runs

    def folder(self, run_id: str) -> Path:
        """Return the folder of a run's records."""
        archived = self.archive / run_id
        return archived if archived.exists() else self.root / run_id

    def lock(self, run_id: str) -> Path:
        """Return the lock that is held for the whole of a run that lives in one process."""
        return self.folder(run_id) / "run.lock"

    def start(self, run: RunRecord) -> None:
        """Record that a run has begun."""
        self._write(self.root / run.run_id / "run.json", asdict(run))

    def run_ids(self) -> list[str]:
        """Return the runs that are not archived."""
        return sorted(path.parent.name for path in self.root.glob("[0-9]*/run.json"))

    def has_run(self, run_id: str) -> bool:
        """Return whether there is such a run, archived or not."""
        return bool(_RUN_ID.fullmatch(run_id)) and (self.folder(run_id) / "run.json").exists()

    def run(self, run_id: str) -> RunRecord:
        """Return a run's record, or raise `WorkspaceError` if there is no such run."""
        if not self.has_run(run_id):
            raise WorkspaceError(f"{self.root.parent} has no run {run_id!r}")
        return RunRecord(**read_json(self.folder(run_id) / "run.json"))

    def runs(self) -> list[RunRecord]:
        """Return the record of every run that is not archived, oldest first."""
        return sorted(map(self.run, self.run_ids()), key=lambda run: run.started_at)

    def end(self, end: RunEnd) -> None:
        """Record the end of a build or a DAG. This one write publishes its stages."""
        name = end.at.replace(":", "")
        self._write(self.folder(end.run_id) / "endings" / f"{name}.json", asdict(end))

    def ends(self, run_id: str | None = None) -> list[RunEnd]:
        """Return a run's ends, or those of every run that is not archived, oldest first."""
        if run_id:
            paths = self.folder(run_id).glob("endings/*.json")
        else:
            paths = self.root.glob("[0-9]*/endings/*.json")
        ends = []
        for path in paths:
            with suppress(FileNotFoundError):  # Its run has just been archived or pruned.
                ends.append(RunEnd(**format_1.upgraded_end(read_json(path), path)))
        return sorted(ends, key=lambda end: end.at)

    def mark_pruned(self, run_id: str) -> None:
        """Record that a run's artifacts are no longer kept."""
        with self._changing():
            (self.root / run_id / "pruned.json").touch()

    def is_pruned(self, run_id: str) -> bool:
        """Return whether `mark_pruned` was called for a run."""
        return (self.root / run_id / "pruned.json").exists()

    def forget(self, run_id: str) -> None:
        """Delete a run's records. The catalog's lock must be held, so no half a run is read."""
        with self._changing():
            shutil.rmtree(self.folder(run_id).rename(beside(self.root / run_id)))

    # Stages

    def stage_lock(self, run_id: str, stage: str) -> Path:
        """Return the lock that is held during an attempt at a stage."""
        return self.folder(run_id) / "stages" / f"{stage}.lock"

    def file_of(self, attempt: StageRecord) -> Path:
        """Return the file that an attempt is recorded in."""
        return self.folder(attempt.run_id) / "stages" / f"{attempt.stage}.{attempt.attempt}.json"

    @contextmanager
    def attempt(
        self, run_id: str, stage: str, info: StageInfo, **fields: Any
    ) -> Iterator[StageRecord]:
        """Record a stage as running, and after the block as the caller leaves the record."""
        with FileLock(self.stage_lock(run_id, stage)):
            earlier = self._stored_attempts(run_id, stage)
            for attempt in earlier:
                if attempt.status == "running":
                    attempt.fail(KILLED)
                    self._write(self.file_of(attempt), asdict(attempt))
            record = StageRecord(run_id, stage, len(earlier) + 1, **info, **fields)
            self._write(self.file_of(record), asdict(record))
            try:
                yield record
            finally:
                self._write(self.file_of(record), asdict(record))

    def attempts(self, run_id: str, stage: str | None = None) -> list[StageRecord]:
        """Return a run's attempts at one stage or at all, oldest first.

        One that says it is running, but whose lock is free, is returned as failed.
        """
        attempts = []
        for attempt in self._stored_attempts(run_id, stage):
            if attempt.status == "running" and not is_held(self.stage_lock(run_id, attempt.stage)):
                attempt = _read_attempt(self.file_of(attempt))  # It may have ended just now.
                if attempt.status == "running":
                    attempt.fail(KILLED)
            attempts.append(attempt)
        return attempts

    def _stored_attempts(self, run_id: str, stage: str | None) -> list[StageRecord]:
        paths = (self.folder(run_id) / "stages").glob(f"{stage or '*'}.*.json")
        # A name may hold a dot, so the pattern can match the files of another stage.
        attempts = [read for read in map(_read_attempt, paths) if stage in (None, read.stage)]
        return sorted(attempts, key=lambda attempt: (attempt.started_at, attempt.attempt))

    def success(self, run_id: str, stage: str) -> StageRecord | None:
        """Return the last attempt at a stage, if it succeeded."""
        attempts = self.attempts(run_id, stage)
        return attempts[-1] if attempts and attempts[-1].status == "succeeded" else None

    def result(self, run: RunRecord, stage: str) -> StageResult | None:
        """Return the result that a run has for a stage: its own, or else one that it inherited."""
        attempt = self.success(run.run_id, stage)
        if attempt and attempt.artifact:
            return StageResult(run_id=run.run_id, artifact=attempt.artifact)
        return run.inherited.get(stage)

    # Checks and alerts

    def record_checks(self, run_id: str, dag: str, results: Sequence[CheckResult]) -> None:
        """Record the results of the checks on one DAG's stages."""
        rows = [asdict(result) for result in results]
        self._write(self.folder(run_id) / "checks" / f"{dag}.json", rows)

    def check_results(self, run_id: str) -> list[CheckResult]:
        """Return the results of all of a run's checks."""
        paths = sorted((self.folder(run_id) / "checks").glob("*.json"))
        return [CheckResult(**row) for path in paths for row in read_json(path)]

    def claim_alert(self, run_id: str, topic: str) -> bool:
        """Return true to the first who asks for this run and topic, and false from then on."""
        marker = self.folder(run_id) / "alerts" / topic
        try:
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch(exist_ok=False)
        except FileExistsError:
            return False
        except OSError:  # A disk that is too full for the marker is worth an alert.
            return True
        return True

    # The default model

    def deciding(self) -> FileLock:
        """Return the lock that is held from reading the default model to deciding on the next."""
        return FileLock(self.root / "decisions.lock")

    def decide(self, decision: Decision) -> None:
        """Record a decision. They are numbered, so no machine's clock can change their order."""
        number = len(self._decision_files())
        self._write(self.root / "decisions" / f"{number:08}.json", asdict(decision))

    def decisions(self) -> list[Decision]:
        """Return every decision that took effect, oldest first."""
        return list(self._effective_decisions())[::-1]

    def default(self) -> Decision | None:
        """Return the decision that names the default model, if there is one yet."""
        return next(self._effective_decisions(), None)

    def _effective_decisions(self) -> Iterator[Decision]:
        """Yield them newest first. A run's counts once it has published, so one write does both."""
        for path in reversed(self._decision_files()):
            decision = Decision(**read_json(path))
            if not decision.run_id or self._has_published(decision.run_id, decision.decided_at):
                yield decision

    def _has_published(self, run_id: str, since: str) -> bool:
        return any(end.published and end.at >= since for end in self.ends(run_id))

    def _decision_files(self) -> list[Path]:
        return sorted(self.root.glob("decisions/*.json"))


def _read_attempt(path: Path) -> StageRecord:
    return StageRecord(**format_1.upgraded_attempt(read_json(path), path))
