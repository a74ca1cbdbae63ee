"""Read the inbox's files into rows for the document store. A bad line costs no other."""

import hashlib
import io
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from etl.corpora.link_requests import Request, parse_requests
from etl.errors import InputError
from etl.io.files import COMPRESSED, decoded, open_bytes
from etl.io.read_log import BadLine
from kgel.errors import one_line
from kgel.stages.inbox.listing import InboxFile
from warehouse.schema.declaration import Row
from warehouse.store.files import signature_of
from warehouse.store.identity import FileVersions

SMALL_FILE_BYTES = 1 << 20
"""A file up to this size is read at once, which halves the cost of many small files."""
_LINE_IN_MESSAGE = re.compile(r", line (\d+): (.*)")


@dataclass
class InboxReader:
    """Reads files one after another, and notes each one's arrival and rejects."""

    arrivals: list[Row] = field(default_factory=list)
    """A row of ARRIVALS for each file that was read to its end without changing."""
    rejects: list[Row] = field(default_factory=list)
    """A row of REJECTS for each bad line of those files."""

    def documents(self, file: InboxFile, known_sha256: str | None) -> Iterator[Row]:
        """Yield a file's documents as rows of VERSIONS, unless it has the hash that is known.

        The rows count only if the file is in `arrivals` afterwards.
        """
        arrival: Row = {"file": file.name, "modified": file.modified, "read_at": time.time_ns()}
        bad_lines: list[BadLine] = []
        count = 0
        try:
            arrival["sha256"], content = _hashed(file)
            arrival["is_change"] = arrival["sha256"] != known_sha256
            if arrival["is_change"]:
                for row in _rows(file, content, bad_lines):
                    count += 1
                    yield row
        except FileNotFoundError:
            return
        except PermissionError:
            arrival["is_change"] = True
            bad_lines.append(BadLine(1, "kgel has no permission to read it"))
        if not _has_changed(file):  # One that is still being written is the next run's.
            self._note(file, arrival | {"documents": count}, bad_lines)

    def _note(self, file: InboxFile, arrival: Row, bad_lines: list[BadLine]) -> None:
        """Keep a file's arrival and rejects, if they say anything new."""
        if file.is_settled and "sha256" in arrival:
            arrival["signature"] = file.signature
        elif not arrival["is_change"]:
            return
        if bad_lines:
            arrival["error"] = f"{file.name}, line {bad_lines[0].line}: {bad_lines[0].reason}"
        self.arrivals.append(arrival)
        self.rejects += [{"file": file.name, **vars(bad_line)} for bad_line in bad_lines]


def _hashed(file: InboxFile) -> tuple[str, bytes | None]:
    """Return a file's SHA-256, and its bytes if it is small."""
    with open(file.path, "rb") as stream:  # noqa: PTH123 - a Path costs as much as the reading.
        start = stream.read(SMALL_FILE_BYTES)
        if len(start) < SMALL_FILE_BYTES:
            return hashlib.sha256(start).hexdigest(), start
        return hashlib.file_digest(stream, lambda: hashlib.sha256(start)).hexdigest(), None


def _opened(file: InboxFile, content: bytes | None) -> AbstractContextManager[IO[bytes]]:
    """Open a file's bytes: from `content`, unless it was too large or must be unpacked."""
    if content is None or file.name.lower().endswith(COMPRESSED):
        return open_bytes(Path(file.path))
    return nullcontext(io.BytesIO(content))


def _rows(file: InboxFile, content: bytes | None, bad_lines: list[BadLine]) -> Iterator[Row]:
    """Yield a file's documents, and add its bad lines to the list."""
    versions = FileVersions(file.name)
    line = 0
    try:
        with _opened(file, content) as stream:
            text = decoded(stream, file.name, newline="", errors="surrogateescape")
            for parsed in parse_requests(text, file.name, file.name, path=Path(file.name)):
                line = parsed.line if isinstance(parsed, BadLine) else parsed.document.line
                if isinstance(parsed, BadLine):
                    bad_lines.append(parsed)
                elif parsed.is_ccks:
                    bad_lines.append(BadLine(line, "only `kgel link` takes CCKS's format"))
                elif parsed.document.text or not parsed.is_plain_text:
                    yield _version_of(parsed, versions)
    except InputError as error:  # The rest of the file is out of reach, as in a cut-off gzip.
        bad_lines.append(_as_bad_line(error, line + 1))


def _version_of(request: Request, versions: FileVersions) -> Row:
    document = request.document
    return versions.add(
        request.raw, document.id, document.text, document.line, request.is_plain_text
    )


def _as_bad_line(error: InputError, next_line: int) -> BadLine:
    """Return an error as a bad line: the one that its message names, or else `next_line`."""
    message = one_line(error).encode(errors="replace").decode()
    if match := _LINE_IN_MESSAGE.search(message):
        return BadLine(int(match[1]), match[2])
    return BadLine(next_line, message)


def _has_changed(file: InboxFile) -> bool:
    """Return whether a file was written to since it was listed. One that has left was not."""
    try:
        return signature_of(os.stat(file.path)) != file.signature  # noqa: PTH116 - as above.
    except FileNotFoundError:
        return False
