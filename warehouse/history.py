"""Turn run records into the rows of the catalog's own tables."""

import json
from collections import defaultdict
from dataclasses import asdict
from datetime import datetime
from typing import Any

from warehouse import catalog_tables as ct
from warehouse.artifacts import Artifact
from warehouse.errors import WorkspaceError
from warehouse.files import is_held
from warehouse.records import KILLED, Ending, Records, RunRecord, StageRecord, Status, current
from warehouse.schema import Table
from warehouse.workspace import Workspace

Row = dict[str, Any]


class History:
    """One reading of every record."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.records = workspace, Records(workspace)
        self.rows: dict[Table, list[Row]] = {table: [] for table in ct.RECORDED}
        self.shown: dict[str, list[Row]] = defaultdict(list)
        """For each view, the `run_id`, `artifact` and `is_current` of what was published to it."""
        self.rejects: list[Row] = []
        self.in_progress = False
        """Whether a process is at work, and so could die without writing a record."""
        self._seen: set[str] = set()

        endings = []
        for run in self.records.runs():
            alive = run.kind != "dag" and self._may_be_alive(run)
            ended, attempts = self.records.endings(run.run_id), self.records.attempts(run.run_id)
            self._add_run(run, attempts, ended, alive)
            endings += ended
        self._add_publications(sorted(endings, key=lambda ending: ending.at))
        decisions = self.records.decisions()
        self.rows[ct.PROMOTIONS] = [
            asdict(one)
            | {
                "decided_at": datetime.fromisoformat(one.decided_at),
                "is_current": one is decisions[-1],
            }
            for one in decisions
        ]

    def _may_be_alive(self, run: RunRecord) -> bool:
        return not self.records.endings(run.run_id) and is_held(self.records.lock(run.run_id))

    def _add_run(
        self, run: RunRecord, attempts: list[StageRecord], endings: list[Ending], alive: bool
    ) -> None:
        status, error = _outcome(run, attempts, endings, alive)
        self.in_progress |= alive or any(record.status == "running" for record in attempts)
        self.rows[ct.RUNS].append(
            {
                "run_id": run.run_id,
                "kind": run.kind,
                "status": status,
                "started_at": datetime.fromisoformat(run.started_at),
                "finished_at": datetime.fromisoformat(endings[-1].at) if endings else None,
                "error": error,
                "settings": json.dumps(run.settings),
            }
        )
        for record in attempts:
            self.rows[ct.STAGE_RUNS].append(
                asdict(record)
                | {
                    "started_at": datetime.fromisoformat(record.started_at),
                    "notes": json.dumps(record.notes),
                    "versions": json.dumps(record.versions),
                }
            )
        for record in {record.stage: record for record in attempts}.values():
            if record.rows_rejected and record.key:
                self.rejects.append(
                    {"run_id": run.run_id, "stage": record.stage, "key": record.key}
                )
        for record in {r.stage: r for r in attempts if r.status == "succeeded"}.values():
            self._add_success(record)

    def _add_success(self, record: StageRecord) -> None:
        place = {"run_id": record.run_id, "stage": record.stage}
        self.rows[ct.SOURCES] += [place | source for source in record.sources]
        self.rows[ct.STAGE_INPUTS] += [
            place
            | {"input_run_id": given["run_id"], "input_stage": stage, "artifact": given["artifact"]}
            for stage, given in record.inputs.items()
        ]
        if record.artifact is None or record.artifact in self._seen:
            return
        self._seen.add(record.artifact)
        artifact = Artifact(self.workspace.artifacts / record.artifact)
        try:
            files = artifact.files
        except (FileNotFoundError, WorkspaceError):
            return
        size = sum(file["bytes"] for file in files.values())
        self.rows[ct.ARTIFACTS].append(
            place
            | {
                "artifact": artifact.id,
                "path": str(artifact.path),
                "files": list(files),
                "bytes": size,
            }
        )

    def _add_publications(self, endings: list[Ending]) -> None:
        latest = current(endings)
        entries = {
            (ending.run_id, stage): (entry, ending.at)
            for ending in endings
            for stage, entry in ending.published.items()
        }
        for (run_id, stage), (entry, at) in entries.items():
            row = {
                "run_id": run_id,
                "stage": stage,
                "artifact": entry["artifact"],
                "published_at": datetime.fromisoformat(at),
                "is_current": latest.get(stage, {}).get("run_id") == run_id,
            }
            self.rows[ct.PUBLICATIONS].append(row)
            for view in entry["views"]:
                self.shown[view].append(row)


def _outcome(
    run: RunRecord, attempts: list[StageRecord], endings: list[Ending], alive: bool
) -> tuple[Status, str | None]:
    if endings and all(record.started_at < endings[-1].at for record in attempts):
        return ("failed" if endings[-1].error else "succeeded"), endings[-1].error
    for record in {record.stage: record for record in attempts}.values():
        if record.status == "failed":
            return "failed", f"{record.stage}: {record.error}"
    return ("running", None) if run.kind == "dag" or alive else ("failed", KILLED)
