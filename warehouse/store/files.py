"""Write files that appear whole or not at all, and hash them."""

import fcntl
import hashlib
import json
import os
import shutil
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from warehouse.errors import WorkspaceError

MIN_CACHED_BYTES = 1 << 20
"""A smaller file is hashed about as quickly as its hash is looked up."""
CACHE_TIMEOUT_SECONDS = 60
"""How long to wait for another process that is writing to the cache of hashes."""
SETTLED_SECONDS = 2.0
"""A file changed this recently could change again without its times changing."""


def digest(value: Any) -> str:
    """Return the SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def sync(path: Path) -> None:
    """Flush a file or a folder to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def beside(path: Path) -> Path:
    """Return an unused, hidden path in the folder of `path`, and make that folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex}.partial")


def link_or_copy(source: Path | str, target: Path | str) -> None:
    """Make a hard link to a file, or a copy where no link is possible."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield the path of a draft, which takes the place of `path` unless the block raises."""
    draft = beside(path)
    try:
        yield draft
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write a text file atomically."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def write_json(path: Path, value: Any) -> None:
    """Write a JSON file atomically."""
    write_text(path, json.dumps(value, indent=1))


def read_json(path: Path) -> Any:
    """Read one of the workspace's JSON files. A damaged one raises a `WorkspaceError`."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise WorkspaceError(f"{path} is damaged: {error}") from None


def is_held(lock: Path) -> bool:
    """Return whether a process has this `FileLock`. The system frees it when its holder dies."""
    try:
        with lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # Shared, so that probes never meet.
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def signature_of(stat: os.stat_result) -> str:
    """Return a file's size and times, which change whenever its bytes or permissions do."""
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def is_settled(stat: os.stat_result, now: float) -> bool:
    """Return whether a file has been at rest so long that a change would alter its signature."""
    return now - stat.st_ctime > SETTLED_SECONDS


def file_hash(path: Path, cache: Path | None = None) -> str:
    """Return a file's SHA-256. The SQLite file `cache` spares reading a large one twice."""
    stat = path.stat()
    if cache is None or stat.st_size < MIN_CACHED_BYTES:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    key = f"{stat.st_dev} {stat.st_ino}", signature_of(stat)
    may_cache = is_settled(stat, time.time())
    if rows := _query_cache(cache, "SELECT sha256 FROM hashes WHERE inode = ? AND stamp = ?", *key):
        return str(rows[0][0])
    sha256 = file_hash(path)
    if may_cache:
        _query_cache(cache, "REPLACE INTO hashes VALUES (?, ?, ?)", *key, sha256)
    return sha256


def _query_cache(cache: Path, query: str, *values: str) -> list[Any]:
    """Return a query's rows, or none if the cache is read-only, full or damaged."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(cache, timeout=CACHE_TIMEOUT_SECONDS)) as db,
        db,
    ):
        db.execute("CREATE TABLE IF NOT EXISTS hashes (inode PRIMARY KEY, stamp, sha256)")
        return db.execute(query, values).fetchall()
    return []
