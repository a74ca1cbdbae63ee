"""Run records: small JSON files, each written by one process and replaced whole.

runs/RUN/run.json               what the run froze
runs/RUN/stages/STAGE.N.json    an attempt at a stage
runs/RUN/endings/TIME.json      the end of a build or a DAG, and what it published
runs/RUN/checks/DAG.json        what the data checks found
runs/RUN/alerts/EVENT           that an alert has been sent
runs/RUN/pruned.json            that its artifacts are no longer kept
runs/archive/RUN/               an older run of the inbox: see `warehouse.catalog.archive`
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
from warehouse.runs.events import KILLED, CheckResult, Decision, RunEnd, RunRecord, StageRecord
from warehouse.store.files import beside, is_held, read_json, write_json
from warehouse.store.workspace import Workspace

_RUN_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{6}")


class Journal:
    def __init__(self, workspace: Workspace) -> None:
        self.root = workspace.runs
        self.archive = self.root / "archive"

    @property
    def version(self) -> str:
        """Changes whenever a record does."""
        return " ".join(sorted(stamp.name for stamp in self.root.glob("version/*")))

    def folder(self, run_id: str) -> Path:
        """Return the folder of a run's records."""
        archived = self.archive / run_id
        return archived if archived.exists() else self.root / run_id

    def _write(self, path: Path, record: Any) -> None:
        with self._changing():
            write_json(path, [*map(asdict, record)] if isinstance(record, list) else asdict(record))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        # Twice, so that neither a kill nor a reader in between leaves the catalog behind.
        self.note_change()
        yield
        self.note_change()

    def note_change(self) -> None:
        """Change the version. It is the name of an empty file, so a full disk does not matter."""
        folder = self.root / "version"
        folder.mkdir(parents=True, exist_ok=True)
        earlier = list(folder.iterdir())
        (folder / uuid.uuid4().hex).touch()
        for stamp in earlier:
            stamp.unlink(missing_ok=True)

    def lock(self, run_id: str) -> Path:
        """Held for the whole of a run that lives in one process."""
        return self.folder(run_id) / "run.lock"

    def stage_lock(self, run_id: str, stage: str) -> Path:
        """Held during an attempt."""
        return self.folder(run_id) / "stages" / f"{stage}.lock"

    def file_of(self, record: StageRecord) -> Path:
        return self.folder(record.run_id) / "stages" / f"{record.stage}.{record.attempt}.json"

    def start(self, run: RunRecord) -> None:
        self._write(self.root / run.run_id / "run.json", run)

    def end(self, ending: RunEnd) -> None:
        name = ending.at.replace(":", "")
        self._write(self.folder(ending.run_id) / "endings" / f"{name}.json", ending)

    def note_findings(self, run_id: str, dag: str, findings: Sequence[CheckResult]) -> None:
        self._write(self.folder(run_id) / "checks" / f"{dag}.json", list(findings))

    def findings(self, run_id: str) -> list[CheckResult]:
        paths = sorted((self.folder(run_id) / "checks").glob("*.json"))
        return [CheckResult(**row) for path in paths for row in read_json(path)]

    def mark_pruned(self, run_id: str) -> None:
        with self._changing():
            (self.root / run_id / "pruned.json").touch()

    def is_pruned(self, run_id: str) -> bool:
        return (self.root / run_id / "pruned.json").exists()

    def claim_alert(self, run_id: str, event: str) -> bool:
        """Return true to the first who asks for this run and event, and false from then on."""
        marker = self.folder(run_id) / "alerts" / event
        try:
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch(exist_ok=False)
        except FileExistsError:
            return False
        except OSError:  # A disk that is too full for the marker is worth an alert.
            return True
        return True

    def forget(self, run_id: str) -> None:
        """The caller holds the catalog's lock, so that no half of a run is read."""
        with self._changing():
            shutil.rmtree(self.folder(run_id).rename(beside(self.root / run_id)))

    def deciding(self) -> FileLock:
        """Held from reading the default model to deciding on the next."""
        return FileLock(self.root / "decisions.lock")

    def decide(self, decision: Decision) -> None:
        """Numbered, so that no machine's clock can change their order."""
        self._write(self.root / "decisions" / f"{len(self._decisions()):08}.json", decision)

    def decisions(self) -> list[Decision]:
        return list(self._in_force())[::-1]

    def default(self) -> Decision | None:
        return next(self._in_force(), None)

    def _in_force(self) -> Iterator[Decision]:
        """Newest first. A run's decision counts once it has published, so one write does both."""
        for path in reversed(self._decisions()):
            one = Decision(**read_json(path))
            endings = self.endings(one.run_id) if one.run_id else ()
            if not one.run_id or any(e.published and e.at >= one.decided_at for e in endings):
                yield one

    def _decisions(self) -> list[Path]:
        return sorted(self.root.glob("decisions/*.json"))

    @contextmanager
    def attempt(self, run_id: str, stage: str, **facts: Any) -> Iterator[StageRecord]:
        """Record a stage as running, and then as the caller leaves the record."""
        with FileLock(self.stage_lock(run_id, stage)):
            earlier = self.attempts(run_id, stage, probe=False)
            for record in earlier:
                if record.status == "running":
                    record.status, record.error = "failed", KILLED
                    self._write(self.file_of(record), record)
            record = StageRecord(run_id, stage, len(earlier) + 1, **facts)
            self._write(self.file_of(record), record)
            try:
                yield record
            finally:
                self._write(self.file_of(record), record)

    def run_ids(self) -> list[str]:
        """Return the runs that are not archived."""
        return sorted(path.parent.name for path in self.root.glob("[0-9]*/run.json"))

    def has_run(self, run_id: str) -> bool:
        """Return whether there is such a run, archived or not."""
        return bool(_RUN_ID.fullmatch(run_id)) and (self.folder(run_id) / "run.json").exists()

    def run(self, run_id: str) -> RunRecord:
        if not self.has_run(run_id):
            raise WorkspaceError(f"{self.root.parent} has no run {run_id!r}")
        return RunRecord(**read_json(self.folder(run_id) / "run.json"))

    def runs(self) -> list[RunRecord]:
        runs = (self.run(run_id) for run_id in self.run_ids())
        return sorted(runs, key=lambda run: run.started_at)

    def attempts(self, run_id: str, stage: str = "*", probe: bool = True) -> list[StageRecord]:
        """Oldest first. One that says it is running, but whose lock is free, has failed."""
        records = []
        for path in (self.folder(run_id) / "stages").glob(f"{stage}.*.json"):
            record = StageRecord(**read_json(path))
            may_be_dead = probe and record.status == "running"
            if may_be_dead and not is_held(self.stage_lock(run_id, record.stage)):
                record = StageRecord(**read_json(path))  # It may have ended just now.
                if record.status == "running":
                    record.status, record.error = "failed", KILLED
            if stage in ("*", record.stage):
                records.append(record)
        return sorted(records, key=lambda record: (record.started_at, record.attempt))

    def success(self, run_id: str, stage: str) -> StageRecord | None:
        """The last attempt, if it succeeded."""
        last = self.attempts(run_id, stage)[-1:]
        return next((record for record in last if record.status == "succeeded"), None)

    def result(self, run: RunRecord, stage: str) -> dict[str, str] | None:
        """The `run_id` and `artifact` that a run has for a stage, its own or inherited."""
        if (record := self.success(run.run_id, stage)) and record.artifact:
            return {"run_id": run.run_id, "artifact": record.artifact}
        return run.inherited.get(stage)

    def endings(self, run_id: str | None = None) -> list[RunEnd]:
        """Return a run's endings, or those of every run that is not archived, oldest first."""
        if run_id:
            paths = self.folder(run_id).glob("endings/*.json")
        else:
            paths = self.root.glob("[0-9]*/endings/*.json")
        endings = []
        for path in paths:
            with suppress(FileNotFoundError):  # Its run has just been archived or pruned.
                endings.append(RunEnd(**read_json(path)))
        return sorted(endings, key=lambda ending: ending.at)
