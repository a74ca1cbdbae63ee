"""Link stored documents, and add their links to the store."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.corpora.link_requests import Request
from kgel.errors import is_retryable, one_line
from kgel.progress import Report
from warehouse.runs.events import Decision
from warehouse.schema.declaration import Row
from warehouse.store import documents as d
from warehouse.store.segments import Segments

if TYPE_CHECKING:
    from kgel.linker import Linker

Relink = Literal["never", "stale", "always"]
"""Which linked documents are linked again: none, those of another model, or all."""
Due = list[tuple[int, int]]
"""The `entry` and the length of each version that is to be linked, in order."""
CHUNK_CHARACTERS = 16 << 20
"""Text that is linked and stored at once. A run that is killed loses no more work than this."""
DOCUMENT_OVERHEAD = 300
"""Characters that a document counts for besides its text, so that a chunk of short ones fits."""

_UNLINKED = """
    SELECT entry, characters FROM versions ANTI JOIN linkings USING (entry) WHERE doc_id IS NOT NULL
"""
_LINKED_BY_ANOTHER = """
    WITH latest AS (
        SELECT arg_max(entry, (read_at, entry)) AS entry FROM versions
        WHERE doc_id IS NOT NULL GROUP BY doc_id
    ),
    packages AS (
        SELECT entry, arg_max(artifact, (linked_at, linking)) AS artifact
        FROM linkings GROUP BY entry
    )
    SELECT entry, characters
    FROM versions SEMI JOIN latest USING (entry) JOIN packages USING (entry)
    WHERE $is_forced OR artifact IS DISTINCT FROM $package
"""


def documents_to_link(store: Segments, package: str, relink: Relink) -> Due:
    """Return the versions that the packaged model with the id `package` is to link."""
    with store.locked() as db:
        due = db.sql(_UNLINKED).fetchall()
        if relink != "never":
            values = {"is_forced": relink == "always", "package": package}
            due += db.execute(_LINKED_BY_ANOTHER, values).fetchall()
    return sorted(due)


@dataclass
class StoreLinker:
    """Links versions in the store with one model."""

    store: Segments
    linker: Linker
    default: Decision
    run_id: str
    chosen_at: int
    """When the default was looked up. Where runs overlap, the later model's links stay in force."""
    failures: list[str] = field(default_factory=list)
    """Each document that the model could not link, with the cause. It is due again next time."""

    def link(self, due: Due, report: Report) -> None:
        """Link the versions that `documents_to_link` gave, a chunk at a time."""
        from kgel.predictor import batches  # A run with nothing to link need not import models.

        done = 0
        for entries in _chunks(due):
            linked: set[int] = set()
            links = []
            for batch in batches(self._read(entries)):
                replies = self._answer(batch)
                linked.update(reply["entry"] for reply in replies)
                links.append(_links(replies))
                done += len(batch)
                report(done, len(due), "documents")
            if linked:
                self._store(sorted(linked), pa.concat_tables(links))

    def _read(self, entries: list[int]) -> list[Request]:
        """Return the versions as requests, whose replies will hold their number as `entry`."""
        with self.store.locked() as db:
            query = _select_versions(entries, "entry, doc_id, text, mentions")
            rows = db.execute(query, [entries]).fetchall()
        requests = []
        for entry, doc_id, text, mentions in rows:
            fields = {"id": doc_id, "entry": entry, "text": text}
            fields["mentions"] = None if mentions is None else json.loads(mentions)
            requests.append(Request.of(fields, doc_id))
        return requests

    def _answer(self, batch: list[Request]) -> list[Row]:
        """Return the replies. A batch that fails is halved until the culprit is alone."""
        try:
            return self.linker.answer(batch)
        except Exception as error:
            if is_retryable(error):
                raise
            if len(batch) == 1:
                self.failures.append(f"{batch[0].raw['id']}: {one_line(error)}")
                return []
        half = len(batch) // 2
        return self._answer(batch[:half]) + self._answer(batch[half:])

    def _store(self, entries: list[int], links: pa.Table) -> None:
        """Append a linking for each of these versions, with the rows that `_links` gave."""
        with self.store.locked() as db:
            # A document may have been forgotten while it was being linked.
            query = _select_versions(entries, "entry")
            remaining = db.sql(query, params=[entries]).to_arrow_table()["entry"]
            first = self.store.next_number * d.ROWS_PER_APPEND
            constants = {
                "model": self.default.model,
                "artifact": self.default.artifact,
                "linked_at": self.chosen_at,
                "run_id": self.run_id,
            }
            linkings = pa.table(
                {"linking": np.arange(len(remaining)) + first, "entry": remaining}
                | {name: pa.repeat(value, len(remaining)) for name, value in constants.items()}
            )
            linking_rows = pc.index_in(links["entry"], remaining.combine_chunks())
            links = links.append_column("linking", linkings["linking"].take(linking_rows))
            self.store.append(
                {d.LINKINGS: [linkings], d.FOUND_LINKS: [links.filter(linking_rows.is_valid())]}
            )


def _select_versions(entries: list[int], columns: str) -> str:
    """Return a query for these versions, which takes the sorted `entries` as its parameter.

    The range lets DuckDB skip all other row groups.
    """
    return f"""
        SELECT {columns} FROM versions
        WHERE entry BETWEEN {entries[0]} AND {entries[-1]} AND entry IN (SELECT unnest(?))
            AND doc_id IS NOT NULL
        ORDER BY entry
    """


def _chunks(due: Due) -> Iterator[list[int]]:
    """Yield the entries in groups of about CHUNK_CHARACTERS."""
    entries: list[int] = []
    size = 0
    for entry, characters in due:
        entries.append(entry)
        size += characters + DOCUMENT_OVERHEAD
        if size >= CHUNK_CHARACTERS:
            yield entries
            entries = []
            size = 0
    if entries:
        yield entries


def _links(replies: list[Row]) -> pa.Table:
    """Return the rows of FOUND_LINKS, with their version's `entry` in place of a `linking`."""
    rows = []
    for reply in replies:
        for mention in reply["mentions"]:
            # A mention that was given keeps its offsets as they were spelt, such as "3.0".
            start = int(float(mention["start"]))
            end = int(float(mention["end"]))
            span = {"start_offset": start, "end_offset": end, "mention": reply["text"][start:end]}
            rows.append(mention | span | {"linking": reply["entry"]})
    return d.FOUND_LINKS.of(rows).rename_columns({"linking": "entry"})
