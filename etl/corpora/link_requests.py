"""Documents to be linked, as users send them: JSON lines, CCKS's texts, or plain text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from etl.corpora import ccks, jsonl
from etl.corpora.documents import MAX_TEXT_LENGTH, Document
from etl.errors import DocumentError
from etl.io.file_types import PDF_SIGNATURE
from etl.io.files import is_filled, lines, plain_name, visible_files
from etl.io.json_objects import bad_item, has_json_suffix, opens_json, parse_array, parse_object
from etl.io.read_log import MAX_REASON_LENGTH, BadLine

MAX_MENTIONS = 200_000
"""In one document, whose mentions are all linked together."""
_OPENS_ARRAY = re.compile(r"\[\s*(?:[{\]]|$)").match
_SURROGATE = re.compile("[\ud800-\udfff]").search


@dataclass(frozen=True)
class Request:
    """A document to be linked: as it was given, and as it was understood."""

    raw: dict[str, Any]
    """The JSON object that was sent. The reply repeats its keys."""
    document: Document
    is_plain_text: bool = False
    """Whether it is a whole file of text, whose `id` is the file's name."""

    @classmethod
    def of(cls, value: Any, place: str, line: int = 1) -> Request:
        """Return the request in a text or an object. A `DocumentError` begins with `place`."""
        try:
            return _parse_request({"text": value} if isinstance(value, str) else value, line)
        except ValueError as error:
            raise DocumentError(f"{place}: {_reason(error)}") from None

    @property
    def is_ccks(self) -> bool:
        """Whether it is in CCKS's format, and so is answered in that."""
        return ccks.MENTIONS_KEY in self.raw

    @property
    def has_spans(self) -> bool:
        """Whether it lists its mentions, even as an empty list. If not, they are to be found."""
        return self.is_ccks or self.raw.get("mentions") is not None


def read_requests(path: Path, name: str, by_line: bool = False) -> Iterator[Request]:
    """Yield a file's documents, and raise at the first bad one. Plain text has the id `name`."""
    return requests_in(lines(path, newline=""), str(path), name, by_line, path)


def requests_in(
    text: Iterable[str], place: str, name: str, by_line: bool = False, path: Path | None = None
) -> Iterator[Request]:
    """Yield the documents that `parse_requests` finds, and raise at the first bad one."""
    for request in parse_requests(text, place, name, by_line, path):
        if isinstance(request, BadLine):
            raise DocumentError(f"{place}, line {request.line}: {request.reason}")
        yield request


def parse_requests(
    text: Iterable[str], place: str, name: str, by_line: bool = False, path: Path | None = None
) -> Iterator[Request | BadLine]:
    """Yield each document in lines of text, or else why it is unusable, and go on to the next.

    `place` is what an error calls the text. Plain text is one document with the id `name`, or with
    `by_line` one on each line. If it comes from a file, the suffix of `path` counts: a `.txt` file
    is never JSON. Line ends stay, so that offsets fit the file.
    """
    suffixed_name = plain_name(path) if path else ""
    is_named_json = path is not None and has_json_suffix(path)
    stream = _Lookahead(text, skips_fences=is_named_json)
    first = stream.next_filled()
    # A whole array with more lines after it is a bad line of JSON lines.
    is_array = _OPENS_ARRAY(first) and not (first.endswith("]") and stream.next_filled())
    is_indented_object = first == "{" and suffixed_name.endswith(".json")
    is_json = is_named_json or opens_json(first) or not first

    if first.startswith(PDF_SIGNATURE):
        yield BadLine(1, "it is a PDF, which kgel does not read; save its text as UTF-8")
    elif suffixed_name.endswith(".txt") or not is_json:
        parse_text = _from_text_lines if by_line else _from_whole_text
        yield from parse_text(stream.all_lines(), name)
    elif is_array or is_indented_object:
        yield from _from_json_array(stream.all_lines(), place)
    else:
        yield from _from_json_lines(stream.all_lines())


