"""Which runs and default models `kgel prune` must keep, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import cast

from kgel.config.loading import thaw
from kgel.pipeline.dags import Dag, chain_of
from kgel.pipeline.plan import plan_of
from warehouse.runs.events import (
    RUN_ID_TIME,
    PublishedStage,
    RunEnd,
    RunRecord,
    StageRecord,
    current,
    parse_time,
)
from warehouse.runs.journal import Journal
from warehouse.store.documents import document_store
from warehouse.store.files import is_held
from warehouse.store.workspace import FORMAT, Workspace

HAS_DOCUMENTS = "it read or linked documents of the inbox"
Reasons = Iterator[tuple[str, str]]
"""Runs, each with a reason to keep it."""


@dataclass(frozen=True)
class Policy:
    """How many runs to keep, beyond those that something depends on."""

    keep: int
    """The latest runs that published, not counting routine ones such as the inbox's."""
    days: float
    """Every run that began in this many days."""

    @property
    def since(self) -> datetime:
        """The time from which every run is kept."""
        return datetime.now(UTC) - timedelta(days=self.days)

    @property
    def recency(self) -> str:
        """The reason for keeping a run that began after `since`."""
        return f"begun in the last {self.days:g} days"


@dataclass(frozen=True)
class RunHistory:
    """All that is recorded of one run."""

    run: RunRecord
    attempts: list[StageRecord]
    ends: list[RunEnd]
    is_alive: bool
    is_pruned: bool

    @classmethod
    def read(cls, journal: Journal, run: RunRecord) -> RunHistory:
        """Read a run's records."""
        has_process = is_held(journal.lock(run.run_id))  # First, since it may end while we read.
        attempts = journal.attempts(run.run_id)
        is_alive = has_process or any(attempt.status == "running" for attempt in attempts)
        return cls(run, attempts, journal.ends(run.run_id), is_alive, journal.is_pruned(run.run_id))

    @property
    def published(self) -> list[PublishedStage]:
        """The stages that it has published."""
        return [stage for end in self.ends for stage in end.published.values()]

    @property
    def dags(self) -> set[str]:
        """The DAGs that it has published."""
        return {stage["dag"] for stage in self.published}

    @property
    def has_published_build(self) -> bool:
        """Whether it has published data or a model, and not just a routine DAG."""
        return any(not stage["is_routine"] for stage in self.published)

    @property
    def artifacts(self) -> set[str]:
        """The artifacts that it made, reused or inherited."""
        made = {attempt.artifact for attempt in self.attempts if attempt.artifact}
        return made | {result["artifact"] for result in self.run.inherited.values()}

    @property
    def last_dag(self) -> Dag:
        """The DAG with which Airflow ends this run, if nothing fails."""
        first = cast(Dag, self.attempts[0].dag) if self.attempts else None
        if first and first == chain_of(first)[-1]:
            return first  # Then the plan is not needed, which counts when there are many runs.
        plan = plan_of(thaw(self.run.settings))
        return plan.onward(first if first in plan.dags else plan.dags[0])[-1]


def read_histories(journal: Journal) -> dict[str, RunHistory]:
    """Return the history of every run that is not archived, by id, oldest first."""
    return {run.run_id: RunHistory.read(journal, run) for run in journal.runs()}


class Retention:
    """A policy applied to one reading of a workspace's records."""

    def __init__(self, workspace: Workspace, policy: Policy) -> None:
        self.workspace = workspace
        self.policy = policy
        self.histories = read_histories(Journal(workspace))
        self._runs_with_documents = _runs_with_documents(workspace)

    def runs_to_keep(self) -> dict[str, str]:
        """Return the runs to keep of those that are not archived, each with its first reason."""
        kept: dict[str, str] = {}
        for run_id, reason in (*self._needed_runs(), *self._recent_runs()):
            kept.setdefault(run_id, reason)
        for run_id, history in reversed(self.histories.items()):
            if run_id in kept:
                for result in history.run.inherited.values():
                    kept.setdefault(result["run_id"], "a kept run builds on it")
        return {run_id: kept[run_id] for run_id in self.histories if run_id in kept}

    def reason_to_keep_archived(self, run_id: str) -> str | None:
        """Return why an archived run is kept, if it is. This reads none of its records."""
        if run_id in self._runs_with_documents:
            return HAS_DOCUMENTS
        return self.policy.recency if run_id >= f"{self.policy.since:{RUN_ID_TIME}}" else None

    def _needed_runs(self) -> Reasons:
        """Yield the runs that something depends on, whatever the policy."""
        for run_id, history in self.histories.items():
            if history.is_alive:
                yield run_id, "running"
        if default := Journal(self.workspace).default():
            yield default.model_run_id, "the default model"
            yield default.stage_run_id, "the default model"
        ends = [end for history in self.histories.values() for end in history.ends]
        for stage in current(ends).values():
            yield stage["run_id"], "in the views"
        for run_id in self._runs_with_documents:
            yield run_id, HAS_DOCUMENTS
        if self.workspace.format < FORMAT:  # With no room to upgrade, artifacts hold the documents.
            for run_id, history in self.histories.items():
                if any(stage["is_routine"] for stage in history.published):
                    yield run_id, HAS_DOCUMENTS

    def _recent_runs(self) -> Reasons:
        """Yield the runs that the policy keeps, and those that Airflow may not be done with."""
        builds = 0
        published_dags: set[str] = set()  # By this run of Airflow's, or by a later one.
        for run_id, history in reversed(self.histories.items()):
            run = history.run
            if history.is_pruned:
                continue
            if history.has_published_build and not run.is_experiment:
                builds += 1
                if builds <= self.policy.keep:
                    yield run_id, f"among the last {self.policy.keep}"
            if parse_time(run.started_at) >= self.policy.since:
                yield run_id, self.policy.recency
            if run.kind == "dag":
                if not run.is_experiment:
                    published_dags |= history.dags
                has_failed = history.ends and history.ends[-1].error
                if not has_failed and history.last_dag not in published_dags | history.dags:
                    yield run_id, "Airflow may go on with it"


def recent_defaults(journal: Journal, policy: Policy) -> set[str]:
    """Return each package that was the default in the policy's days, and may still be open."""
    decisions = journal.decisions()
    older = [decision for decision in decisions if parse_time(decision.decided_at) < policy.since]
    first = max(len(older) - 1, 0)  # The last of the older ones was in force when the days began.
    return {decision.artifact for decision in decisions[first:]}


def _runs_with_documents(workspace: Workspace) -> set[str]:
    """Return the runs that rows of the document store name."""
    query = "SELECT run_id FROM arrivals WHERE is_change UNION SELECT run_id FROM linkings"
    with document_store(workspace).locked() as db:
        return {run_id for (run_id,) in db.sql(query).fetchall()}
