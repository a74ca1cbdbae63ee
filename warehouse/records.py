"""Run records: small JSON files, each written by one process and replaced whole.

runs/RUN/run.json               what the run froze
runs/RUN/stages/STAGE.N.json    an attempt at a stage
runs/RUN/endings/TIME.json      the end of a build or a DAG, and what it published
runs/RUN/checks/DAG.json        what the data checks found
runs/RUN/pruned.json            that its artifacts are no longer kept
runs/decisions/N.json           which model is the default from then on, and why
"""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock

from warehouse.errors import WorkspaceError
from warehouse.events import KILLED, Decision, Ending, Finding, RunRecord, StageRecord, now
from warehouse.files import beside, is_held, read_json, write_json
from warehouse.workspace import Workspace


class Records:
    def __init__(self, workspace: Workspace) -> None:
        self.root = workspace.runs

    @property
    def version(self) -> str:
        """Changes whenever a record does."""
        stamp = self.root / "version.json"
        return str(read_json(stamp)) if stamp.exists() else ""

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
        write_json(self.root / "version.json", uuid.uuid4().hex)

    def lock(self, run_id: str) -> Path:
        """Held for the whole of a run that lives in one process."""
        return self.root / run_id / "run.lock"

    def stage_lock(self, run_id: str, stage: str) -> Path:
        """Held during an attempt."""
        return self.root / run_id / "stages" / f"{stage}.lock"

    def file_of(self, record: StageRecord) -> Path:
        return self.root / record.run_id / "stages" / f"{record.stage}.{record.attempt}.json"

    def start(self, run: RunRecord) -> None:
        self._write(self.root / run.run_id / "run.json", run)

    def end(self, ending: Ending) -> None:
        name = ending.at.replace(":", "")
        self._write(self.root / ending.run_id / "endings" / f"{name}.json", ending)

    def note_findings(self, run_id: str, dag: str, findings: Sequence[Finding]) -> None:
        self._write(self.root / run_id / "checks" / f"{dag}.json", list(findings))

    def findings(self, run_id: str) -> list[Finding]:
        paths = sorted((self.root / run_id / "checks").glob("*.json"))
        return [Finding(**row) for path in paths for row in read_json(path)]

    def mark_pruned(self, run_id: str) -> None:
        with self._changing():
            write_json(self.root / run_id / "pruned.json", now())

    def is_pruned(self, run_id: str) -> bool:
        return (self.root / run_id / "pruned.json").exists()

    def forget(self, run_id: str) -> None:
        """The caller holds the catalog's lock, so that no half of a run is read."""
        with self._changing():
            shutil.rmtree((self.root / run_id).rename(beside(self.root / run_id)))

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
        return sorted(path.parent.name for path in self.root.glob("[!.]*/run.json"))

    def run(self, run_id: str) -> RunRecord:
        if run_id not in self.run_ids():
            raise WorkspaceError(f"{self.root.parent} has no run {run_id!r}")
        return RunRecord(**read_json(self.root / run_id / "run.json"))

    def runs(self) -> list[RunRecord]:
        runs = (RunRecord(**read_json(self.root / one / "run.json")) for one in self.run_ids())
        return sorted(runs, key=lambda run: run.started_at)

    def attempts(self, run_id: str, stage: str = "*", probe: bool = True) -> list[StageRecord]:
        """Oldest first. One that says it is running, but whose lock is free, has failed."""
        records = []
        for path in (self.root / run_id / "stages").glob(f"{stage}.*.json"):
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

    def endings(self, run_id: str = "[!.]*") -> list[Ending]:
        endings = (Ending(**read_json(p)) for p in self.root.glob(f"{run_id}/endings/*.json"))
        return sorted(endings, key=lambda ending: ending.at)