def read_unlabelled(path: Path) -> Iterator[Document]:
    """Yield the texts in a file or a folder. Each one's id is its file and line."""
    for name, file in visible_files(path).items():
        for request in read_requests(file, name):
            document = request.document
            yield Document(f"{name}:{document.line}", document.text, document.line)


class _Lookahead:
    """Lines whose first few can be looked at and still be read, since a pipe cannot seek."""

    def __init__(self, text: Iterable[str], skips_fences: bool) -> None:
        self.seen: list[str] = []
        self.rest = iter(text)
        self.skips_fences = skips_fences

    def next_filled(self) -> str:
        """Return the next line that is not blank, stripped, or "" at the end."""
        for line in self.rest:
            self.seen.append(line)
            if line.strip() and (not self.skips_fences or is_filled(line)):
                return line.strip()
        return ""

    def all_lines(self) -> Iterator[str]:
        """Return every line, from the first."""
        return chain(self.seen, self.rest)


def _from_whole_text(text: Iterable[str], name: str) -> Iterator[Request | BadLine]:
    """Yield plain text as one document, or else its first bad line."""
    parts = []
    length = 0
    for number, line in enumerate(text, 1):
        length += len(line)
        try:
            _require_text(line)
            if length > MAX_TEXT_LENGTH:
                raise ValueError(f"the text is over {MAX_TEXT_LENGTH:,} characters long")
        except ValueError as error:
            yield BadLine(number, str(error))
            return
        parts.append(line)
    yield _parse_request({"id": name, "text": "".join(parts)}, 1, is_plain_text=True)


def _from_text_lines(text: Iterable[str], name: str) -> Iterator[Request | BadLine]:
    """Yield a document for each line of plain text that is not blank."""
    for number, line in enumerate(text, 1):
        try:
            _require_text(line)
            if line.strip():
                value = {"id": f"{name}:{number}", "text": line.rstrip("\r\n")}
                yield _parse_request(value, number)
        except ValueError as error:
            yield BadLine(number, str(error))


def _from_json_lines(text: Iterable[str]) -> Iterator[Request | BadLine]:
    for number, line in enumerate(text, 1):
        try:
            _require_text(line)
            if is_filled(line):
                yield _parse_request(parse_object(line), number)
        except ValueError as error:
            yield BadLine(number, _reason(error))


def _from_json_array(text: Iterable[str], place: str) -> Iterator[Request | BadLine]:
    """Yield the documents of an array. Each one's `line` is its position in the array."""
    for record in parse_array(text, place, check_encoding=True):
        if isinstance(record, BadLine):
            yield record
            continue
        try:
            yield _parse_request(record.value, record.position)
        except ValueError as error:
            yield bad_item(record.line, record.position, _reason(error))


def _reason(error: ValueError) -> str:
    return str(error)[:MAX_REASON_LENGTH]


def _require_text(line: str) -> None:
    """Raise a `ValueError` for binary data, or for bytes that were escaped as they were decoded."""
    if "\0" in line:
        raise ValueError("not text; save the file as UTF-8 text")
    if not line.isascii() and _SURROGATE(line):
        raise ValueError("not UTF-8; save the file as UTF-8")


def _parse_request(value: Any, line: int, is_plain_text: bool = False) -> Request:
    """Return the request in a JSON object, or raise a `ValueError` that says what is wrong."""
    if not isinstance(value, dict):
        raise ValueError("expected a string, or an object with `text`")
    parse = ccks.parse_document if ccks.MENTIONS_KEY in value else jsonl.parse_document
    document = parse(value, line)
    if not document.text.isascii() and _SURROGATE(document.text):
        raise ValueError("the text holds half of a surrogate pair")
    if len(document.mentions) > MAX_MENTIONS:
        raise ValueError(f"the document has over {MAX_MENTIONS:,} mentions")
    return Request(value, document, is_plain_text)
