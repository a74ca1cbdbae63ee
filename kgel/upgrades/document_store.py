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
from functools import lru_cache
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from etl.corpora.link_requests import read_requests
from etl.errors import InputError
from warehouse.runs.events import RunEnd, parse_time
from warehouse.runs.journal import Journal
from warehouse.schema.declaration import Row, Table
from warehouse.store import documents as d
from warehouse.store.artifacts import Artifact
from warehouse.store.files import beside, digest
from warehouse.store.identity import MAX_EDITED_SHARE, SUFFIX_LENGTH, FileVersions
from warehouse.store.permissions import restrict_to_readers_of
from warehouse.store.segments import Rows
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")
INBOX_STAGE = "annotate"
"""The name that format 1 gave to the inbox's stage, and to its table of settings."""
MAX_CACHED_FILES = 16
"""A file that was written anew each night is then read once, and not once for each night."""

Runs = dict[str, RunEnd]
"""By the id of each artifact of the inbox, the end of the last run that published it."""


def move_documents_to_the_store(workspace: Workspace) -> None:
    """Fill the store by one append, and only then delete the artifacts with the same text."""
    runs = _runs_of_artifacts(Journal(workspace))
    intact = {name: end for name, end in runs.items() if _has(workspace, name, d.LINKED_DOCUMENTS)}
    damaged = {name: end for name, end in runs.items() if name not in intact}
    store = d.document_store(workspace)
    with store.lock():
        if runs and not store.live():
            _warn_of_losses(workspace, damaged)
            store.append(_Migration(workspace, intact).tables())
    for file in workspace.artifacts.glob(f"[!.]*/{d.LINKED_DOCUMENTS.file}"):
        if file.parent.name not in damaged:
            shutil.rmtree(file.parent.rename(beside(file.parent)))
    for file in workspace.work.glob(f"*/draft/{d.LINKED_DOCUMENTS.file}"):
        shutil.rmtree(file.parent)


def _runs_of_artifacts(journal: Journal) -> Runs:
    """Return the inbox's artifacts with their runs, newest first."""
    runs: Runs = {}
    for end in reversed(journal.ends()):
        if entry := end.published.get(INBOX_STAGE):
            runs.setdefault(entry["artifact"], end)
    return runs


def _warn_of_losses(workspace: Workspace, damaged: Runs) -> None:
    journal = Journal(workspace)
    for name, end in damaged.items():
        if not journal.is_pruned(end.run_id):
            log.warning(
                "the documents of run %s are lost with %s: those whose files are still in the "
                "inbox will be read again",
                end.run_id,
                workspace.artifacts / name,
            )


@dataclass
class _DocIds:
    """Gives each document one `doc_id` for all its versions, which come newest first.

    These are the rules of `warehouse/store/identity.sql`, run backwards in time, so that the
    documents which the views showed keep their `doc_id`, and the hidden ones get the suffix.
    """

    by_key: dict[tuple[object, ...], str] = field(default_factory=dict)
    """The `doc_id` for each key that `_keys` has given."""
    taken: set[str] = field(default_factory=set)
    later_texts: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By text file, its text and `doc_id` in the run after the one at hand."""

    def assign(self, rows: list[Row]) -> None:
        """Set the `doc_id` in the rows of one file, as one run read it."""
        uses_of_id = Counter(row["id"] for row in rows)
        self._forget_row_numbers(rows)
        for row in reversed(rows):
            keys = self._keys(row, is_only_use=uses_of_id[row["id"]] == 1)
            is_plain_text = row["doc_id"] == row["file"]
            doc_id = self._known(row, keys, is_plain_text) or self._new(row["doc_id"], keys)
            for key in keys:
                self.by_key.setdefault(key, doc_id)
            if is_plain_text:
                self.later_texts[row["file"]] = row["text"], doc_id
            row["doc_id"] = doc_id

    @staticmethod
    def _keys(row: Row, is_only_use: bool) -> list[tuple[object, ...]]:
        """Return the keys by which another version of the same document would be known."""
        if row["id"] is None:
            return [(row["file"], row["fingerprint"], row["occurrence"])]
        if is_only_use:
            return [(row["fingerprint"],), (row["file"], row["id"])]
        return [(row["fingerprint"],)]

    def _forget_row_numbers(self, rows: list[Row]) -> None:
        """Stop joining a file's documents by their ids, if most ids changed their documents."""
        kept = [row for row in rows if (row["file"], row["id"]) in self.by_key]
        changed = [row for row in kept if (row["fingerprint"],) not in self.by_key]
        if len(changed) > max(1, MAX_EDITED_SHARE * len(kept)):
            for row in changed:
                self.by_key.pop((row["file"], row["id"]), None)

    def _known(self, row: Row, keys: list[tuple[object, ...]], is_plain_text: bool) -> str | None:
        """Return the `doc_id` of a newer version of the same document, if there is one."""
        for key in keys:
            if key in self.by_key:
                return self.by_key[key]
        if is_plain_text and row["file"] in self.later_texts:
            later_text, doc_id = self.later_texts[row["file"]]
            if later_text.startswith(row["text"]):
                return doc_id
        return None

    def _new(self, doc_id: str, keys: list[tuple[object, ...]]) -> str:
        """Take this `doc_id`, with a suffix if another document has it."""
        if doc_id in self.taken:
            doc_id = f"{doc_id}~{digest(keys)[:SUFFIX_LENGTH]}"
        self.taken.add(doc_id)
        return doc_id


