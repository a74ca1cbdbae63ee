"""AIDA's and WNED's CoNLL: a token on each line, with its label in further columns."""

import re
from collections.abc import Iterator
from pathlib import Path

from etl.corpora.documents import Document, Mention
from etl.errors import InputError
from etl.io.files import numbered
from etl.io.read_log import ReadLog
from etl.knowledge.titles import whole_characters

_START = re.compile(r"-DOCSTART-\s*\(?([^\s]*)(.*)")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
NIL = "--NME--"


def read(path: Path, read_log: ReadLog) -> Iterator[Document]:
    """Tokens are joined by spaces, and sentences by line ends. An id is the name's first word."""
    name, first_line = None, 0
    rows: list[str] = []
    for number, line in numbered(path):
        if start := _START.match(line):
            if name is not None:
                yield _document(name, first_line, rows, path, read_log)
            name = start[1] if start[2].strip() else start[1].removesuffix(")")
            first_line, rows = number, []
        elif name is not None:
            rows.append(line)
        elif line.strip():
            raise InputError(
                f"{path}, line {number}: expected `-DOCSTART- (name)` before any token"
            )
    if name is not None:
        yield _document(name, first_line, rows, path, read_log)


def _document(
    name: str, first_line: int, rows: list[str], path: Path, read_log: ReadLog
) -> Document:
    pieces: list[str] = []
    mentions: list[Mention] = []
    length, gap = 0, ""
    current: Mention | None = None
    for number, row in enumerate(rows, first_line + 1):
        token, *label = row.rstrip().split("\t")
        if not token and label:
            read_log.count(path)
            read_log.reject(path, number, "the line has a label and no token")
        if not token:
            gap, current = "\n" if pieces else "", None
            continue
        pieces += gap, token
        start = length + len(gap)
        length, gap = start + len(token), " "

        if not label or label == ["O"]:
            current = None
        elif label[0] == "I" and current:
            current.end = length
        else:
            read_log.count(path)
            current = Mention(start, length, None)
            if len(label) < 3 or label[0] not in ("B", "I"):
                read_log.reject(
                    path, number, "expected a token, B or I, the mention and its entity"
                )
            else:
                if label[2] != NIL:
                    current.gold = label[3] if len(label) > 3 else _unescape(label[2])
                mentions.append(current)
    return Document(name, "".join(pieces), first_line, mentions)


def _unescape(entity: str) -> str:
    return whole_characters(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), entity))
