"""Move the documents of a workspace of format 1 out of its artifacts, and into the store.

Each run of the inbox published an artifact with the documents and links that were new, and the
state of every file. Every one that is left is taken, also if the views had lost sight of it.
"""

import json
import logging
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from etl.corpora.documents import Document
from etl.corpora.link_requests import Request, read_requests
from etl.errors import InputError
from kgel.stages.inbox.reading import Row, version_of
from warehouse.runs.events import RunEnd
from warehouse.runs.journal import Journal
from warehouse.schema.declaration import Table
from warehouse.store import documents as d
from warehouse.store.artifacts import Artifact
from warehouse.store.files import beside, digest
from warehouse.store.permissions import restrict_to_readers_of
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")
FILES_REMEMBERED = 16
"""A file that was written anew each night is then read once, and not once for each night."""


def move_documents_to_the_store(workspace: Workspace) -> None:
    """Fill the store by one append, and only then delete the artifacts with the same text."""
    records = Journal(workspace)
    runs = _last_runs_of_artifacts(records)
    store = d.document_store(workspace)
    damaged = set()
    for name, ending in runs.items():
        artifact = Artifact(workspace.artifacts / name)
        if not artifact.is_intact(workspace, d.LINKED_DOCUMENTS.file):
            damaged.add(name)
            if not store.live() and not records.is_pruned(ending.run_id):
                log.warning(
                    "the documents of run %s are lost with %s: those whose files are still in the "
                    "inbox will be read again",
                    *(ending.run_id, artifact.path),
                )

    with store.locked():
        if runs and not store.live():
            migration = _Migration(workspace, {n: e for n, e in runs.items() if n not in damaged})
            # The later tables are made from what is noted while the versions are written.
            store.append(
                {
                    d.VERSIONS: migration.versions(),
                    d.LINKINGS: migration.linkings(),
                    d.FOUND_LINKS: migration.links(),
                    d.ARRIVALS: migration.arrivals(),
                }
            )
    for file in workspace.artifacts.glob(f"[!.]*/{d.LINKED_DOCUMENTS.file}"):
        if file.parent.name not in damaged:
            shutil.rmtree(file.parent.rename(beside(file.parent)))
    for file in workspace.work.glob(f"*/draft/{d.LINKED_DOCUMENTS.file}"):
        shutil.rmtree(file.parent)


def _last_runs_of_artifacts(records: Journal) -> dict[str, RunEnd]:
    """Return each artifact of the inbox with the ending that last published it, newest first."""
    runs: dict[str, RunEnd] = {}
    for ending in reversed(records.endings()):
        if entry := ending.published.get("annotate"):
            runs.setdefault(entry["artifact"], ending)
    return runs


