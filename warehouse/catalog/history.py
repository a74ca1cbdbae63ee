"""Turn run records into the rows of the catalog's own tables."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from warehouse.errors import WorkspaceError
from warehouse.runs.events import (
    KILLED,
    RunEnd,
    RunRecord,
    StageRecord,
    Status,
    current,
    first_failure,
    last_attempts,
)
from warehouse.runs.journal import Journal
from warehouse.schema import catalog_tables as ct
from warehouse.schema.declaration import Row, Table
from warehouse.store.artifacts import Artifact
from warehouse.store.files import is_held
from warehouse.store.workspace import Workspace


@dataclass(frozen=True)
class Publication:
    """An artifact that a run published to some views."""

    run_id: str
    stage: str
    artifact: str
    views: list[str]
    is_current: bool
    is_pruned: bool


class History:
    """One reading of the records of some runs; by default, of all that are not archived."""

    def __init__(self, workspace: Workspace, runs: Sequence[RunRecord] | None = None) -> None:
        self.workspace = workspace
        self.rows: dict[Table, list[Row]] = {table: [] for table in ct.RECORDED}
        """A row may have keys that its table has no column for. They are ignored."""
        self.publications: list[Publication] = []
        """Oldest first."""
        self.rejects: dict[str, list[tuple[str, str]]] = defaultdict(list)
        """By key, the `run_id` and `stage` that have its rejects."""
        self.held: list[Path] = []
        """The locks of the processes at work, which could die without writing a record."""
        self._journal = Journal(workspace)
        self._ends: list[RunEnd] = []
        self._pruned_runs: set[str] = set()
        self._has_files: dict[str, bool] = {}
        """By artifact, whether all its files are there."""

        if runs is None:
            runs = self._journal.runs()
        for run in runs:
            self._add_run(run)
        self._add_publications()
        self._add_decisions()

    def _add_run(self, run: RunRecord) -> None:
        journal = self._journal
        is_alive = is_held(journal.lock(run.run_id))  # First, since it may end while we read.
        ends = journal.ends(run.run_id)
        attempts = journal.attempts(run.run_id)
        is_pruned = journal.is_pruned(run.run_id)
        self._ends += ends
        if is_alive and not ends:
            self.held.append(journal.lock(run.run_id))
        if is_pruned:
            self._pruned_runs.add(run.run_id)

        status, error = _outcome(run, attempts, ends, is_alive)
        self.rows[ct.RUNS].append(
            {
                "run_id": run.run_id,
                "kind": run.kind,
                "status": status,
                "started_at": datetime.fromisoformat(run.started_at),
                "finished_at": datetime.fromisoformat(ends[-1].at) if ends else None,
                "error": error,
                "settings": json.dumps(run.settings),
                "is_pruned": is_pruned,
                "is_experiment": run.is_experiment,
            }
        )
        self.rows[ct.CHECKS] += map(vars, journal.check_results(run.run_id))
        for attempt in attempts:
            self._add_attempt(attempt)
        for attempt in last_attempts(attempts):
            if attempt.rows_rejected and attempt.key and not is_pruned:
                self.rejects[attempt.key].append((run.run_id, attempt.stage))
        successes = [attempt for attempt in attempts if attempt.status == "succeeded"]
        for attempt in last_attempts(successes):
            self._add_inputs(attempt)
            self._add_artifact(attempt)

    def _add_attempt(self, attempt: StageRecord) -> None:
        if attempt.status == "running":
            self.held.append(self._journal.stage_lock(attempt.run_id, attempt.stage))
        converted = {
            "stage_kind": attempt.kind,
            "started_at": datetime.fromisoformat(attempt.started_at),
            "notes": json.dumps(attempt.notes),
            "versions": json.dumps(attempt.versions),
        }
        self.rows[ct.STAGE_RUNS].append(vars(attempt) | converted)

    def _add_inputs(self, attempt: StageRecord) -> None:
        """Add the source files and the artifacts that an attempt read."""
        reader = {"run_id": attempt.run_id, "stage": attempt.stage}
        self.rows[ct.SOURCES] += [reader | source for source in attempt.sources]
        for stage, result in attempt.inputs.items():
            origin = {"input_run_id": result["run_id"], "input_stage": stage}
            self.rows[ct.STAGE_INPUTS].append(reader | origin | {"artifact": result["artifact"]})

    def _add_artifact(self, attempt: StageRecord) -> None:
        """Add an attempt's artifact, unless an earlier attempt had it or it is gone."""
        if attempt.artifact is None or attempt.artifact in self._has_files:
            return
        artifact = Artifact(self.workspace.artifacts / attempt.artifact)
        try:
            files = artifact.files
        except FileNotFoundError, WorkspaceError:
            self._has_files[artifact.id] = False
            return
        self._has_files[artifact.id] = all((artifact.path / name).exists() for name in files)
        self.rows[ct.ARTIFACTS].append(
            {
                "artifact": artifact.id,
                "run_id": attempt.run_id,
                "stage": attempt.stage,
                "path": str(artifact.path),
                "files": list(files),
                "bytes": sum(file["bytes"] for file in files.values()),
            }
        )

    def _add_publications(self) -> None:
        """Add what each run published. Of a stage that it published twice, the later counts."""
        ends = sorted(self._ends, key=lambda end: end.at)
        current_runs = {name: stage["run_id"] for name, stage in current(ends).items()}
        last_ends = {(end.run_id, name): end for end in ends for name in end.published}
        for (run_id, name), end in last_ends.items():
            self._add_publication(end, name, is_current=current_runs.get(name) == run_id)

    def _add_publication(self, end: RunEnd, name: str, is_current: bool) -> None:
        stage = end.published[name]
        is_pruned = end.run_id in self._pruned_runs and not is_current
        self.publications.append(
            Publication(end.run_id, name, stage["artifact"], stage["views"], is_current, is_pruned)
        )
        self.rows[ct.PUBLICATIONS].append(
            {
                **stage,
                "run_id": end.run_id,
                "stage": name,
                "stage_kind": stage["kind"],
                "published_at": datetime.fromisoformat(end.at),
                "is_current": is_current,
                "is_readable": not is_pruned and self._has_files.get(stage["artifact"], False),
            }
        )

    def _add_decisions(self) -> None:
        decisions = self._journal.decisions()
        for decision in decisions:
            converted = {
                "decided_at": datetime.fromisoformat(decision.decided_at),
                "is_current": decision is decisions[-1],
            }
            self.rows[ct.PROMOTIONS].append(vars(decision) | converted)


def _outcome(
    run: RunRecord, attempts: list[StageRecord], ends: list[RunEnd], is_alive: bool
) -> tuple[Status, str | None]:
    """Return a run's status and error. Its last end decides, unless a stage has begun since."""
    if ends and all(attempt.started_at < ends[-1].at for attempt in attempts):
        error = ends[-1].error
        return ("failed" if error else "succeeded"), error
    if failed := first_failure(attempts):
        return "failed", failed.failure
    if is_alive or run.kind == "dag":  # A run of Airflow's has no process between its tasks.
        return "running", None
    return "failed", KILLED
