"""Append-only tables in Parquet, which stay quick to read however often they are added to.

Each append is a segment: a folder with a file for each table, put in place by one rename. Small
segments are merged now and then. A segment's name says which appends it holds, so the folder
needs no index, and a merge that is killed leaves either the parts or the whole in force.
"""

import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
from filelock import FileLock

from warehouse.errors import WorkspaceError
from warehouse.schema.declaration import Table
from warehouse.sql import Connection, nulls, parquet, scratch
from warehouse.store.files import is_held, link_or_copy, sync
from warehouse.store.permissions import file_mode

if TYPE_CHECKING:
    import pyarrow as pa

MERGE_FROM = 32
"""Segments that wait before they are merged. Each one costs a query under a millisecond."""
MAX_MERGED_BYTES = 64 << 20
"""A larger segment is never merged again, which bounds the time of any one merge."""
ROW_GROUP_BYTES = 32 << 20
"""Rows are gathered up to this size before they are written, since small groups are slow."""
_NAME = re.compile(r"([0-9]{9})-([0-9]{9})-([0-9]+)").fullmatch

Rows = Mapping[Table, Iterable["pa.Table"]]


@dataclass(frozen=True)
class Segment:
    """The appends `first` to `last`. A higher `revision` has had rows taken out."""

    root: Path
    first: int
    last: int
    revision: int = 0

    @property
    def path(self) -> Path:
        return self.root / f"{self.first:09}-{self.last:09}-{self.revision}"

    @property
    def bytes(self) -> int:
        return sum(file.stat().st_size for file in self.path.iterdir())

    def batches(self, table: Table) -> Iterator["pa.Table"]:
        """Yield a table's rows, a row group at a time."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self.path / table.file) as file:
                yield from map(file.read_row_group, range(file.num_row_groups))
        except (pa.ArrowInvalid, FileNotFoundError) as error:
            raise WorkspaceError(f"{self.path / table.file} is damaged: {error}") from None


@dataclass(frozen=True)
class Segments:
    """A folder of segments of these tables. `append` and `revise` are called within `locked`."""

    root: Path
    tables: Sequence[Table]
    workspace: Path
    """The folder whose readers may read the segments."""

    def live(self) -> list[Segment]:
        """Return the segments in force, oldest first."""
        found: list[Segment] = []
        for segment in self._all():
            if not found or segment.first > found[-1].last:
                found.append(segment)
        return found

    def gaps(self) -> list[range]:
        """Return the appends that no segment holds, though later ones are there."""
        live = self.live()
        ends = [0, *(segment.last for segment in live)]
        missing = (range(end + 1, after.first) for end, after in zip(ends, live, strict=False))
        return [numbers for numbers in missing if numbers]

    @property
    def next_number(self) -> int:
        """The number that the next append will have."""
        return max((segment.last for segment in self._all()), default=0) + 1

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """Keep other writers out, and yield a database with a view for each table."""
        with self._lock(), scratch(self.root / ".spill") as db:
            live = self.live()
            try:
                for table in self.tables:
                    files = [segment.path / table.file for segment in live]
                    rows = parquet(*files) if files else f"(SELECT {nulls(table.columns)} LIMIT 0)"
                    db.execute(f"CREATE VIEW {table.name} AS FROM {rows}")
                yield db
            except duckdb.Error as error:
                if not any(segment.path.name in str(error) for segment in live):
                    raise
                cause = str(error).partition("\n")[0]
                raise WorkspaceError(f"{self.root} is damaged: {cause}") from None

    def append(self, rows: Rows) -> None:
        """Add rows to some of the tables, all at once or not at all. They are read in order."""
        number = self.next_number
        self._write(Segment(self.root, number, number), rows)
        self._merge()

    def revise(self, segment: Segment, change: Callable[[Table, "pa.Table"], "pa.Table"]) -> None:
        """Replace a segment by one whose rows have passed through `change`."""

        def changed(table: Table) -> Iterator["pa.Table"]:
            return (change(table, batch) for batch in segment.batches(table))

        revised = Segment(self.root, segment.first, segment.last, segment.revision + 1)
        self._write(revised, {table: changed(table) for table in self.tables})

    def sweep(self, in_use: Collection[Path] = (), grace_seconds: float = 0) -> None:
        """Delete the drafts of dead processes, and the segments that have been replaced.

        A segment stays while one of its files is `in_use`, or its successor is that recent.
        """
        used = {file.parent for file in in_use}
        with self._lock():
            for folder in (self.root / ".spill", *self.root.glob(".draft-*")):
                if not is_held(folder / ".lock"):
                    shutil.rmtree(folder, ignore_errors=True)
            live = self.live()
            for segment in set(self._all()) - set(live):
                successor = next(one for one in live if one.first <= segment.first <= one.last)
                age = abs(time.time() - successor.path.stat().st_mtime)
                if segment.path not in used and age >= grace_seconds:
                    shutil.rmtree(segment.path)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield a folder for work in progress, which `sweep` deletes if this process dies."""
        folder = self.root / f".draft-{uuid.uuid4().hex}"
        own = FileLock(folder / ".lock")
        with self._lock():  # So that no sweep finds it before it is held.
            folder.mkdir()
            own.acquire()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            own.release()

    def copy_to(self, root: Path) -> None:
        """Copy the segments in force, as hard links where that is possible."""
        with self._lock():
            for segment in self.live():
                shutil.copytree(segment.path, root / segment.path.name, copy_function=_link)

    def _lock(self) -> FileLock:
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / ".lock")

    def _all(self) -> list[Segment]:
        """Return every segment, each before those that it replaces."""
        found = [
            Segment(self.root, *map(int, name.groups()))
            for name in map(_NAME, os.listdir(self.root) if self.root.exists() else [])  # noqa: PTH208
            if name
        ]
        return sorted(found, key=lambda one: (one.first, -one.last, -one.revision))

    def _merge(self) -> None:
        """Merge the newest segments, back to one that is larger than all after it together.

        A row is then rewritten only when its segment doubles.
        """
        live = self.live()
        if len(live) < MERGE_FROM:
            return
        start = len(live) - 1
        later_bytes = 0
        for at in reversed(range(len(live))):
            size = live[at].bytes
            if size > MAX_MERGED_BYTES or later_bytes > 2 * MAX_MERGED_BYTES:
                break
            if size <= later_bytes:
                start = at
            later_bytes += size
        parts = live[start:]
        if len(parts) < MERGE_FROM // 2:
            return

        def joined(table: Table) -> Iterator["pa.Table"]:
            return (batch for part in parts for batch in part.batches(table))

        merged = Segment(self.root, parts[0].first, parts[-1].last)
        self._write(merged, {table: joined(table) for table in self.tables})

    def _write(self, segment: Segment, rows: Rows) -> None:
        draft = self.root / f".draft-{uuid.uuid4().hex}"
        draft.mkdir()
        try:
            for table in dict.fromkeys([*rows, *self.tables]):
                file = draft / table.file
                write_parquet(file, table, rows.get(table, ()))
                file.chmod(file_mode(self.workspace))
                sync(file)
            sync(draft)
            draft.rename(segment.path)
            sync(self.root)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def write_parquet(file: Path, table: Table, batches: Iterable["pa.Table"]) -> None:
    """Write batches of a table as they come, in row groups of an even size."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = table.arrow
    waiting: list[pa.Table] = []
    size = 0
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in batches:
            waiting.append(batch.select(table.names).cast(schema))
            size += batch.nbytes
            if size >= ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(waiting))
                waiting = []
                size = 0
        if any(map(len, waiting)):
            writer.write_table(pa.concat_tables(waiting))


def _link(source: str, target: str) -> None:
    link_or_copy(Path(source), Path(target))