@dataclass
class _Migration:
    """Turns each row of the artifacts' documents into one version with one linking."""

    workspace: Workspace
    runs: dict[str, RunEnd]
    entries: dict[str, dict[tuple[str, int], int]] = field(default_factory=dict)
    """By artifact, the number that each file and line has been given."""
    linked: list[Row] = field(default_factory=list)
    files: dict[tuple[str, str], Row] = field(default_factory=dict)
    """The arrival of each file and hash whose documents were taken."""
    doc_ids: dict[tuple[object, ...], str] = field(default_factory=dict)
    """By what tells a document, its `doc_id`."""
    taken: set[str] = field(default_factory=set)
    texts: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By text file, its text and `doc_id` in the run after the one at hand."""

    def versions(self) -> Iterator[pa.Table]:
        """Yield the versions, newest first, so that what the views showed keeps its `doc_id`."""
        records = Journal(self.workspace)
        entry = d.ROWS_PER_APPEND
        for name, ending in self.runs.items():
            states = {row["file"]: row for row in self._read(name, d.INBOX_FILES)}
            by_file = defaultdict(list)
            for row in self._read(name, d.LINKED_DOCUMENTS):
                by_file[row["file"]].append(row)
            has_links = self._artifact(name).is_intact(self.workspace, d.LINKS.file)
            inbox = Path(records.run(ending.run_id).settings["annotate"]["inbox"])
            restrict_to_readers_of(self.workspace.root, (inbox / file for file in by_file))
            self.entries[name] = {}
            rows = []
            for file in sorted(by_file, key=lambda f: -(states.get(f, {}).get("arrival") or 0)):
                old_rows = by_file[file]
                when = {"read_at": _nanoseconds(ending.at), "run_id": ending.run_id}
                arrival = {"file": file, "sha256": old_rows[0]["version"], "is_change": True}
                self.files.setdefault(
                    (file, arrival["sha256"]), arrival | when | {"documents": len(old_rows)}
                )
                for old, row in zip(
                    old_rows, self._versions_of(old_rows, inbox / file), strict=True
                ):
                    entry += 1
                    rows.append(row | when | {"entry": entry, "version": old["version"]})
                    if has_links:  # Otherwise the next run links it.
                        self.entries[name][file, old["line"]] = entry
                        package = states.get(file, {}).get("artifact")
                        facts = {"model": old["model"], "artifact": package, "linking": entry}
                        self.linked.append(
                            facts | when | {"entry": entry, "linked_at": when["read_at"]}
                        )
            yield d.VERSIONS.of(rows)

    def linkings(self) -> Iterator[pa.Table]:
        yield d.LINKINGS.of(self.linked)

    def links(self) -> Iterator[pa.Table]:
        for name, entries in self.entries.items():
            rows = self._read(name, d.LINKS)
            yield d.FOUND_LINKS.of([r | {"linking": entries[r["file"], r["line"]]} for r in rows])

    def arrivals(self) -> Iterator[pa.Table]:
        """Yield the files. One that had an error has no hash, so that its good lines are read."""
        yield d.ARRIVALS.of(list(self.files.values()))
        for name, ending in list(self.runs.items())[:1]:
            when = {"read_at": _nanoseconds(ending.at) + 1, "run_id": ending.run_id}
            states = self._read(name, d.INBOX_FILES)
            unread = [row for row in states if row["error"] or not row["documents"]]
            yield d.ARRIVALS.of(
                [row | when | {"sha256": None, "is_change": True} for row in unread]
            )

    def _versions_of(self, old_rows: list[Row], path: Path) -> list[Row]:
        """Return the rows of one file, with the ids that today's rules give them."""
        file = old_rows[0]["file"]
        mentions = _given_mentions(path)
        occurrences = Counter[str]()
        rows = []
        for old in old_rows:
            given = json.loads(old["extra"]) | {"mentions": mentions.get(old["text"])}
            if old["doc_id"] != f"{file}:{old['line']}":
                given["id"] = old["doc_id"]
            document = Document(old["doc_id"], old["text"], old["line"])
            row = version_of(Request(given, document, old["doc_id"] == file), file)
            occurrences[row["fingerprint"]] += 1
            rows.append(row | {"occurrence": occurrences[row["fingerprint"]]})

        uses_of_id = Counter(row["id"] for row in rows)
        self._drop_row_numbers(rows)
        for row in reversed(rows):
            row["doc_id"] = self._doc_id(row, is_only_use=uses_of_id[row["id"]] == 1)
        return rows

    def _drop_row_numbers(self, rows: list[Row]) -> None:
        """Stop joining a file's documents by their ids, if most ids changed their documents."""
        shared = [row for row in rows if (row["file"], row["id"]) in self.doc_ids]
        changed = [row for row in shared if (row["fingerprint"],) not in self.doc_ids]
        if len(changed) > max(1, len(shared) / 2):
            for row in changed:
                self.doc_ids.pop((row["file"], row["id"]), None)

    def _doc_id(self, row: Row, is_only_use: bool) -> str:
        """Return the `doc_id` of a newer row of the same document, or else one that is free."""
        file = row["file"]
        keys: list[tuple[object, ...]] = [(file, row["fingerprint"], row["occurrence"])]
        if row["id"] is not None:
            keys = [(row["fingerprint"],), *([(file, row["id"])] if is_only_use else [])]
        doc_id = next((self.doc_ids[key] for key in keys if key in self.doc_ids), None)
        is_plain_text = row["doc_id"] == file
        if is_plain_text and file in self.texts and self.texts[file][0].startswith(row["text"]):
            doc_id = doc_id or self.texts[file][1]
        if doc_id is None:
            is_free = row["doc_id"] not in self.taken
            doc_id = row["doc_id"] if is_free else f"{row['doc_id']}~{digest(keys)[:10]}"
            self.taken.add(doc_id)
        for key in keys:
            self.doc_ids.setdefault(key, doc_id)
        if is_plain_text:
            self.texts[file] = row["text"], doc_id
        return doc_id

    def _artifact(self, name: str) -> Artifact:
        return Artifact(self.workspace.artifacts / name)

    def _read(self, name: str, table: Table) -> list[Row]:
        """Return a table's rows as format 1 wrote them, or none if its file is damaged."""
        artifact = self._artifact(name)
        if not artifact.is_intact(self.workspace, table.file):
            return []
        return pq.ParquetFile(artifact.file(table)).read().to_pylist()


@lru_cache(maxsize=FILES_REMEMBERED)
def _given_mentions(path: Path) -> dict[str, object]:
    """Return, by text, the mentions that come with a file's documents, if it is still there.

    Format 1 did not record whether they were given or found.
    """
    found = {}
    with suppress(OSError, InputError):
        for request in read_requests(path, path.name):
            if request.has_spans:
                found[request.document.text] = request.given.get("mentions")
    return found


def _nanoseconds(utc: str) -> int:
    return round(datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp() * 1e6) * 1000
