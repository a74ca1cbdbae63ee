"""Artifacts: immutable folders, named by their content and published by one rename."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warehouse.errors import WorkspaceError
from warehouse.schema.declaration import Table
from warehouse.store.files import digest, file_hash, link_or_copy, read_json, sync, write_json
from warehouse.store.permissions import file_mode
from warehouse.store.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

MANIFEST = "manifest.json"
"""The file that lists an artifact's other files, with their hashes."""
ID_LENGTH = 20
"""The hex digits of an artifact's id: 80 bits, too many for two to meet by chance."""
ROW_GROUP_BYTES = 32 << 20
"""About the size of a row group, which is what a reader must hold in memory at once."""
ROW_GROUP_STEP = 1024
"""A row group's rows are a multiple of this, so that spare bytes in memory seldom change a file."""
MIN_ROW_GROUP_ROWS = 256
"""The rows of a row group where they are so wide that not even one step would fit."""


@dataclass(frozen=True)
class Artifact:
    """The published output of a stage: a folder of files that never change."""

    path: Path

    @property
    def id(self) -> str:
        """The hash of its content, which is also its folder's name."""
        return self.path.name

    @cached_property
    def files(self) -> dict[str, dict[str, Any]]:
        """By name, each file's `sha256` and `bytes`, and a table's `rows`."""
        return dict(read_json(self.path / MANIFEST))

    @property
    def rows(self) -> int:
        """The number of rows in all its tables."""
        return sum(file.get("rows", 0) for file in self.files.values())

    def file(self, table: Table) -> Path:
        """Return the path of a table's Parquet file."""
        return self.path / table.file

    def read(self, table: Table, *columns: str) -> pa.Table:
        """Read these columns of a table, or else all.

        A column that the file lacks is null, since a DAG run may go on after an upgrade with the
        artifacts of the release before.
        """
        import pyarrow as pa
        import pyarrow.parquet as pq

        rows = pq.ParquetFile(self.file(table)).read(columns or None)
        for name in columns or table.names:
            if name not in rows.column_names:
                rows = rows.append_column(name, pa.nulls(len(rows), table.arrow.field(name).type))
        return rows

    def pieces(self, table: Table) -> Iterator[pa.Table]:
        """Read a table one row group at a time."""
        import pyarrow.parquet as pq

        file = pq.ParquetFile(self.file(table))
        return map(file.read_row_group, range(file.num_row_groups))

    def is_intact(self, workspace: Workspace, *names: str) -> bool:
        """Return whether these files, or else all, are as they were written."""
        try:
            return _content_id(self.files) == self.id and all(
                file_hash(self.path / name, workspace.hashes) == self.files[name]["sha256"]
                for name in names or self.files
            )
        except FileNotFoundError, WorkspaceError:
            return False

    def claim(self, workspace: Workspace) -> bool:
        """Keep it from `kgel prune` until the calling stage ends, and return if it is intact."""
        with workspace.storing(), suppress(FileNotFoundError):
            os.utime(self.path)
        return self.is_intact(workspace)


