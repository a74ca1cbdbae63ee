"""List the inbox, and find the files that are new, have changed, or were only moved."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from etl.errors import InputError
from warehouse.sql import Connection
from warehouse.store.files import is_settled, signature_of

log = logging.getLogger("kgel")
UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp", ".temp", "~")
"""The endings that programs give to a file while they write it, and to an editor's backup."""
HIDDEN = (".", "~$")
"""The beginnings of dot files, and of the lock files of office programs."""
LAST_ARRIVALS = """
    FROM arrivals SEMI JOIN {files} USING (file)
    QUALIFY row_number() OVER (PARTITION BY file ORDER BY read_at DESC) = 1
"""
"""A query for the last arrival of each file in the table `files`."""


@dataclass(frozen=True)
class InboxFile:
    """A file as the inbox was listed."""

    name: str
    """Its path within the inbox, with any bytes that are not UTF-8 escaped."""
    path: str
    modified: int
    """Its own time, in nanoseconds since 1970."""
    signature: str
    is_settled: bool
    """False if it changed so lately that it could change again with the same signature."""


def list_inbox(folder: Path) -> dict[str, InboxFile]:
    """Return the finished files in a folder and below it, by name."""
    if not folder.is_dir():
        raise InputError(f"the inbox {folder} is not a folder")
    now = time.time()
    files = {}
    for name, entry in _walk(str(folder), ""):
        with suppress(FileNotFoundError):
            stat = entry.stat()
            files[name] = InboxFile(
                name, entry.path, stat.st_mtime_ns, signature_of(stat), is_settled(stat, now)
            )
    return files


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield each finished file below a folder, with its name after `prefix`."""
    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        if entry.name.startswith(HIDDEN) or entry.name.lower().endswith(UNFINISHED):
            continue
        name = prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
        if entry.is_dir(follow_symlinks=False):
            try:
                yield from _walk(entry.path, f"{name}/")
            except (FileNotFoundError, PermissionError) as error:
                log.warning("the inbox's folder %s cannot be read: %s", name, error.strerror)
        elif entry.is_file():
            yield name, entry


def files_to_read(
    db: Connection, listed: Mapping[str, InboxFile]
) -> list[tuple[InboxFile, str | None]]:
    """Return the files whose signature is new, oldest first, each with its last hash."""
    columns = {"file": list(listed), "signature": [file.signature for file in listed.values()]}
    db.register("listed", pa.table(columns, pa.schema((name, pa.string()) for name in columns)))
    rows = db.sql(f"""
        WITH last AS ({LAST_ARRIVALS.format(files="listed")})
        SELECT file, sha256 FROM listed LEFT JOIN last USING (file)
        WHERE listed.signature IS DISTINCT FROM last.signature
    """).fetchall()
    due = [(listed[name], sha256) for name, sha256 in rows]
    return sorted(due, key=lambda pair: (pair[0].modified, pair[0].name))


def moved_files(db: Connection, listed: Mapping[str, InboxFile]) -> dict[str, str]:
    """Return the first name of each file in `new_arrivals` that was only moved or renamed.

    Such a file has the bytes of one that has left its place. It also has that file's time, or
    its path within another folder. Equal bytes alone could as well be another document.
    """
    known_bytes = db.sql("""
        SELECT new.file, new.modified, new.sha256 FROM new_arrivals new
        SEMI JOIN arrivals USING (sha256) WHERE new.is_change
    """).fetchall()
    if not known_bytes:
        return {}
    rewritten = dict(db.sql("SELECT file, sha256 FROM new_arrivals").fetchall())
    earlier = db.sql("""
        SELECT file, modified, sha256, coalesce(origin, file),
            sha256 = arg_max(sha256, read_at) OVER (PARTITION BY file) AS is_last
        FROM arrivals QUALIFY sha256 IN (SELECT sha256 FROM new_arrivals WHERE is_change)
        ORDER BY read_at
    """).fetchall()

    # The first names of the files that have left their place, by hash and time or base name.
    by_time: dict[tuple[str, int | None], str] = {}
    by_base_name: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name, modified, sha256, origin, is_last in earlier:
        is_in_place = is_last and name in listed and rewritten.get(name, sha256) == sha256
        if not is_in_place:
            by_time[sha256, modified] = origin
            by_base_name[sha256, name.rpartition("/")[2]][name] = origin

    origins = {}
    for name, modified, sha256 in known_bytes:
        same_base_name = by_base_name[sha256, name.rpartition("/")[2]]
        origin = (
            by_time.get((sha256, modified))
            or by_time.get((sha256, None))  # Format 1 kept no times.
            or _by_path(name, same_base_name)
        )
        if origin:
            origins[name] = origin
    return origins


def _by_path(name: str, earlier: Mapping[str, str]) -> str | None:
    """Return the origin of an earlier file whose path is this one's, less some folders."""
    parts = name.split("/")
    shorter = ("/".join(parts[start:]) for start in range(1, len(parts)))
    return next((earlier[path] for path in shorter if path in earlier), None)
