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
from warehouse.catalog.readers import duckdb_access
from warehouse.errors import WorkspaceError
from warehouse.runs.journal import Journal
from warehouse.sql import OFFLINE, Connection, literal
from warehouse.store.documents import document_store
from warehouse.store.files import (
    beside,
    digest,
    file_hash,
    is_held,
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
"""The file beside a catalog that says what it was built from, and which files its views read."""
_PACKAGE = Path(__file__).parents[1]
_STORAGE_ERRORS = (OSError, duckdb.OperationalError, duckdb.FatalException)
"""What a disk that is full, read-only or damaged raises. An error in a view's SQL is not one."""


def connect(workspace: Workspace) -> Connection:
    """Return a connection to an up-to-date catalog. It cannot change the workspace.

    Without the right or the room to write a catalog, one is built in memory.
    """
    try:
        refresh(workspace)
        return duckdb.connect(workspace.database.resolve(), read_only=True, config=OFFLINE)
    except _STORAGE_ERRORS:
        return in_memory(History(workspace))


def in_memory(history: History) -> Connection:
    """Return a connection to a catalog of this history, which is never written to disk."""
    db = duckdb.connect(config=OFFLINE)
    Contents(db, history).create()
    return db


def rebuilding(workspace: Workspace) -> FileLock:
    """Return the lock to hold while a catalog is built, or what it would read is deleted."""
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
        _delete_replaced(workspace, newest=folder)


@contextmanager
def new_database(file: Path) -> Iterator[Connection]:
    """Yield one transaction on a new file, in a storage format that DuckDB 1.0 reads too."""
    if "?" in str(file.resolve()):  # DuckDB reads such a path, but takes it for a URL as it writes.
        with TemporaryDirectory() as folder:
            draft = Path(folder, "warehouse.duckdb")
            with new_database(draft) as db:
                yield db
            shutil.move(draft, file)
        sync(file)
        return
    with duckdb.connect(config=OFFLINE | {"temp_directory": f"{file}.spill"}) as db:
        db.execute(f"ATTACH {literal(str(file))} AS warehouse (STORAGE_VERSION 'v1.0.0')")
        db.execute("USE warehouse; BEGIN")
        yield db
        db.execute("COMMIT; CHECKPOINT")  # Closing would checkpoint too, but hides a failure.
    sync(file)


def files_in_use(workspace: Workspace) -> set[Path]:
    """Return the files that the views of any open connection read."""
    folders = _folders(workspace)
    open_folders = [folder for folder in folders if duckdb_access(folder / workspace.database.name)]
    return _files_read(workspace, open_folders)


def tidy(workspace: Workspace) -> None:
    """Archive the inbox's older runs, and delete the merged segments that no catalog reads."""
    with rebuilding(workspace):
        archive_old_runs(workspace)
        in_use = _files_read(workspace, _folders(workspace))
    for segments in (document_store(workspace), archived_rows(workspace)):
        segments.sweep(in_use, MERGED_KEEP_SECONDS)


def _build(workspace: Workspace, folder: Path) -> Path:
    """Write a catalog and its stamp into the folder, and return the catalog's file."""

    def names(paths: Iterable[Path]) -> list[str]:
        return sorted(str(path.relative_to(workspace.root)) for path in paths)

    version = _version(workspace)  # First, so that a change during the build leaves it stale.
    history = History(workspace)
    file = folder / workspace.database.name
    with new_database(file) as db:
        contents = Contents(db, history)
        contents.create()
    file.chmod(0o444)  # So that nobody's read-write open can lock the others out.
    watched = names([*contents.watched, file, Path(f"{file}.wal")])
    stamp = {
        "version": version,
        "held": names(history.held),
        "watched": {name: _state(workspace.root / name) for name in watched},
        "files": names(contents.files),
    }
    write_json(folder / STAMP, stamp)
    write_text(workspace.recorded_root, str(workspace.root))
    return file


def _delete_replaced(workspace: Workspace, newest: Path) -> None:
    """Delete the catalogs that were replaced some time ago, and that nobody has open."""
    for folder, successor in pairwise(_folders(workspace)):
        is_old = time.time() - successor.stat().st_mtime > KEEP_SECONDS
        if is_old and folder != newest and not duckdb_access(folder / workspace.database.name):
            shutil.rmtree(folder, ignore_errors=True)


def _files_read(workspace: Workspace, folders: list[Path]) -> set[Path]:
    """Return the files that the views of the catalogs in these folders read."""
    stamps = map(_stamp_in, folders)
    return {workspace.root / name for stamp in stamps for name in stamp.get("files", ())}


def _is_fresh(workspace: Workspace) -> bool:
    """Return whether the catalog still shows what is there.

    It does not once a process that it shows at work has died, or a file that it watches changed.
    """
    file = workspace.database.resolve()
    stamp = _stamp_in(file.parent)
    return (
        stamp.get("version") == _version(workspace)
        and all(is_held(workspace.root / name) for name in stamp["held"])
        and all(_state(workspace.root / name) == was for name, was in stamp["watched"].items())
        and duckdb_access(file) != "write"  # Only root can open it so, and may change it.
    )


def _version(workspace: Workspace) -> str:
    """Return a hash of the records, the segments, the workspace's place and this package's code."""
    code_files = sorted([*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.sql")])
    code = [file_hash(file) for file in code_files]
    segments = [segment.path.name for segment in document_store(workspace).live()]
    return digest([Journal(workspace).version, segments, str(workspace.root), code])


def _stamp_in(folder: Path) -> dict[str, Any]:
    """Return the stamp of a catalog's folder, or an empty one if it is missing or damaged."""
    try:
        stamp = read_json(folder / STAMP)
    except FileNotFoundError, WorkspaceError:
        return {}
    return stamp if isinstance(stamp, dict) else {}


def _state(file: Path) -> list[int] | None:
    """Return a file's size and time, or None if it is missing."""
    try:
        stat = file.stat()
    except FileNotFoundError:
        return None
    return [stat.st_size, stat.st_mtime_ns]


def _folders(workspace: Workspace) -> list[Path]:
    """Return the folders of the catalogs, oldest first."""
    return sorted(workspace.catalogs.glob("[0-9]*"))