class Draft:
    """An artifact being written. Other files than tables may be put straight into `path`."""

    def __init__(self, path: Path) -> None:
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        self.path = path
        self._rows: dict[str, int] = {}

    def write(self, table: Table, data: pa.Table | Mapping[str, Any], **columns: Any) -> None:
        """Check a table's key, sort the rows by it, and store them.

        `columns` are added to `data`, or replace its own. Each is an array, or one value for all.
        """
        import pyarrow as pa

        rows = data if isinstance(data, pa.Table) else pa.table(data)
        for name, value in columns.items():
            if name in rows.column_names:
                rows = rows.drop_columns(name)
            is_array = isinstance(value, pa.Array | pa.ChunkedArray)
            rows = rows.append_column(name, value if is_array else pa.repeat(value, len(rows)))
        rows = _in_key_order(table, rows.select(table.names).cast(table.arrow))
        size = _rows_per_group(rows)
        self.stream(table, (rows.slice(start, size) for start in range(0, len(rows), size)))

    def stream(self, table: Table, parts: Iterable[pa.Table]) -> None:
        """Store a table part by part, for one too large for memory. Its key is not checked."""
        self.stream_together([table], ([part] for part in parts))

    def stream_together(
        self, tables: Sequence[Table], batches: Iterable[Sequence[pa.Table]]
    ) -> None:
        """Store several tables part by part. Each batch has a part of each table."""
        with ExitStack() as stack:
            writers = []
            for table in tables:
                writers.append(stack.enter_context(_writer(self.path / table.file, table)))
                self._rows[table.file] = 0
            for batch in batches:
                for table, writer, part in zip(tables, writers, batch, strict=True):
                    writer.write_table(part.select(table.names).cast(table.arrow).combine_chunks())
                    self._rows[table.file] += len(part)

    def share(self, source: Artifact, *names: str) -> None:
        """Take files from another artifact. They use no more disk where links are possible."""
        for name in names:
            link_or_copy(source.path / name, self.path / name)
            if "rows" in source.files[name]:
                self._rows[name] = source.files[name]["rows"]

    def publish(self, workspace: Workspace) -> Artifact:
        """Move the draft among the artifacts, unless an intact one has the same content."""
        files = self._seal(file_mode(workspace.root))
        destination = workspace.artifacts / _content_id(files)
        workspace.artifacts.mkdir(exist_ok=True)
        with workspace.storing():
            if not Artifact(destination).is_intact(workspace):
                shutil.rmtree(destination, ignore_errors=True)
                self.path.rename(destination)
                sync(workspace.artifacts)
            os.utime(destination)  # This claims it, as `Artifact.claim` does.
        return Artifact(destination)

    def _seal(self, mode: int) -> dict[str, dict[str, Any]]:
        """Give the files their mode, flush them, and write and return their manifest."""
        files: dict[str, dict[str, Any]] = {}
        for path in sorted(filter(Path.is_file, self.path.rglob("*"))):
            name = path.relative_to(self.path).as_posix()
            files[name] = {"sha256": file_hash(path), "bytes": path.stat().st_size}
            if name in self._rows:
                files[name]["rows"] = self._rows[name]
            path.chmod(mode)
            sync(path)
        write_json(self.path / MANIFEST, files)
        return files


def _writer(file: Path, table: Table) -> pq.ParquetWriter:
    """Open a Parquet file. Only tables of text are compressed: numbers and vectors gain little."""
    import pyarrow.parquet as pq

    text_columns = [column.name for column in table.columns if column.type == "VARCHAR"]
    codec = "snappy" if text_columns and "vector" not in table.names else "none"
    return pq.ParquetWriter(file, table.arrow, compression=codec, use_dictionary=text_columns)


def _rows_per_group(rows: pa.Table) -> int:
    fitting = ROW_GROUP_BYTES * len(rows) // max(rows.nbytes, 1)
    return max(fitting - fitting % ROW_GROUP_STEP, MIN_ROW_GROUP_ROWS)


def _content_id(files: Mapping[str, Mapping[str, Any]]) -> str:
    return digest({name: file["sha256"] for name, file in files.items()})[:ID_LENGTH]


def _in_key_order(table: Table, rows: pa.Table) -> pa.Table:
    """Return the rows sorted by the table's key, or raise if that is null or repeated."""
    import pyarrow.compute as pc

    if not table.key or not len(rows):
        return rows
    keys = rows.select(table.key)
    if any(column.null_count for column in keys.columns):
        raise ValueError(f"{table.name} has a null in its key {table.key}")
    if len(keys.group_by(table.key).aggregate([])) < len(rows):
        raise ValueError(f"{table.name} has two rows with the same key {table.key}")
    order = pc.sort_indices(keys, [(name, "ascending") for name in table.key]).to_numpy()
    is_sorted = (order[1:] > order[:-1]).all()
    return rows if is_sorted else rows.take(order)
