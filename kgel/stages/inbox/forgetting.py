"""Take documents out of the store for good."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from kgel.errors import ProjectError
from modelling.data.arrays import with_columns
from warehouse import catalog
from warehouse.schema.declaration import Table
from warehouse.sql import Connection
from warehouse.store import documents as d
from warehouse.store.workspace import Workspace

ERASED = ("doc_id", "id", "text", "extra", "mentions")
"""Its fingerprint and length stay, so that a file which still holds it does not bring it back."""


def forget(workspace: Workspace, doc_ids: Sequence[str]) -> list[str]:
    """Erase every version of these documents, with its links. If one is unknown, erase none.

    Returns the other documents that came with the same `id` as one of these.
    """
    store = d.document_store(workspace)
    try:
        with store.locked() as db:
            db.register("asked", pa.table({"doc_id": pa.array(doc_ids, pa.string())}))
            if unknown := _column(db, "FROM asked ANTI JOIN versions USING (doc_id)").to_pylist():
                raise ProjectError(
                    f"no document has the doc_id {', '.join(map(repr, unknown[:10]))}, so nothing "
                    "is forgotten: see the view `linked_documents`"
                )
            db.execute("CREATE TEMP TABLE doomed AS FROM versions SEMI JOIN asked USING (doc_id)")
            entries = _column(db, "SELECT entry FROM doomed")
            linkings = _column(db, "SELECT linking FROM linkings SEMI JOIN doomed USING (entry)")
            namesakes = _column(db, _NAMESAKES).to_pylist()

            def erased(table: Table, rows: pa.Table) -> pa.Table:
                if table is d.VERSIONS:
                    return _blanked(rows, pc.is_in(rows["entry"], entries))
                if "linking" in table.names:
                    return rows.filter(~pc.field("linking").isin(linkings))
                return rows

            # Links go before their text, so that a second try after a kill still finds the id.
            numbers = entries.to_pylist() + linkings.to_pylist()
            appends = {number // d.ROWS_PER_APPEND for number in numbers}
            for segment in reversed(store.live()):
                if any(segment.first <= append <= segment.last for append in appends):
                    store.revise(segment, erased)
    finally:
        with suppress(OSError):
            catalog.refresh(workspace)
        store.sweep()  # Even what an open connection reads, and what a killed try left.
    return namesakes


_NAMESAKES = """
    SELECT DISTINCT doc_id FROM versions SEMI JOIN doomed USING (id) ANTI JOIN asked USING (doc_id)
    ORDER BY doc_id
"""


def _column(db: Connection, query: str) -> pa.Array:
    return db.sql(query).to_arrow_table().column(0).combine_chunks()


def _blanked(versions: pa.Table, is_doomed: pa.ChunkedArray) -> pa.Table:
    blanked = {
        name: pc.if_else(is_doomed, pa.scalar(None, versions[name].type), versions[name])
        for name in ERASED
    }
    return with_columns(versions, **blanked)
