"""Read the inbox's files into rows for the document store. A bad line costs no other."""

import hashlib
import io
import json
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from etl.corpora.link_requests import BadLine, Request, parse_requests
from etl.errors import InputError
from etl.io.files import COMPRESSED, decoded, open_bytes
from kgel.errors import one_line
from kgel.stages.inbox.listing import InboxFile, signature_of

Row = dict[str, Any]
SMALL_FILE_BYTES = 1 << 20
"""A file up to this size is read at once, which halves the cost of many small files."""
_LINE_IN_MESSAGE = re.compile(r", line (\d+): (.*)").search


@dataclass
class InboxReader:
    """Reads files one after another, and keeps the account of them."""

    arrivals: list[Row] = field(default_factory=list)
    """A row of ARRIVALS for each file that was read to its end without changing."""
    rejects: list[Row] = field(default_factory=list)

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
            for row in _rows(file, content, bad_lines) if arrival["is_change"] else ():
                count += 1
                yield row
        except FileNotFoundError:
            return
        except PermissionError:
            arrival["is_change"] = True
            bad_lines.append(BadLine(1, "kgel has no permission to read it"))
        if _has_changed(file):
            return  # It is still being written, so it is the next run's.

        if file.is_settled and "sha256" in arrival:
            arrival["signature"] = file.signature
        elif not arrival["is_change"]:
            return  # There is nothing new to record.
        if bad_lines:
            arrival["error"] = f"{file.name}, line {bad_lines[0].line}: {bad_lines[0].reason}"
        self.arrivals.append(arrival | {"documents": count})
        self.rejects += [{"file": file.name, **vars(bad_line)} for bad_line in bad_lines]


def version_of(request: Request, file: str) -> Row:
    """Return what the store keeps of a document, short of its number and its file's hash.

    Its `doc_id` is the one that it gets if no other document has that.
    """
    given = request.given
    document = request.document
    has_id = not request.is_plain_text and given.get("id") is not None and document.id.strip()
    own_id = document.id if has_id else None
    extra = {key: value for key, value in given.items() if key not in ("id", "text", "mentions")}
    mentions = given.get("mentions")
    if request.is_plain_text:
        content = document.text  # So that SQL can tell whether a longer text begins with it.
    else:
        content = json.dumps([own_id, document.text, extra, mentions], sort_keys=True)
    return {
        "doc_id": own_id or (file if request.is_plain_text else f"{file}:{document.line}"),
        "id": own_id,
        "file": file,
        "line": document.line,
        "fingerprint": hashlib.sha256(content.encode()).hexdigest(),
        "characters": len(document.text),
        "text": document.text,
        "extra": json.dumps(extra, ensure_ascii=False),
        "mentions": None if mentions is None else json.dumps(mentions),
    }


def _hashed(file: InboxFile) -> tuple[str, bytes | None]:
    """Return a file's SHA-256, and its bytes if it is small."""
    with open(file.path, "rb") as stream:  # noqa: PTH123 - a Path costs as much as the reading.
        start = stream.read(SMALL_FILE_BYTES)
        if len(start) < SMALL_FILE_BYTES:
            return hashlib.sha256(start).hexdigest(), start
        return hashlib.file_digest(stream, lambda: hashlib.sha256(start)).hexdigest(), None


def _opened(file: InboxFile, content: bytes | None) -> AbstractContextManager[IO[bytes]]:
    if content is None or file.name.lower().endswith(COMPRESSED):
        return open_bytes(Path(file.path))
    return nullcontext(io.BytesIO(content))


def _rows(file: InboxFile, content: bytes | None, bad_lines: list[BadLine]) -> Iterator[Row]:
    """Yield a file's documents, and add its bad lines to the list."""
    occurrences = Counter[str]()
    line = 0
    try:
        with _opened(file, content) as stream:
            text = decoded(stream, file.name, newline="", errors="surrogateescape")
            for found in parse_requests(text, file.name, file.name, path=Path(file.name)):
                line = found.line if isinstance(found, BadLine) else found.document.line
                if isinstance(found, BadLine):
                    bad_lines.append(found)
                elif found.is_ccks:
                    bad_lines.append(BadLine(line, "only `kgel link` takes CCKS's format"))
                elif found.document.text or not found.is_plain_text:
                    row = version_of(found, file.name)
                    occurrences[row["fingerprint"]] += 1
                    yield row | {"occurrence": occurrences[row["fingerprint"]]}
    except InputError as error:  # The rest of the file is out of reach, as in a cut-off gzip.
        message = one_line(error).encode(errors="replace").decode()
        if placed := _LINE_IN_MESSAGE(message):
            bad_lines.append(BadLine(int(placed[1]), placed[2]))
        else:
            bad_lines.append(BadLine(line + 1, message))


def _has_changed(file: InboxFile) -> bool:
    """Return whether a file was written to since it was listed. One that has left was not."""
    try:
        return signature_of(os.stat(file.path)) != file.signature  # noqa: PTH116
    except FileNotFoundError:
        return False
