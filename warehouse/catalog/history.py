"""Turn run records into the rows of the catalog's own tables."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from warehouse.errors import WorkspaceError
from warehouse.runs.events import (
    KILLED,
    RunEnd,
    RunRecord,
    StageRecord,
    Status,
    current,
    first_failure,
)
from warehouse.runs.journal import Journal
from warehouse.schema import catalog_tables as ct
from warehouse.schema.declaration import Table
from warehouse.store.artifacts import Artifact
from warehouse.store.files import is_held
from warehouse.store.workspace import Workspace

Row = dict[str, Any]


@dataclass(frozen=True)
class Shown:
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
        self.workspace, self.records = workspace, Journal(workspace)
        self.rows: dict[Table, list[Row]] = {table: [] for table in ct.RECORDED}
        self.shown: list[Shown] = []
        self.rejects: dict[str, list[tuple[str, str]]] = defaultdict(list)
        """By key, the `run_id` and `stage` that have its rejects."""
        self.held: list[Path] = []
        """The locks of the processes at work, which could die without writing a record."""
        self._pruned: set[str] = set()
        self._is_there: dict[str, bool] = {}

        runs = self.records.runs() if runs is None else runs
        endings = [ending for run in runs for ending in self._add_run(run)]
        self._add_publications(sorted(endings, key=lambda ending: ending.at))
        decisions = self.records.decisions()
        self.rows[ct.PROMOTIONS] = [
            vars(one) | {"decided_at": _time(one.decided_at), "is_current": one is decisions[-1]}
            for one in decisions
        ]

    def _add_run(self, run: RunRecord) -> list[RunEnd]:
        records, run_id = self.records, run.run_id
        is_alive = is_held(records.lock(run_id))  # First, since it may end while we read.
        endings, attempts = records.endings(run_id), records.attempts(run_id)
        self.held += [records.lock(run_id)] if is_alive and not endings else []
        self.held += [
            records.stage_lock(run_id, a.stage) for a in attempts if a.status == "running"
        ]
        if is_pruned := records.is_pruned(run_id):
            self._pruned.add(run_id)

        status, error = _outcome(run, attempts, endings, is_alive)
        self.rows[ct.RUNS].append(
            {
                "run_id": run_id,
                "kind": run.kind,
                "status": status,
                "started_at": _time(run.started_at),
                "finished_at": _time(endings[-1].at) if endings else None,
                "error": error,
                "settings": json.dumps(run.settings),
                "is_pruned": is_pruned,
                "is_experiment": run.is_experiment,
            }
        )
        self.rows[ct.CHECKS] += map(vars, records.check_results(run_id))
        self.rows[ct.STAGE_RUNS] += [
            vars(record)
            | {
                "started_at": _time(record.started_at),
                "notes": json.dumps(record.notes),
                "versions": json.dumps(record.versions),
            }
            for record in attempts
        ]
        for record in {record.stage: record for record in attempts}.values():
            if record.rows_rejected and record.key and not is_pruned:
                self.rejects[record.key].append((run_id, record.stage))
        for record in {r.stage: r for r in attempts if r.status == "succeeded"}.values():
            self._add_success(record)
        return endings

    def _add_success(self, record: StageRecord) -> None:
        place = {"run_id": record.run_id, "stage": record.stage}
        self.rows[ct.SOURCES] += [place | source for source in record.sources]
        self.rows[ct.STAGE_INPUTS] += [
            place
            | {"input_run_id": given["run_id"], "input_stage": stage, "artifact": given["artifact"]}
            for stage, given in record.inputs.items()
        ]
        if record.artifact is None or record.artifact in self._is_there:
            return
        artifact = Artifact(self.workspace.artifacts / record.artifact)
        try:
            files = artifact.files
        except (FileNotFoundError, WorkspaceError):
            self._is_there[artifact.id] = False
            return
        self._is_there[artifact.id] = all((artifact.path / name).exists() for name in files)
        size = sum(file["bytes"] for file in files.values())
        facts = {"artifact": artifact.id, "path": str(artifact.path), "files": list(files)}
        self.rows[ct.ARTIFACTS].append(place | facts | {"bytes": size})

    def _add_publications(self, endings: list[RunEnd]) -> None:
        latest = current(endings)
        entries = {
            (ending.run_id, stage): (entry, ending.at)
            for ending in endings
            for stage, entry in ending.published.items()
        }
        for (run_id, stage), (entry, at) in entries.items():
            is_current = latest.get(stage, {}).get("run_id") == run_id
            is_pruned = run_id in self._pruned and not is_current
            shown = Shown(run_id, stage, entry["artifact"], entry["views"], is_current, is_pruned)
            is_readable = not is_pruned and self._is_there.get(shown.artifact, False)
            self.shown.append(shown)
            self.rows[ct.PUBLICATIONS].append(
                vars(shown) | {"published_at": _time(at), "is_readable": is_readable}
            )


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text)


def _outcome(
    run: RunRecord, attempts: list[StageRecord], endings: list[RunEnd], is_alive: bool
) -> tuple[Status, str | None]:
    if endings and all(record.started_at < endings[-1].at for record in attempts):
        return ("failed" if endings[-1].error else "succeeded"), endings[-1].error
    if failure := first_failure(attempts):
        return "failed", failure.failure
    return ("running", None) if run.kind == "dag" or is_alive else ("failed", KILLED)
