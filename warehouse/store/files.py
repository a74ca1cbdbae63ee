"""Files that appear whole or not at all, who has them locked, and their hashes."""

import fcntl
import hashlib
import json
import os
import shutil
import sqlite3
import struct
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from warehouse.errors import WorkspaceError

REMEMBER_FROM_BYTES = 1 << 20
SETTLED_SECONDS = 2.0
"""A file changed this recently could change again without its clock ticking."""


def digest(value: Any) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def beside(path: Path) -> Path:
    """A name to write to before renaming to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex}.partial")


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` if the block ends well."""
    draft = beside(path)
    try:
        yield draft
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise WorkspaceError(f"{path} is damaged: {error}") from None


def is_held(lock: Path) -> bool:
    """Whether some process has this `FileLock`. The system frees a lock when its holder dies."""
    try:
        with lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # Shared, so that probes never meet.
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def opened_to(database: Path) -> Literal["read", "write"] | None:
    """How another process has a DuckDB file open, by the lock that DuckDB takes on it."""
    layout, at = ("qqihh", 3) if sys.platform == "darwin" else ("hhqqi4x", 0)  # C's `struct flock`
    asked = [fcntl.F_WRLCK if field == at else 0 for field in range(5)]
    try:
        with database.open("rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(layout, *asked))
    except FileNotFoundError:
        return None
    kind = struct.unpack(layout, answer)[at]
    return "read" if kind == fcntl.F_RDLCK else "write" if kind == fcntl.F_WRLCK else None


def file_hash(path: Path, memory: Path | None = None) -> str:
    """A file's SHA-256. The database `memory` spares reading a big one that has not changed."""
    stat = path.stat()
    if memory is None or stat.st_size < REMEMBER_FROM_BYTES:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def ask(query: str, *values: str) -> list[Any]:
        """The memory is only a cache: it may be read-only, full or damaged."""
        with suppress(sqlite3.Error), closing(sqlite3.connect(memory, timeout=60)) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS hashes (inode PRIMARY KEY, stamp, sha256)")
            return db.execute(query, values).fetchall()
        return []

    inode = f"{stat.st_dev} {stat.st_ino}"
    stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    settled = time.time() - stat.st_ctime > SETTLED_SECONDS
    if known := ask("SELECT sha256 FROM hashes WHERE inode = ? AND stamp = ?", inode, stamp):
        return str(known[0][0])
    sha256 = file_hash(path)
    if settled:
        ask("REPLACE INTO hashes VALUES (?, ?, ?)", inode, stamp, sha256)
    return sha256
