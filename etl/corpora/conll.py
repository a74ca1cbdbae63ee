"""AIDA's and WNED's CoNLL: a token on each line, with its label in further columns.

A label is B or I, the whole mention, its entity in YAGO, and perhaps its Wikipedia URL.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from etl.corpora.documents import Document, Mention
from etl.corpora.protocol import CorpusFormat, CorpusSource
from etl.errors import InputError
from etl.io.files import numbered_lines
from etl.io.read_log import ReadLog
from etl.knowledge.titles import whole_characters

NIL = "--NME--"
"""The entity of a mention that has none."""
_DOCUMENT_START = re.compile(r"-DOCSTART-\s*\(?(?P<first_word>[^\s]*)(?P<rest>.*)")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")


def recognises(source: CorpusSource) -> bool:
    """Return whether a file begins with a document's mark."""
    return source.first_line.startswith("-DOCSTART-")


def read(source: CorpusSource, read_log: ReadLog) -> Iterator[Document]:
    """Yield each document. Its id is the first word of its name."""
    path = source.path
    doc_id = None
    start_line = 0
    rows: list[str] = []
    for number, line in numbered_lines(path):
        if start := _DOCUMENT_START.match(line):
            if doc_id is not None:
                yield _parse_document(doc_id, start_line, rows, path, read_log)
            word = start["first_word"]
            doc_id = word if start["rest"].strip() else word.removesuffix(")")
            start_line = number
            rows = []
        elif doc_id is not None:
            rows.append(line)
        elif line.strip():
            raise InputError(
                f"{path}, line {number}: expected `-DOCSTART- (name)` before any token"
            )
    if doc_id is not None:
        yield _parse_document(doc_id, start_line, rows, path, read_log)


def _parse_document(
    doc_id: str, start_line: int, rows: list[str], path: Path, read_log: ReadLog
) -> Document:
    """Join a document's tokens by spaces and its sentences by line ends, and find its mentions."""
    pieces: list[str] = []
    mentions: list[Mention] = []
    length = 0
    gap = ""
    open_mention: Mention | None = None
    for number, row in enumerate(rows, start_line + 1):
        token, *label = row.rstrip().split("\t")
        if not token:
            if label:
                read_log.count(path)
                read_log.reject(path, number, "the line has a label and no token")
            gap = "\n" if pieces else ""
            open_mention = None
            continue
        pieces += gap, token
        start = length + len(gap)
        length = start + len(token)
        gap = " "

        if not label or label == ["O"]:
            open_mention = None
        elif label[0] == "I" and open_mention:
            open_mention.end = length
        else:
            read_log.count(path)
            # A rejected mention is opened too, so that its other tokens are not rejected again.
            open_mention = Mention(start, length, None)
            try:
                open_mention.gold = _parse_entity(label)
            except ValueError as error:
                read_log.reject(path, number, str(error))
            else:
                mentions.append(open_mention)
    return Document(doc_id, "".join(pieces), start_line, mentions)


def _parse_entity(label: list[str]) -> str | None:
    """Return a label's URL, or else its entity without escapes, or None for NIL."""
    match label:
        case ["B" | "I", _, entity, *_] if entity == NIL:
            return None
        case ["B" | "I", _, _, url, *_]:
            return url
        case ["B" | "I", _, entity]:
            return whole_characters(_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), entity))
    raise ValueError("expected a token, B or I, the mention and its entity")


FORMAT = CorpusFormat(
    name="CoNLL (-DOCSTART-)",
    recognises=recognises,
    read=read,
    example={"corpus.conll": "-DOCSTART- (1)\nIn\nCork\tB\tCork\tCork_(city)\n.\n"},
)
