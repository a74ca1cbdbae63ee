"""Set older routine runs aside, so that a year of the inbox's hourly runs slows nothing down.

Their records move to `runs/archive`, where a command that names such a run still finds them.
Their rows of the catalog's tables are stored once, as Parquet, and are not worked out again.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from warehouse.catalog.history import History
from warehouse.runs.events import RunRecord
from warehouse.runs.journal import Journal
from warehouse.schema import catalog_tables as ct
from warehouse.schema.declaration import Table
from warehouse.store.files import is_held
from warehouse.store.segments import Segments
from warehouse.store.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

KEPT_RUNS = 8
"""The latest routine runs stay where they are, since Airflow may still be busy with them."""
ARCHIVED_AT_ONCE = 24
"""The fewest runs that are worth a new Parquet file: a day of hourly ones."""


def archived_rows(workspace: Workspace) -> Segments:
    """Return the archived runs' rows of the catalog's tables."""
    return Segments(workspace.runs / "archived_rows", ct.ARCHIVED, workspace.root)


def archived_run_ids(workspace: Workspace) -> list[str]:
    """Return the archived runs, oldest first."""
    return sorted(folder.name for folder in Journal(workspace).archive.glob("[0-9]*"))


def archive_old_runs(workspace: Workspace) -> None:
    """Archive the older routine runs, if enough have gathered. The catalog's lock must be held."""
    journal = Journal(workspace)
    if len(journal.run_ids()) < KEPT_RUNS + ARCHIVED_AT_ONCE:
        return
    runs = _old_routine_runs(journal)
    if len(runs) < ARCHIVED_AT_ONCE:
        return
    _store_rows_of(workspace, runs)
    journal.archive.mkdir(exist_ok=True)
    for run in runs:
        journal.folder(run.run_id).rename(journal.archive / run.run_id)
    journal.note_change()


def drop_rows_of(workspace: Workspace, run_ids: Collection[str]) -> None:
    """Delete the rows of archived runs that are being pruned."""
    import pyarrow as pa
    import pyarrow.compute as pc

    is_dropped = pc.field("run_id").isin(pa.array(run_ids, pa.string()))

    def kept_rows(_: Table, rows: pa.Table) -> pa.Table:
        return rows.filter(~is_dropped)

    segments = archived_rows(workspace)
    with segments.locked():
        for segment in segments.live():
            segments.revise(segment, kept_rows)


def _old_routine_runs(journal: Journal) -> list[RunRecord]:
    """Return the routine runs that have ended, but for the latest and the last to publish."""
    ended = [run for run in journal.runs() if _is_ended_routine_run(journal, run)]
    published = [run for run in ended if any(end.published for end in journal.ends(run.run_id))]
    return [run for run in ended[:-KEPT_RUNS] if run not in published[-1:]]


def _is_ended_routine_run(journal: Journal, run: RunRecord) -> bool:
    """Return whether a run has ended, and has had no stages but routine ones."""
    ends = journal.ends(run.run_id)
    if run.kind not in ("build", "dag") or not ends or is_held(journal.lock(run.run_id)):
        return False
    if not all(stage["is_routine"] for end in ends for stage in end.published.values()):
        return False
    attempts = journal.attempts(run.run_id)
    return all(attempt.is_routine and attempt.status != "running" for attempt in attempts)


def _store_rows_of(workspace: Workspace, runs: list[RunRecord]) -> None:
    """Append the runs' rows, but for those that an earlier call stored before it was killed."""
    segments = archived_rows(workspace)
    with segments.locked() as db:
        query = "SELECT run_id FROM runs WHERE run_id IN (SELECT unnest(?))"
        run_ids = [run.run_id for run in runs]
        stored = {run_id for (run_id,) in db.execute(query, [run_ids]).fetchall()}
        rows = History(workspace, [run for run in runs if run.run_id not in stored]).rows
        rows[ct.PUBLICATIONS] = [row | {"is_current": False} for row in rows[ct.PUBLICATIONS]]
        segments.append({table: [table.of(rows[table])] for table in ct.ARCHIVED})
