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

MANIFEST = "manifest.json"
GROUP_BYTES = 32 << 20


@dataclass(frozen=True)
class Artifact:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @cached_property
    def files(self) -> dict[str, dict[str, Any]]:
        """Each file's `sha256` and `bytes`, and a table's `rows`."""
        return dict(read_json(self.path / MANIFEST))

    @property
    def rows(self) -> int:
        return sum(file.get("rows", 0) for file in self.files.values())

    def file(self, table: Table) -> Path:
        return self.path / table.file

    def read(self, table: Table, *columns: str) -> "pa.Table":
        """Columns that were declared after the file was written are null."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        rows = pq.ParquetFile(self.file(table)).read(columns or None)
        for name in columns or table.names:
            if name not in rows.column_names:
                rows = rows.append_column(name, pa.nulls(len(rows), table.arrow.field(name).type))
        return rows

    def pieces(self, table: Table) -> Iterator["pa.Table"]:
        import pyarrow.parquet as pq

        file = pq.ParquetFile(self.file(table))
        return map(file.read_row_group, range(file.num_row_groups))

    def is_intact(self, workspace: Workspace, *names: str) -> bool:
        """Whether these files, or else all, are as they were written."""
        try:
            return _content_id(self.files) == self.id and all(
                file_hash(self.path / name, workspace.hashes) == self.files[name]["sha256"]
                for name in names or self.files
            )
        except (FileNotFoundError, WorkspaceError):
            return False

    def claim(self, workspace: Workspace) -> bool:
        """As `is_intact`, for a stage at work. `kgel prune` spares it until that stage ends."""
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

    def write(self, table: Table, data: "pa.Table | Mapping[str, Any]", **columns: Any) -> None:
        """Check, sort and store a table. `columns` are put in it: arrays, or one value for all."""
        import pyarrow as pa

        rows = data if isinstance(data, pa.Table) else pa.table(data)
        for name, value in columns.items():
            if name in rows.column_names:
                rows = rows.drop_columns(name)
            is_array = isinstance(value, pa.Array | pa.ChunkedArray)
            rows = rows.append_column(name, value if is_array else pa.repeat(value, len(rows)))
        rows = _in_key_order(table, rows.select(table.names).cast(table.arrow))
        size = max(1, GROUP_BYTES * len(rows) // max(rows.nbytes, 1) // 1024 * 1024 or 256)
        self.stream(table, (rows.slice(at, size) for at in range(0, len(rows), size)))

    def stream(self, table: Table, parts: Iterable["pa.Table"]) -> None:
        """Store a table too large for memory, as it comes."""
        self.stream_together([table], ([part] for part in parts))

    def stream_together(
        self, tables: Sequence[Table], batches: Iterable[Sequence["pa.Table"]]
    ) -> None:
        """As `stream`, where each batch has a part of each table."""
        import pyarrow.parquet as pq

        with ExitStack() as stack:
            writers = []
            for table in tables:
                text = [column.name for column in table.columns if column.type == "VARCHAR"]
                codec = "none" if "vector" in table.names or not text else "snappy"
                writer = pq.ParquetWriter(
                    self.path / table.file, table.arrow, compression=codec, use_dictionary=text
                )
                writers.append(stack.enter_context(writer))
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
        files: dict[str, dict[str, Any]] = {}
        for path in sorted(path for path in self.path.rglob("*") if path.is_file()):
            name = path.relative_to(self.path).as_posix()
            files[name] = {"sha256": file_hash(path), "bytes": path.stat().st_size}
            if name in self._rows:
                files[name]["rows"] = self._rows[name]
            path.chmod(file_mode(workspace.root))
            sync(path)
        write_json(self.path / MANIFEST, files)

        home = workspace.artifacts / _content_id(files)
        workspace.artifacts.mkdir(exist_ok=True)
        with workspace.storing():
            if not Artifact(home).is_intact(workspace):
                shutil.rmtree(home, ignore_errors=True)
                self.path.rename(home)
                sync(workspace.artifacts)
            os.utime(home)
        return Artifact(home)


def _content_id(files: Mapping[str, Mapping[str, Any]]) -> str:
    return digest({name: file["sha256"] for name, file in files.items()})[:20]


def _in_key_order(table: Table, rows: "pa.Table") -> "pa.Table":
    import pyarrow.compute as pc

    if not table.key or not len(rows):
        return rows
    keys = rows.select(table.key)
    if any(column.null_count for column in keys.columns):
        raise ValueError(f"{table.name} has a null in its key {table.key}")
    if len(keys.group_by(table.key).aggregate([])) < len(rows):
        raise ValueError(f"{table.name} has two rows with the same key {table.key}")
    order = pc.sort_indices(keys, [(name, "ascending") for name in table.key]).to_numpy()
    return rows if (order[1:] > order[:-1]).all() else rows.take(order)
