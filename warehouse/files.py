"""Files that appear whole or not at all, and hashes of files."""

import hashlib
import json
import os
import shutil
import sqlite3
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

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


def write_json(path: Path, value: Any) -> None:
    draft = beside(path)
    try:
        draft.write_text(json.dumps(value, indent=1))
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise WorkspaceError(f"{path} is damaged: {error}") from None


def is_held(lock: Path) -> bool:
    """Whether some process has this lock. The system frees a lock when its holder dies."""
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True


def file_hash(path: Path, memory: Path | None = None) -> str:
    """A file's SHA-256. The database `memory` spares reading a big one that has not changed."""
    stat = path.stat()
    if (
        memory is None
        or stat.st_size < REMEMBER_FROM_BYTES
        or not os.access(memory.parent, os.W_OK)
    ):
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    inode = f"{stat.st_dev} {stat.st_ino}"
    stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    settled = time.time() - stat.st_ctime > SETTLED_SECONDS
    with closing(sqlite3.connect(memory, timeout=60, isolation_level=None)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS hashes (inode PRIMARY KEY, stamp, sha256)")
        query = "SELECT sha256 FROM hashes WHERE inode = ? AND stamp = ?"
        if known := db.execute(query, (inode, stamp)).fetchall():
            return str(known[0][0])
        sha256 = file_hash(path)
        if settled:
            db.execute("REPLACE INTO hashes VALUES (?, ?, ?)", (inode, stamp, sha256))
        return sha256