@dataclass
class _Migration:
    """Turns each row of the artifacts' documents into one version with one linking."""

    workspace: Workspace
    runs: Runs
    doc_ids: _DocIds = field(default_factory=_DocIds)
    next_entry: Iterator[int] = field(default_factory=lambda: count(d.ROWS_PER_APPEND + 1))
    entries: dict[str, dict[tuple[str, int], int]] = field(default_factory=dict)
    """By artifact with intact links, the `entry` that each file and line has been given."""
    linkings: list[Row] = field(default_factory=list)
    arrivals: dict[tuple[str, str], Row] = field(default_factory=dict)
    """The arrival of each file and hash whose documents were taken."""

    def tables(self) -> Rows:
        """Return the store's rows. The later tables come from what reading the versions notes."""
        return {
            d.VERSIONS: (self._versions(name, end) for name, end in self.runs.items()),
            d.LINKINGS: self._linkings(),
            d.FOUND_LINKS: self._links(),
            d.ARRIVALS: self._arrivals(),
        }

    def _versions(self, name: str, end: RunEnd) -> pa.Table:
        """Return the versions in one artifact, and note their arrivals and linkings."""
        states = {row["file"]: row for row in self._read(name, d.INBOX_FILES)}
        by_file = defaultdict(list)
        for row in self._read(name, d.LINKED_DOCUMENTS):
            by_file[row["file"]].append(row)
        settings = Journal(self.workspace).run(end.run_id).settings
        inbox = Path(settings[INBOX_STAGE]["inbox"])
        restrict_to_readers_of(self.workspace.root, (inbox / file for file in by_file))
        if _has(self.workspace, name, d.LINKS):  # Otherwise the next run links its documents.
            self.entries[name] = {}

        when: Row = {"read_at": _ended_at(end), "run_id": end.run_id}
        arrival_order = {file: states.get(file, {}).get("arrival") or 0 for file in by_file}
        versions = []
        for file in sorted(by_file, key=arrival_order.__getitem__, reverse=True):
            old_rows = by_file[file]
            self._note_arrival(old_rows, when)
            rows = _as_versions(old_rows, inbox / file)
            self.doc_ids.assign(rows)
            for old, row in zip(old_rows, rows, strict=True):
                entry = next(self.next_entry)
                version: Row = row | when | {"entry": entry, "version": old["version"]}
                versions.append(version)
                if name in self.entries:
                    self.entries[name][file, old["line"]] = entry
                    self._note_linking(version, old["model"], states.get(file, {}).get("artifact"))
        return d.VERSIONS.of(versions)

    def _note_arrival(self, old_rows: list[Row], when: Row) -> None:
        file = old_rows[0]["file"]
        sha256 = old_rows[0]["version"]
        arrival = {"file": file, "sha256": sha256, "is_change": True, "documents": len(old_rows)}
        self.arrivals.setdefault((file, sha256), arrival | when)

    def _note_linking(self, version: Row, model: str, package: str | None) -> None:
        self.linkings.append(
            {
                "linking": version["entry"],
                "entry": version["entry"],
                "model": model,
                "artifact": package,
                "linked_at": version["read_at"],
                "run_id": version["run_id"],
            }
        )

    def _linkings(self) -> Iterator[pa.Table]:
        yield d.LINKINGS.of(self.linkings)

    def _links(self) -> Iterator[pa.Table]:
        for name, entries in self.entries.items():
            rows = self._read(name, d.LINKS)
            links = [row | {"linking": entries[row["file"], row["line"]]} for row in rows]
            yield d.FOUND_LINKS.of(links)

    def _arrivals(self) -> Iterator[pa.Table]:
        """Yield the files. One that had an error has no hash, so that its good lines are read."""
        yield d.ARRIVALS.of(list(self.arrivals.values()))
        if not self.runs:
            return
        newest, end = next(iter(self.runs.items()))
        just_after = {"read_at": _ended_at(end) + 1, "run_id": end.run_id}
        unread = [
            state | just_after | {"sha256": None, "is_change": True}
            for state in self._read(newest, d.INBOX_FILES)
            if state["error"] or not state["documents"]
        ]
        yield d.ARRIVALS.of(unread)

    def _read(self, name: str, table: Table) -> list[Row]:
        """Return a table's rows as format 1 wrote them, or none if its file is damaged."""
        if not _has(self.workspace, name, table):
            return []
        return pq.ParquetFile(self.workspace.artifacts / name / table.file).read().to_pylist()


def _has(workspace: Workspace, name: str, table: Table) -> bool:
    """Return whether the artifact with this id has the table's file, intact."""
    return Artifact(workspace.artifacts / name).is_intact(workspace, table.file)


def _as_versions(old_rows: list[Row], path: Path) -> list[Row]:
    """Return the rows that the store would have had for the documents of one file."""
    file = old_rows[0]["file"]
    mentions = _given_mentions(path)
    versions = FileVersions(file)
    rows = []
    for old in old_rows:
        fields = json.loads(old["extra"]) | {"mentions": mentions.get(old["text"])}
        if old["doc_id"] != f"{file}:{old['line']}":
            fields["id"] = old["doc_id"]
        is_plain_text = old["doc_id"] == file
        rows.append(versions.add(fields, old["doc_id"], old["text"], old["line"], is_plain_text))
    return rows


@lru_cache(maxsize=MAX_CACHED_FILES)
def _given_mentions(path: Path) -> dict[str, object]:
    """Return, by text, the mentions that come with a file's documents, if it is still there.

    Format 1 did not record whether they were given or found.
    """
    mentions = {}
    with suppress(OSError, InputError):
        for request in read_requests(path, path.name):
            if request.has_spans:
                mentions[request.document.text] = request.raw.get("mentions")
    return mentions


def _ended_at(end: RunEnd) -> int:
    """Return when a run ended, in nanoseconds since 1970, as the store keeps times."""
    microseconds = round(parse_time(end.at).timestamp() * 1e6)
    return microseconds * 1000
