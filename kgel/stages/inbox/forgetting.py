"""Take documents out of the store for good."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from kgel.errors import ProjectError
from warehouse import catalog
from warehouse.schema.declaration import Table
from warehouse.sql import Connection
from warehouse.store import documents as d
from warehouse.store.segments import Segments
from warehouse.store.workspace import Workspace

ERASED = ("doc_id", "id", "text", "extra", "mentions")
"""The columns of a version that forgetting blanks.

Its fingerprint and length stay, so that a file which still holds it does not bring it back.
"""
MAX_LISTED = 10
"""The ids that one message spells out."""
_NAMESAKES = """
    SELECT DISTINCT doc_id FROM versions SEMI JOIN forgotten USING (id)
    ANTI JOIN asked USING (doc_id)
    ORDER BY doc_id
"""


def forget(workspace: Workspace, doc_ids: Sequence[str]) -> list[str]:
    """Erase every version of these documents, with its links. If one is unknown, erase none.

    Return the other documents that came with the same `id` as one of these.
    """
    store = d.document_store(workspace)
    try:
        with store.locked() as db:
            _select(db, doc_ids)
            namesakes = _column(db, _NAMESAKES).to_pylist()
            entries = _column(db, "SELECT entry FROM forgotten")
            linkings = _column(db, "SELECT linking FROM linkings SEMI JOIN forgotten USING (entry)")
            _erase(store, entries, linkings)
    finally:
        with suppress(OSError):
            catalog.refresh(workspace)
        store.sweep()  # Even what an open connection reads, and what a killed try left.
    return namesakes


def _select(db: Connection, doc_ids: Sequence[str]) -> None:
    """Create the tables `asked`, of these ids, and `forgotten`, of their versions."""
    db.register("asked", pa.table({"doc_id": pa.array(doc_ids, pa.string())}))
    if unknown := _column(db, "FROM asked ANTI JOIN versions USING (doc_id)").to_pylist():
        raise ProjectError(
            f"no document has the doc_id {', '.join(map(repr, unknown[:MAX_LISTED]))}, so nothing "
            "is forgotten: see the view `linked_documents`"
        )
    db.execute("CREATE TEMP TABLE forgotten AS FROM versions SEMI JOIN asked USING (doc_id)")


def _erase(store: Segments, entries: pa.Array, linkings: pa.Array) -> None:
    """Rewrite each segment that holds one of these versions or linkings."""

    def erased(table: Table, rows: pa.Table) -> pa.Table:
        if table is d.VERSIONS:
            return _blanked(rows, pc.is_in(rows["entry"], entries))
        if "linking" in table.names:
            return rows.filter(~pc.field("linking").isin(linkings))
        return rows

    row_numbers = entries.to_pylist() + linkings.to_pylist()
    appends = {number // d.ROWS_PER_APPEND for number in row_numbers}
    # Links go before their text, so that a second try after a kill still finds the id.
    for segment in reversed(store.live()):
        if any(map(segment.holds, appends)):
            store.revise(segment, erased)


def _column(db: Connection, query: str) -> pa.Array:
    return db.sql(query).to_arrow_table().column(0).combine_chunks()


def _blanked(versions: pa.Table, is_forgotten: pa.ChunkedArray) -> pa.Table:
    """Return the versions, with nulls for the content of those that are forgotten."""
    for name in ERASED:
        column = versions[name]
        blanked = pc.if_else(is_forgotten, pa.scalar(None, column.type), column)
        versions = versions.set_column(versions.column_names.index(name), name, blanked)
    return versions
