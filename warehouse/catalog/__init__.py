"""The DuckDB catalog: a small read-only file of views over the Parquet.

DuckDB allows one writer or many readers, so a catalog is never changed. Each is built in a new
folder, and a link is swapped to it. Open readers keep the one that they have.
"""

import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
from filelock import FileLock

from warehouse.catalog.archive import archive_old_runs, archived_rows
from warehouse.catalog.contents import Contents
from warehouse.catalog.history import History
from warehouse.errors import WorkspaceError
from warehouse.runs.journal import Journal
from warehouse.sql import OFFLINE, Connection, literal
from warehouse.store.documents import document_store
from warehouse.store.files import (
    beside,
    digest,
    file_hash,
    is_held,
    opened_to,
    read_json,
    sync,
    write_json,
    write_text,
)
from warehouse.store.workspace import Workspace

KEEP_SECONDS = 10
"""How long a replaced catalog stays, for a reader who followed the link just before the swap."""
MERGED_KEEP_SECONDS = 60
"""How long the parts of a merged segment stay, for a catalog or an export that is being built."""
STAMP = "stamp.json"
_PACKAGE = Path(__file__).parents[1]


def connect(workspace: Workspace) -> Connection:
    """A connection to an up-to-date catalog, which cannot change the workspace's."""
    try:
        refresh(workspace)
        return duckdb.connect(workspace.database.resolve(), read_only=True, config=OFFLINE)
    except (OSError, duckdb.Error):  # No right to write, or no room.
        return in_memory(History(workspace))


def in_memory(history: History) -> Connection:
    db = duckdb.connect(config=OFFLINE)
    Contents(db, history).create()
    return db


def rebuilding(workspace: Workspace) -> FileLock:
    return FileLock(workspace.catalogs / ".lock")


def refresh(workspace: Workspace) -> None:
    """Rebuild the catalog if the records, the files, their place or kgel's views have changed."""
    if _is_fresh(workspace):
        return
    with rebuilding(workspace):
        if _is_fresh(workspace):
            return
        folder = workspace.catalogs / f"{time.time_ns()}-{uuid.uuid4().hex[:6]}"
        folder.mkdir()
        try:
            file = _build(workspace, folder)
            link = beside(workspace.database)
            link.symlink_to(file.relative_to(workspace.root))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        link.replace(workspace.database)
        for older, successor in pairwise(_folders(workspace)):
            is_old = time.time() - successor.stat().st_mtime > KEEP_SECONDS
            if is_old and older != folder and not opened_to(older / file.name):
                shutil.rmtree(older, ignore_errors=True)


@contextmanager
def new_database(file: Path) -> Iterator[Connection]:
    """One transaction on a new file, in a storage format that DuckDB 1.0 reads too."""
    if "?" in str(file.resolve()):  # DuckDB reads such a path, but takes it for a URL as it writes.
        with TemporaryDirectory() as folder:
            with new_database(Path(folder, "warehouse.duckdb")) as db:
                yield db
            shutil.move(Path(folder, "warehouse.duckdb"), file)
        sync(file)
        return
    with duckdb.connect(config=OFFLINE | {"temp_directory": f"{file}.spill"}) as db:
        db.execute(f"ATTACH {literal(str(file))} AS warehouse (STORAGE_VERSION 'v1.0.0')")
        db.execute("USE warehouse; BEGIN")
        yield db
        db.execute("COMMIT; CHECKPOINT")  # Closing would checkpoint too, but hides a failure.
    sync(file)


def files_in_use(workspace: Workspace) -> set[Path]:
    """Those that the views of any open connection read."""
    return {
        workspace.root / name
        for folder in _folders(workspace)
        if opened_to(folder / workspace.database.name)
        for name in _stamp_in(folder).get("files", ())
    }


def tidy(workspace: Workspace) -> None:
    """Archive the inbox's older runs, and delete the merged segments that no catalog reads."""
    with rebuilding(workspace):
        archive_old_runs(workspace)
        read = {
            workspace.root / name
            for folder in _folders(workspace)
            for name in _stamp_in(folder).get("files", ())
        }
    for segments in (document_store(workspace), archived_rows(workspace)):
        segments.sweep(read, MERGED_KEEP_SECONDS)


def _build(workspace: Workspace, folder: Path) -> Path:
    def names(paths: Iterable[Path]) -> list[str]:
        return sorted(str(path.relative_to(workspace.root)) for path in paths)

    version, history = _version(workspace), History(workspace)
    file = folder / workspace.database.name
    with new_database(file) as db:
        contents = Contents(db, history)
        contents.create()
    file.chmod(0o444)  # So that nobody's read-write open can lock the others out.
    watched = names([*contents.current, file, Path(f"{file}.wal")])
    stamp = {
        "version": version,
        "held": names(history.held),
        "watched": {name: _state(workspace.root / name) for name in watched},
        "files": names(contents.files),
    }
    write_json(folder / STAMP, stamp)
    write_text(workspace.place, str(workspace.root))
    return file


def _is_fresh(workspace: Workspace) -> bool:
    file = workspace.database.resolve()
    stamp = _stamp_in(file.parent)
    return (
        stamp.get("version") == _version(workspace)
        and all(is_held(workspace.root / name) for name in stamp["held"])
        and all(_state(workspace.root / name) == was for name, was in stamp["watched"].items())
        and opened_to(file) != "write"  # As only root can.
    )


def _version(workspace: Workspace) -> str:
    code = [file_hash(path) for path in sorted([*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.sql")])]
    segments = [segment.path.name for segment in document_store(workspace).live()]
    return digest([Journal(workspace).version, segments, str(workspace.root), code])


def _stamp_in(folder: Path) -> dict[str, Any]:
    try:
        stamp = read_json(folder / STAMP)
    except (FileNotFoundError, WorkspaceError):
        return {}
    return stamp if isinstance(stamp, dict) else {}


def _state(file: Path) -> list[int] | None:
    try:
        stat = file.stat()
    except FileNotFoundError:
        return None
    return [stat.st_size, stat.st_mtime_ns]


def _folders(workspace: Workspace) -> list[Path]:
    return sorted(workspace.catalogs.glob("[0-9]*"))
