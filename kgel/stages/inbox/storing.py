"""Put the inbox's new documents into the store. This needs no model, so nothing can hold it up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from kgel.progress import Report
from kgel.stages.inbox.listing import InboxFile, files_to_read, list_inbox, moved_files
from kgel.stages.inbox.reading import InboxReader, Row
from warehouse.schema.declaration import Column, table
from warehouse.schema.interim import SHARED_IDS
from warehouse.sql import Connection, parquet, pieces
from warehouse.store import documents as d
from warehouse.store.permissions import restrict_to_readers_of
from warehouse.store.segments import Segments, write_parquet

BATCH_DOCUMENTS = 10_000
BATCH_CHARACTERS = 16 << 20
"""Documents are held in memory until they reach either of these, so a file may be of any size."""
TEXTS_AT_ONCE = 64
"""Rows of text in one Arrow batch, which holds 2 GB at most. Even the longest documents fit."""
STAGED = table(
    "staged",
    "The documents that were just read, before it is known which are new.",
    Column("place", "BIGINT", "Its place in the order of reading."),
    *d.VERSIONS.columns,
)
_NEW_VERSIONS = """
    SELECT s.* REPLACE (
        {first_entry} + place AS entry, a.doc_id AS doc_id,
        f.sha256 AS version, f.read_at AS read_at, f.run_id AS run_id
    )
    FROM staged s JOIN admitted a USING (place) JOIN changed_files f USING (file)
    ORDER BY place
"""


@dataclass
class Stored:
    """What one look at the inbox added to the store."""

    files: int = 0
    moved_files: int = 0
    documents: int = 0
    rejects: list[Row] = field(default_factory=list)
    shared_ids: pa.Table = field(default_factory=lambda: SHARED_IDS.of([]))


def store_new_documents(
    store: Segments, inbox: Path, run_id: str, global_ids: bool, report: Report
) -> Stored:
    """Read the new and changed files, and add their new documents and versions to the store.

    The store is not locked while the files are read, so runs that overlap do not wait for long.
    """
    listed = list_inbox(inbox)
    with store.locked() as db:
        due = files_to_read(db, listed)
    if not due:
        return Stored()
    restrict_to_readers_of(store.workspace, (Path(file.path) for file, _ in due))

    reader = InboxReader()
    with store.draft() as folder:
        staged = folder / STAGED.file
        write_parquet(staged, STAGED, _batches(reader, due, report))
        if not reader.arrivals:
            return Stored()
        with store.locked() as db:
            db.execute(f"CREATE VIEW staged AS FROM {parquet(staged)}")
            db.execute("SET VARIABLE global_ids = ?", [global_ids])
            return _admit(store, db, reader, listed, run_id)


def _batches(
    reader: InboxReader, due: list[tuple[InboxFile, str | None]], report: Report
) -> Iterator[pa.Table]:
    rows: list[Row] = []
    characters = 0
    place = 0
    for done, (file, known_sha256) in enumerate(due):
        report(done, len(due), "files")
        for row in reader.documents(file, known_sha256):
            rows.append(row | {"place": place})
            place += 1
            characters += row["characters"] + len(row["extra"])
            if len(rows) >= BATCH_DOCUMENTS or characters >= BATCH_CHARACTERS:
                yield STAGED.of(rows)
                rows = []
                characters = 0
    yield STAGED.of(rows)


def _admit(
    store: Segments,
    db: Connection,
    reader: InboxReader,
    listed: Mapping[str, InboxFile],
    run_id: str,
) -> Stored:
    """Compare what was read with the store as it is now, and append what is new."""
    db.register("read_now", d.ARRIVALS.of([row | {"run_id": run_id} for row in reader.arrivals]))
    db.execute(_NEW_ARRIVALS)
    origins = moved_files(db, listed)
    moves = [{"file": name, "origin": origin} for name, origin in origins.items()]
    db.register("moves", d.ARRIVALS.of(moves))
    db.execute("""
        UPDATE new_arrivals SET origin = moves.origin
        FROM moves WHERE moves.file = new_arrivals.file;
        CREATE TEMP TABLE changed_files AS FROM new_arrivals WHERE is_change AND origin IS NULL;
    """)
    db.execute(Path(d.__file__).with_name("identity.sql").read_text())

    changed = {name for (name,) in db.sql("SELECT file FROM changed_files").fetchall()}
    rejects = [row for row in reader.rejects if row["file"] in changed]
    rejects += db.sql(_GROWN_FROM_FORGOTTEN).to_arrow_table().to_pylist()
    shared = "SELECT file, line FROM admitted JOIN incoming USING (place) WHERE shares_id"
    stored = Stored(
        files=len(changed),
        moved_files=len(origins),
        documents=len(db.table("admitted")),
        rejects=rejects,
        shared_ids=db.sql(f"{shared} ORDER BY ALL").to_arrow_table(),
    )
    arrivals = db.sql("FROM new_arrivals ORDER BY read_at").to_arrow_table()
    if len(arrivals):
        first_entry = store.next_number * d.ROWS_PER_APPEND
        versions = pieces(db, _NEW_VERSIONS.format(first_entry=first_entry), TEXTS_AT_ONCE)
        bad_lines = d.BAD_LINES.of([row | {"run_id": run_id} for row in rejects])
        store.append({d.ARRIVALS: [arrivals], d.VERSIONS: versions, d.BAD_LINES: [bad_lines]})
    return stored


_GROWN_FROM_FORGOTTEN = """
    SELECT file, line, 'it begins with a text that was forgotten: take that out' AS reason
    FROM edits JOIN incoming USING (place) WHERE edits.doc_id IS NULL
"""
# Another run may have stored the same file meanwhile, and an unreadable one is rejected only once.
_NEW_ARRIVALS = """
    CREATE TEMP TABLE new_arrivals AS
    WITH last AS (
        FROM arrivals SEMI JOIN read_now USING (file)
        QUALIFY row_number() OVER (PARTITION BY file ORDER BY read_at DESC) = 1
    )
    SELECT new.* FROM read_now new LEFT JOIN last USING (file)
    WHERE NOT new.is_change OR last.file IS NULL OR new.sha256 IS DISTINCT FROM last.sha256
"""
