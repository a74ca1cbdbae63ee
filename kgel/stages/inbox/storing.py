"""Put the inbox's new documents into the store. This needs no model, so nothing can hold it up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from kgel.progress import Report
from kgel.stages.inbox.listing import (
    LAST_ARRIVALS,
    InboxFile,
    files_to_read,
    list_inbox,
    moved_files,
)
from kgel.stages.inbox.reading import InboxReader
from warehouse.schema.declaration import Column, Row, table
from warehouse.schema.interim import SHARED_IDS
from warehouse.sql import Connection, parquet, pieces
from warehouse.store import documents as d
from warehouse.store.identity import identify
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
    Column("place", "BIGINT", "The document's place in the order of reading."),
    *d.VERSIONS.columns,
)
# Another run may have stored the same file meanwhile, and an unreadable one is rejected only once.
_NEW_ARRIVALS = f"""
    CREATE TEMP TABLE new_arrivals AS
    WITH last AS ({LAST_ARRIVALS.format(files="read_now")})
    SELECT new.* FROM read_now new LEFT JOIN last USING (file)
    WHERE NOT new.is_change OR last.file IS NULL OR new.sha256 IS DISTINCT FROM last.sha256
"""
_GROWN_FROM_FORGOTTEN = """
    SELECT file, line, 'it begins with a text that was forgotten: take that out' AS reason
    FROM edits JOIN incoming USING (place) WHERE edits.doc_id IS NULL
"""
_SHARED_IDS = """
    SELECT file, line FROM admitted JOIN incoming USING (place) WHERE shares_id ORDER BY ALL
"""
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
            db.execute(f"CREATE TEMP VIEW staged AS FROM {parquet(staged)}")
            moved = _compare_files(db, _of_run(reader.arrivals, run_id), listed)
            identify(db, global_ids)
            stored = _summarise(db, reader.rejects, moved)
            _append(store, db, _of_run(stored.rejects, run_id))
            return stored


def _batches(
    reader: InboxReader, due: list[tuple[InboxFile, str | None]], report: Report
) -> Iterator[pa.Table]:
    """Read the files, and yield their documents as batches of STAGED."""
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


def _of_run(rows: list[Row], run_id: str) -> list[Row]:
    return [row | {"run_id": run_id} for row in rows]


def _compare_files(db: Connection, arrivals: list[Row], listed: Mapping[str, InboxFile]) -> int:
    """Compare the files that were read with the store as it is now, and return how many moved.

    This creates the tables `new_arrivals`, and `changed_files` for those with new content.
    """
    db.register("read_now", d.ARRIVALS.of(arrivals))
    db.execute(_NEW_ARRIVALS)
    moves = [{"file": name, "origin": origin} for name, origin in moved_files(db, listed).items()]
    db.register("moves", d.ARRIVALS.of(moves))
    db.execute("""
        UPDATE new_arrivals SET origin = moves.origin
        FROM moves WHERE moves.file = new_arrivals.file;
        CREATE TEMP TABLE changed_files AS FROM new_arrivals WHERE is_change AND origin IS NULL;
    """)
    return len(moves)


def _summarise(db: Connection, bad_lines: list[Row], moved: int) -> Stored:
    """Return what is about to be stored. Only the bad lines of changed files are new rejects."""
    changed = {name for (name,) in db.sql("SELECT file FROM changed_files").fetchall()}
    rejects = [row for row in bad_lines if row["file"] in changed]
    rejects += db.sql(_GROWN_FROM_FORGOTTEN).to_arrow_table().to_pylist()
    return Stored(
        files=len(changed),
        moved_files=moved,
        documents=len(db.table("admitted")),
        rejects=rejects,
        shared_ids=db.sql(_SHARED_IDS).to_arrow_table(),
    )


def _append(store: Segments, db: Connection, rejects: list[Row]) -> None:
    """Append the new arrivals, the admitted documents and the rejects as one segment."""
    arrivals = db.sql("FROM new_arrivals ORDER BY read_at").to_arrow_table()
    if not len(arrivals):
        return
    first_entry = store.next_number * d.ROWS_PER_APPEND
    versions = pieces(db, _NEW_VERSIONS.format(first_entry=first_entry), TEXTS_AT_ONCE)
    bad_lines = d.BAD_LINES.of(rejects)
    store.append({d.ARRIVALS: [arrivals], d.VERSIONS: versions, d.BAD_LINES: [bad_lines]})
