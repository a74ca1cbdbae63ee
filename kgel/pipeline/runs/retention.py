"""Which runs and artifacts `kgel prune` must keep, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from kgel.config.loading import thaw
from kgel.pipeline.plan import plan_of
from warehouse.runs.events import RunEnd, RunRecord, StageRecord, current
from warehouse.runs.journal import Journal
from warehouse.store.documents import document_store
from warehouse.store.files import is_held
from warehouse.store.workspace import FORMAT, Workspace

BEHIND_DOCUMENTS = "it read or linked documents of the inbox"


@dataclass(frozen=True)
class Policy:
    keep: int
    """The latest runs that published, apart from those of the inbox."""
    days: float

    @property
    def since(self) -> datetime:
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
    endings: list[RunEnd]
    is_alive: bool
    is_pruned: bool

    @classmethod
    def of_every_run(cls, records: Journal) -> dict[str, "RunHistory"]:
        def read(run: RunRecord, name: str) -> "RunHistory":
            is_alive = is_held(records.lock(name))
            attempts, endings = records.attempts(name), records.endings(name)
            is_alive |= any(attempt.status == "running" for attempt in attempts)
            return cls(run, attempts, endings, is_alive, records.is_pruned(name))

        return {run.run_id: read(run, run.run_id) for run in records.runs()}

    @property
    def dags(self) -> set[str]:
        """Those that it has published."""
        return {entry["dag"] for ending in self.endings for entry in ending.published.values()}

    @property
    def artifacts(self) -> set[str]:
        made = {attempt.artifact for attempt in self.attempts if attempt.artifact}
        return made | {result["artifact"] for result in self.run.inherited.values()}


def runs_to_keep(
    workspace: Workspace, histories: dict[str, RunHistory], policy: Policy
) -> dict[str, str]:
    """Each with the first reason that holds for it."""
    kept: dict[str, str] = {}
    for run_id, reason in _reasons(workspace, histories, policy):
        kept.setdefault(run_id, reason)
    for run_id in reversed(histories):
        for result in histories[run_id].run.inherited.values() if run_id in kept else ():
            kept.setdefault(result["run_id"], "a kept run builds on it")
    return {run_id: kept[run_id] for run_id in histories if run_id in kept}


def runs_behind_documents(workspace: Workspace) -> set[str]:
    """Return the runs that rows of the document store name."""
    query = """
        SELECT run_id FROM arrivals WHERE is_change UNION SELECT run_id FROM linkings
    """
    with document_store(workspace).locked() as db:
        return {run_id for (run_id,) in db.sql(query).fetchall()}


def recent_defaults(records: Journal, policy: Policy) -> set[str]:
    """The packages that a `Linker` may still have open."""
    decisions = records.decisions()
    older = sum(_utc(decision.decided_at) < policy.since for decision in decisions)
    return {decision.artifact for decision in decisions[max(older - 1, 0) :]}


def _reasons(
    workspace: Workspace, histories: dict[str, RunHistory], policy: Policy
) -> Iterator[tuple[str, str]]:
    yield from ((run_id, "running") for run_id, history in histories.items() if history.is_alive)
    if default := Journal(workspace).default():
        yield default.model_run_id, "the default model"
        yield default.stage_run_id, "the default model"
    endings = sorted(
        (e for history in histories.values() for e in history.endings), key=lambda e: e.at
    )
    yield from ((entry["run_id"], "in the views") for entry in current(endings).values())
    yield from ((run_id, BEHIND_DOCUMENTS) for run_id in runs_behind_documents(workspace))
    if workspace.format < FORMAT:  # There was no room to upgrade, so artifacts hold the documents.
        inbox_runs = (run_id for run_id, history in histories.items() if "annotate" in history.dags)
        yield from ((run_id, BEHIND_DOCUMENTS) for run_id in inbox_runs)

    published_later: set[str] = set()
    count = 0
    for run_id, history in reversed(histories.items()):
        if history.is_pruned:
            continue
        has_counted = history.dags - {"annotate"} and not history.run.is_experiment
        if has_counted and (count := count + 1) <= policy.keep:
            yield run_id, f"among the last {policy.keep}"
        if _utc(history.run.started_at) >= policy.since:
            yield run_id, policy.recency
        if history.run.kind == "dag":
            published_later |= set() if history.run.is_experiment else history.dags
            has_failed = history.endings and history.endings[-1].error
            if not has_failed and _last_dag(history) not in published_later | history.dags:
                yield run_id, "Airflow may go on with it"


def _last_dag(history: RunHistory) -> str:
    if any(attempt.stage == "annotate" for attempt in history.attempts):
        return "annotate"
    plan = plan_of(thaw(history.run.settings))
    return plan.onward(plan.dags[0])[-1]


def _utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)
