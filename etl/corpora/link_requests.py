"""Documents to be linked, as users send them: JSON lines, CCKS's texts, or plain text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from etl.corpora import ccks, jsonl
from etl.corpora.documents import LONGEST_TEXT, Document
from etl.errors import DocumentError
from etl.io.files import is_filled, lines, plain_name, visible_files
from etl.io.json_objects import array_items, checked_object, is_json, parse_object

MOST_MENTIONS = 200_000
"""In one document."""
_OPENS_ARRAY = re.compile(r"\[\s*(?:[{\]]|$)").match
_SURROGATE = re.compile("[\ud800-\udfff]").search

Lines = Iterable[tuple[int, str]]
"""Each line of a text, after its number."""


@dataclass(frozen=True)
class Request:
    """A document to be linked: as it was given, and as it was understood."""

    given: dict[str, Any]
    document: Document
    is_plain_text: bool = False
    """Whether it is a whole file of text, whose `id` is the file's name."""

    @classmethod
    def of(cls, given: Any, place: str, line: int = 1) -> "Request":
        """Check a text or an object. A `DocumentError` begins with `place`."""
        try:
            return _parsed({"text": given} if isinstance(given, str) else given, line)
        except ValueError as error:
            raise DocumentError(f"{place}: {error!s:.500}") from None

    @property
    def is_ccks(self) -> bool:
        return "mention_data" in self.given

    @property
    def has_spans(self) -> bool:
        """An empty list says that there are no mentions. No list asks for them to be found."""
        return self.is_ccks or self.given.get("mentions") is not None


@dataclass(frozen=True)
class BadLine:
    """A line that holds no usable document."""

    line: int
    reason: str


def read_requests(path: Path, name: str, by_line: bool = False) -> Iterator[Request]:
    """Yield a file's documents, and raise at the first bad one. Plain text has the id `name`."""
    return requests_in(lines(path, newline=""), str(path), name, by_line, path)


def requests_in(
    text: Iterable[str], place: str, name: str, by_line: bool = False, path: Path | None = None
) -> Iterator[Request]:
    """As `read_requests`, for lines of text. `place` is what an error calls them."""
    for found in parse_requests(text, place, name, by_line, path):
        if isinstance(found, BadLine):
            raise DocumentError(f"{place}, line {found.line}: {found.reason}")
        yield found


def parse_requests(
    text: Iterable[str], place: str, name: str, by_line: bool = False, path: Path | None = None
) -> Iterator[Request | BadLine]:
    """Yield each document in lines of text, or else why it is unusable, and go on to the next.

    A `.txt` file is never JSON. Line ends stay, so that offsets fit the file.
    """
    rest = iter(text)
    opening: list[str] = []

    is_named_json = is_json("", path)

    def next_filled() -> str:
        for line in rest:
            opening.append(line)
            if is_filled(line) if is_named_json else line.strip():
                return line.strip()
        return ""

    first = next_filled()
    # A whole array with more lines after it is a bad line of JSON lines.
    is_array = _OPENS_ARRAY(first) and not (first.endswith("]") and next_filled())
    numbered = enumerate(chain(opening, rest), 1)

    is_text = path is not None and plain_name(path).endswith(".txt")
    if first.startswith("%PDF-"):
        yield BadLine(1, "it is a PDF, which kgel does not read; save its text as UTF-8")
    elif is_text or (first and not is_json(first, path)):
        yield from _text_lines(numbered, name) if by_line else _whole_text(numbered, name)
    elif is_array or (first == "{" and path and plain_name(path).endswith(".json")):
        yield from _whole_json(numbered, place)
    else:
        yield from _json_lines(numbered)


def read_unlabelled(path: Path) -> Iterator[Document]:
    """The texts in a file or a folder. Each one's id is its file and line."""
    for name, file in visible_files(path).items():
        for request in read_requests(file, name):
            document = request.document
            yield Document(f"{name}:{document.line}", document.text, document.line)


def _whole_text(numbered: Lines, name: str) -> Iterator[Request | BadLine]:
    parts = []
    size = 0
    for number, line in numbered:
        size += len(line)
        try:
            _require_text(line)
            if size > LONGEST_TEXT:
                raise ValueError(f"the text is over {LONGEST_TEXT:,} characters long")
        except ValueError as error:
            yield BadLine(number, str(error))
            return
        parts.append(line)
    yield _parsed({"id": name, "text": "".join(parts)}, 1, is_plain_text=True)


def _text_lines(numbered: Lines, name: str) -> Iterator[Request | BadLine]:
    for number, line in numbered:
        try:
            _require_text(line)
            if line.strip():
                yield _parsed({"id": f"{name}:{number}", "text": line.rstrip("\r\n")}, number)
        except ValueError as error:
            yield BadLine(number, str(error))


def _json_lines(numbered: Lines) -> Iterator[Request | BadLine]:
    for number, line in numbered:
        try:
            _require_text(line)
            if is_filled(line):
                yield _parsed(parse_object(line), number)
        except ValueError as error:
            yield BadLine(number, f"{error!s:.500}")


def _whole_json(numbered: Lines, place: str) -> Iterator[Request | BadLine]:
    """Read an array, or one object of many lines. A document's `line` is its place in the array."""
    text = "".join(line if is_filled(line) else "\n" for _, line in numbered)
    if text.lstrip().startswith("{"):
        text = f"[{text}]"
    for position, (line, item) in enumerate(array_items(text, place), 1):
        try:
            yield _parsed(checked_object(item), position)
        except ValueError as error:
            yield BadLine(line, f"item {position}: {error!s:.500}")


def _require_text(line: str) -> None:
    """Raise a `ValueError` for binary data, or for bytes that were escaped as they were decoded."""
    if "\0" in line:
        raise ValueError("not text; save the file as UTF-8 text")
    if not line.isascii() and _SURROGATE(line):
        raise ValueError("not UTF-8; save the file as UTF-8")


def _parsed(given: Any, line: int, is_plain_text: bool = False) -> Request:
    """Check a document. A `ValueError` says what is wrong with it."""
    if not isinstance(given, dict):
        raise ValueError("expected a string, or an object with `text`")
    parse = ccks.parse_document if "mention_data" in given else jsonl.parse_document
    document = parse(given, line)
    if not document.text.isascii() and _SURROGATE(document.text):
        raise ValueError("the text holds half of a surrogate pair")
    if len(document.mentions) > MOST_MENTIONS:
        raise ValueError(f"the document has over {MOST_MENTIONS:,} mentions")
    return Request(given, document, is_plain_text)
