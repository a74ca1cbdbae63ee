"""Append-only tables in Parquet, which stay quick to read however often they are added to.

Each append is a segment: a folder with a file for each table, put in place by one rename. Small
segments are merged now and then. A segment's name says which appends it holds, so the folder
needs no index, and a merge that is killed leaves either the parts or the whole in force.
"""

import re
import shutil
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
from filelock import FileLock

from warehouse.errors import WorkspaceError
from warehouse.schema.declaration import Table
from warehouse.sql import Connection, no_rows, parquet, scratch
from warehouse.store.artifacts import ROW_GROUP_BYTES
from warehouse.store.files import is_held, link_or_copy, sync
from warehouse.store.permissions import file_mode

if TYPE_CHECKING:
    import pyarrow as pa

MAX_SEGMENTS = 32
"""Merging begins at this many segments. Each one costs a query under a millisecond."""
MAX_MERGED_BYTES = 64 << 20
"""A larger segment is never merged again, which bounds the time of any one merge."""
_SEGMENT_NAME = re.compile(r"([0-9]{9})-([0-9]{9})-([0-9]+)")

Rows = Mapping[Table, Iterable["pa.Table"]]
"""For each of some tables, its rows in batches."""


@dataclass(frozen=True)
class Segment:
    """The folder of the appends `first` to `last`. A higher `revision` has had rows taken out."""

    root: Path
    first: int
    last: int
    revision: int = 0

    @property
    def path(self) -> Path:
        """Its folder."""
        return self.root / f"{self.first:09}-{self.last:09}-{self.revision}"

    @property
    def bytes(self) -> int:
        """Its size on disk."""
        return sum(file.stat().st_size for file in self.path.iterdir())

    def holds(self, append: int) -> bool:
        """Return whether it has the rows of the append with this number."""
        return self.first <= append <= self.last

    def batches(self, table: Table) -> Iterator[pa.Table]:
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
    """A folder of segments of these tables. Hold the lock while you `append` or `revise`."""

    root: Path
    tables: Sequence[Table]
    workspace: Path
    """The folder whose readers may read the segments."""
    database: Connection | None = None
    """The database that `kept_open` has opened, if any."""

    def live(self) -> list[Segment]:
        """Return the segments in force, oldest first."""
        live: list[Segment] = []
        for segment in self._all():
            if not live or segment.first > live[-1].last:
                live.append(segment)
        return live

    def gaps(self) -> list[range]:
        """Return the appends that no segment holds, though later ones are there."""
        gaps = []
        expected = 1
        for segment in self.live():
            if segment.first > expected:
                gaps.append(range(expected, segment.first))
            expected = segment.last + 1
        return gaps

    @property
    def next_number(self) -> int:
        """The number that the next append will have."""
        return max((segment.last for segment in self._all()), default=0) + 1

    def lock(self) -> FileLock:
        """Return the lock that keeps other writers out."""
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / ".lock")

    @contextmanager
    def kept_open(self) -> Iterator[Segments]:
        """Yield these segments with one DuckDB database, which every call of `locked` reuses."""
        with self.draft() as folder, scratch(folder / "spill") as database:
            yield replace(self, database=database)

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """Keep other writers out, and yield a connection with a view for each table.

        Create only temporary tables and views on it, since its database may outlast it.
        """
        with self.lock(), self._connect() as db:
            live = self.live()
            try:
                for table in self.tables:
                    files = [segment.path / table.file for segment in live]
                    query = f"FROM {parquet(*files)}" if files else no_rows(table.columns)
                    db.execute(f"CREATE TEMP VIEW {table.name} AS {query}")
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

    def revise(self, segment: Segment, change: Callable[[Table, pa.Table], pa.Table]) -> None:
        """Replace a segment by one whose rows have passed through `change`."""

        def changed(table: Table) -> Iterator[pa.Table]:
            return (change(table, batch) for batch in segment.batches(table))

        revised = replace(segment, revision=segment.revision + 1)
        self._write(revised, {table: changed(table) for table in self.tables})

    def sweep(self, in_use: Collection[Path] = (), grace_seconds: float = 0) -> None:
        """Delete the drafts of dead processes, and the segments that have been replaced.

        A segment stays while one of its files is `in_use`, or its successor is that recent.
        """
        folders_in_use = {file.parent for file in in_use}
        with self.lock():
            for folder in (self.root / ".spill", *self.root.glob(".draft-*")):
                if not is_held(folder / ".lock"):
                    shutil.rmtree(folder, ignore_errors=True)
            live = self.live()
            for segment in set(self._all()) - set(live):
                successor = next(other for other in live if other.holds(segment.first))
                age = abs(time.time() - successor.path.stat().st_mtime)
                if segment.path not in folders_in_use and age >= grace_seconds:
                    shutil.rmtree(segment.path)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield a folder for work in progress, which `sweep` deletes if this process dies."""
        folder = self.root / f".draft-{uuid.uuid4().hex}"
        draft_lock = FileLock(folder / ".lock")
        with self.lock():  # So that no sweep finds it before it is held.
            folder.mkdir()
            draft_lock.acquire()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            draft_lock.release()

    def copy_to(self, root: Path) -> None:
        """Copy the segments in force, as hard links where that is possible."""
        with self.lock():
            for segment in self.live():
                shutil.copytree(segment.path, root / segment.path.name, copy_function=link_or_copy)

    def _connect(self) -> Connection:
        return scratch(self.root / ".spill") if self.database is None else self.database.cursor()

    def _all(self) -> list[Segment]:
        """Return every segment, each before those that it replaces."""
        if not self.root.exists():
            return []
        matches = (_SEGMENT_NAME.fullmatch(path.name) for path in self.root.iterdir())
        segments = [Segment(self.root, *map(int, match.groups())) for match in matches if match]
        return sorted(segments, key=lambda s: (s.first, -s.last, -s.revision))

    def _merge(self) -> None:
        """Merge the newest segments into one, if there are enough of them."""
        live = self.live()
        if len(live) < MAX_SEGMENTS:
            return
        parts = _mergeable(live)
        if len(parts) < MAX_SEGMENTS // 2:  # So few would soon have to be merged again.
            return

        def joined(table: Table) -> Iterator[pa.Table]:
            return (batch for part in parts for batch in part.batches(table))

        merged = Segment(self.root, parts[0].first, parts[-1].last)
        self._write(merged, {table: joined(table) for table in self.tables})

    def _write(self, segment: Segment, rows: Rows) -> None:
        """Write a segment in a draft folder, and put it in place by one rename."""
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


def _mergeable(segments: list[Segment]) -> list[Segment]:
    """Return the newest segments, back to the oldest that is no larger than all after it together.

    A row is then rewritten only when its segment doubles.
    """
    start = len(segments) - 1
    later_bytes = 0
    for index in reversed(range(len(segments))):
        size = segments[index].bytes
        if size > MAX_MERGED_BYTES or later_bytes > 2 * MAX_MERGED_BYTES:
            break
        if size <= later_bytes:
            start = index
        later_bytes += size
    return segments[start:]


def write_parquet(file: Path, table: Table, batches: Iterable[pa.Table]) -> None:
    """Write batches of a table as they come, gathered into row groups: small ones are slow."""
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
