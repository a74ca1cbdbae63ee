"""Set the inbox's older runs aside, so that a year of hourly runs slows nothing down.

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
"""The inbox's latest runs stay where they are, since Airflow may still be busy with them."""
ARCHIVED_AT_ONCE = 24
"""A day of hourly runs."""


def archived_rows(workspace: Workspace) -> Segments:
    """Return the archived runs' rows of the catalog's tables."""
    return Segments(workspace.runs / "archived_rows", ct.ARCHIVED, workspace.root)


def archived_run_ids(workspace: Workspace) -> list[str]:
    """Return the archived runs, oldest first."""
    return sorted(folder.name for folder in Journal(workspace).archive.glob("[0-9]*"))


def archive_old_runs(workspace: Workspace) -> None:
    """Archive the inbox's older runs, if enough have gathered. The catalog's lock must be held."""
    records = Journal(workspace)
    if len(records.run_ids()) < KEPT_RUNS + ARCHIVED_AT_ONCE:
        return
    ended = [run for run in records.runs() if _is_ended_inbox_run(records, run)]
    published = [run for run in ended if any(e.published for e in records.endings(run.run_id))]
    old = [run for run in ended[:-KEPT_RUNS] if run not in published[-1:]]
    if len(old) < ARCHIVED_AT_ONCE:
        return

    stored = archived_rows(workspace)
    with stored.locked() as db:
        # A kill after the append may have left runs whose rows are stored already.
        query = "SELECT run_id FROM runs WHERE run_id IN (SELECT unnest(?))"
        done = {run_id for (run_id,) in db.execute(query, [[r.run_id for r in old]]).fetchall()}
        rows = History(workspace, [run for run in old if run.run_id not in done]).rows
        rows[ct.PUBLICATIONS] = [row | {"is_current": False} for row in rows[ct.PUBLICATIONS]]
        stored.append({table: [table.of(rows[table])] for table in ct.ARCHIVED})
    records.archive.mkdir(exist_ok=True)
    for run in old:
        records.folder(run.run_id).rename(records.archive / run.run_id)
    records.note_change()


def drop_rows_of(workspace: Workspace, run_ids: Collection[str]) -> None:
    """Delete the rows of archived runs that are being pruned."""
    import pyarrow as pa
    import pyarrow.compute as pc

    is_dropped = pc.field("run_id").isin(pa.array(run_ids, pa.string()))

    def others(_: Table, rows: "pa.Table") -> "pa.Table":
        return rows.filter(~is_dropped)

    stored = archived_rows(workspace)
    with stored.locked():
        for segment in stored.live():
            stored.revise(segment, others)


def _is_ended_inbox_run(records: Journal, run: RunRecord) -> bool:
    """Return whether a run has ended, and worked on nothing but the inbox."""
    endings = records.endings(run.run_id)
    if run.kind not in ("build", "dag") or not endings or is_held(records.lock(run.run_id)):
        return False
    if any(ending.published.keys() - {"annotate"} for ending in endings):
        return False
    attempts = records.attempts(run.run_id)
    return all(one.stage == "annotate" and one.status != "running" for one in attempts)
