"""What is recorded of a run."""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

RunKind = Literal["build", "dag", "trial", "promote"]
Status = Literal["running", "succeeded", "failed"]
KILLED = "the process was killed"


def now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class RunRecord:
    kind: RunKind
    settings: dict[str, Any]
    sources: dict[str, list[dict[str, Any]]]
    """For each path in the settings, the `name`, `sha256` and `bytes` of its files."""
    inherited: dict[str, dict[str, str]]
    """For each stage taken over from an earlier run, its `run_id` and `artifact`."""
    is_experiment: bool = False
    """If so, it changes neither the default model nor what the views show as current."""
    airflow_ids: dict[str, str] = field(default_factory=dict)
    """The `dag_id` and `dag_run_id` of the DAG run that began it."""
    started_at: str = field(default_factory=now)
    run_id: str = field(
        default_factory=lambda: f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"
    )

    @property
    def is_published(self) -> bool:
        """Whether what it makes is meant to become current, unlike a trial's or an experiment's."""
        return self.kind != "trial" and not self.is_experiment


@dataclass
class StageRecord:
    """A row of `stage_runs`, with the rows that go to `stage_inputs` and `sources`."""

    run_id: str
    stage: str
    attempt: int
    model: str | None = None
    status: Status = "running"
    reused: bool = False
    artifact: str | None = None
    key: str | None = None
    key_parts: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    sources: list[dict[str, Any]] = field(default_factory=list)
    started_at: str = field(default_factory=now)
    seconds: float | None = None
    peak_memory_mb: float | None = None
    rows_in: int | None = None
    rows_out: int | None = None
    rows_rejected: int = 0
    device: str | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    dag_id: str | None = None
    dag_run_id: str | None = None
    task_id: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class RunEnd:
    run_id: str
    published: dict[str, dict[str, Any]]
    """For each stage, its `artifact`, its `dag` and the `views` that show it."""
    planned: dict[str, list[str]]
    """For each DAG that was published whole, its stages. Any others it once had are retired."""
    error: str | None = None
    is_experiment: bool = False
    began_at: str | None = None
    """When the run read its sources, which says how new its artifacts are. Left out, `at`."""
    at: str = field(default_factory=now)


@dataclass(frozen=True)
class Decision:
    """A row of `promotions`."""

    decision: str
    reason: str
    model: str
    model_run_id: str
    stage_run_id: str
    stage: str
    """The stage that made `artifact`, in the run `stage_run_id`."""
    artifact: str
    is_held: bool = False
    run_id: str | None = None
    challenger: str | None = None
    challenger_score: float | None = None
    default_score: float | None = None
    decided_at: str = field(default_factory=now)

    @property
    def as_input(self) -> dict[str, dict[str, str]]:
        return {self.stage: {"run_id": self.stage_run_id, "artifact": self.artifact}}


@dataclass(frozen=True)
class CheckResult:
    """A row of `checks`."""

    run_id: str
    stage: str
    table_name: str
    check_name: str
    level: Literal["fail", "warn"]
    status: Literal["passed", "warned", "failed"]
    failures: int
    detail: str | None
    key: str
    """A hash of the check and of what it read."""


def first_failure(attempts: list[StageRecord]) -> str | None:
    """The first stage whose last attempt failed, and why."""
    last = {record.stage: record for record in attempts}.values()
    return next((f"{one.stage}: {one.error}" for one in last if one.status == "failed"), None)


def current(endings: list[RunEnd]) -> dict[str, dict[str, Any]]:
    """Return what the views show for each stage, with the `run_id` that published it.

    Runs count in the order in which they began, so a slow one never undoes a later one.
    """
    shown: dict[str, dict[str, Any]] = {}
    for ending in sorted(endings, key=lambda ending: (ending.began_at or ending.at, ending.at)):
        if ending.is_experiment:
            continue
        shown = {
            stage: entry
            for stage, entry in shown.items()
            if stage in ending.planned.get(entry["dag"], [stage])
        }
        for stage, entry in ending.published.items():
            shown[stage] = entry | {"run_id": ending.run_id}
    return shown
