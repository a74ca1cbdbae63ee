"""The records of a run: its start, its stages, its checks, its ends and its decisions."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypedDict

RunKind = Literal["build", "dag", "trial", "promote"]
Status = Literal["running", "succeeded", "failed"]
KILLED = "the process was killed"
"""The error of a run or a stage whose process died before it could record one."""
RUN_ID_TIME = "%Y%m%d-%H%M%S"
"""How a run's id begins, so that ids sort by time."""


def now() -> str:
    """Return the time as records hold it: in UTC, as text that sorts by time."""
    return datetime.now(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")


def parse_time(text: str) -> datetime:
    """Return a time that `now` wrote, with its time zone."""
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _new_run_id() -> str:
    """Return the time, and six random digits that tell the runs of one second apart."""
    return f"{datetime.now(UTC):{RUN_ID_TIME}}-{uuid.uuid4().hex[:6]}"


class StageResult(TypedDict):
    """A stage's artifact, and the run in which the stage made or reused it."""

    run_id: str
    artifact: str


class StageInfo(TypedDict):
    """What a stage is. `kgel.pipeline.stage.Stage` explains the fields that it shares."""

    kind: str
    dag: str
    dataset: str | None
    model: str | None
    seed: int | None
    model_label: str | None
    """What commands call that model with that seed: `best` for its first, or `best_seed2`."""
    is_routine: bool
    """Whether its DAG runs often and builds no model, as the inbox's does."""
    is_for_promotion: bool


class PublishedStage(StageInfo):
    """A stage that a run published, with its artifact and the views that show it."""

    artifact: str
    views: list[str]


class CurrentStage(PublishedStage):
    """A stage as the views show it, with the run that published it. It is a `StageResult` too."""

    run_id: str


@dataclass(frozen=True)
class RunRecord:
    """What a run froze when it began."""

    kind: RunKind
    settings: dict[str, Any]
    sources: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """For each path in the settings, the `name`, `sha256` and `bytes` of its files."""
    inherited: dict[str, StageResult] = field(default_factory=dict)
    """The stages that it takes over from earlier runs."""
    is_experiment: bool = False
    """If so, it changes neither the default model nor what the views show as current."""
    airflow_ids: dict[str, str] = field(default_factory=dict)
    """The `dag_id` and `dag_run_id` of the DAG run that began it."""
    started_at: str = field(default_factory=now)
    run_id: str = field(default_factory=_new_run_id)

    @property
    def is_published(self) -> bool:
        """Whether what it makes is meant to become current, unlike a trial's or an experiment's."""
        return self.kind != "trial" and not self.is_experiment


@dataclass
class StageRecord:
    """One attempt at a stage: a row of `stage_runs`, with its `stage_inputs` and `sources`."""

    run_id: str
    stage: str
    attempt: int

    # The fields of `StageInfo`
    kind: str
    dag: str
    dataset: str | None
    model: str | None
    seed: int | None
    model_label: str | None
    is_routine: bool
    is_for_promotion: bool

    status: Status = "running"
    reused: bool = False
    artifact: str | None = None
    key: str | None = None
    key_parts: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, StageResult] = field(default_factory=dict)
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

    @property
    def failure(self) -> str:
        """Its error, as the error of its run: with the stage's name."""
        return f"{self.stage}: {self.error}"

    def fail(self, error: str) -> None:
        """Mark the attempt as failed."""
        self.status = "failed"
        self.error = error


@dataclass(frozen=True)
class RunEnd:
    """The end of a build or of one of a run's DAGs, and what it published."""

    run_id: str
    published: dict[str, PublishedStage] = field(default_factory=dict)
    planned: dict[str, list[str]] = field(default_factory=dict)
    """For each DAG that was published whole, its stages. Any others it once had are retired."""
    error: str | None = None
    is_experiment: bool = False
    began_at: str | None = None
    """When the run read its sources, which says how new its artifacts are. Left out, `at`."""
    at: str = field(default_factory=now)


@dataclass(frozen=True)
class Decision:
    """Which model is the default from now on, and why: a row of `promotions`."""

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
    def result(self) -> StageResult:
        """The result of the stage that made the default model's package."""
        return StageResult(run_id=self.stage_run_id, artifact=self.artifact)

    @property
    def as_input(self) -> dict[str, StageResult]:
        """That result under its stage's name, for the inputs of a stage that reads the model."""
        return {self.stage: self.result}


@dataclass(frozen=True)
class CheckResult:
    """What one data check found in one stage's table: a row of `checks`."""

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


def result_of(stage: StageResult) -> StageResult:
    """Return just the run and the artifact, of a value that may hold more."""
    return StageResult(run_id=stage["run_id"], artifact=stage["artifact"])


def last_attempts(attempts: Iterable[StageRecord]) -> list[StageRecord]:
    """Return each stage's last attempt, given attempts from the oldest to the newest."""
    return list({attempt.stage: attempt for attempt in attempts}.values())


def first_failure(attempts: Iterable[StageRecord]) -> StageRecord | None:
    """Return the last attempt of the first stage that failed and did not succeed later."""
    return next((last for last in last_attempts(attempts) if last.status == "failed"), None)


def current(ends: Iterable[RunEnd]) -> dict[str, CurrentStage]:
    """Return, by name, the stages that the views show after these ends of runs.

    Runs count in the order in which they began, so a slow one never undoes a later one.
    """
    stages: dict[str, CurrentStage] = {}
    for end in sorted(ends, key=lambda end: (end.began_at or end.at, end.at)):
        if end.is_experiment:
            continue
        stages = {
            name: stage
            for name, stage in stages.items()
            if stage["dag"] not in end.planned or name in end.planned[stage["dag"]]
        }
        for name, published in end.published.items():
            stages[name] = {**published, "run_id": end.run_id}
    return stages
