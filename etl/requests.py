"""Documents to be linked, as users send them: JSON lines, CCKS's texts, or plain text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from etl.corpora import ccks, jsonl
from etl.corpora.documents import LONGEST_TEXT, Document
from etl.errors import DocumentError
from etl.files import is_filled, is_json, lines, parse_object, plain_name, visible_files

MOST_MENTIONS = 200_000
"""In one document."""


@dataclass(frozen=True)
class Request:
    given: dict[str, Any]
    document: Document

    @classmethod
    def of(cls, given: Any, place: str, line: int = 1) -> "Request":
        given = {"text": given} if isinstance(given, str) else given
        try:
            if not isinstance(given, dict):
                raise ValueError("expected a string, or an object with `text`")
            parse = ccks.parse_document if "mention_data" in given else jsonl.parse_document
            document = parse(given, line)
            document.text.encode()
            if len(document.mentions) > MOST_MENTIONS:
                raise ValueError(f"the document has over {MOST_MENTIONS:,} mentions")
        except UnicodeEncodeError:
            raise DocumentError(f"{place}: the text holds half of a surrogate pair") from None
        except ValueError as error:
            raise DocumentError(f"{place}: {error!s:.500}") from None
        return cls(given, document)

    @property
    def is_ccks(self) -> bool:
        return "mention_data" in self.given

    @property
    def has_spans(self) -> bool:
        """An empty list says that there are no mentions. No list asks for them to be found."""
        return self.is_ccks or self.given.get("mentions") is not None


def read_requests(path: Path, name: str, by_line: bool = False) -> Iterator[Request]:
    """Plain text gets `name` as its id."""
    return requests_in(lines(path, newline=""), str(path), name, by_line, path)


def requests_in(
    text: Iterable[str], place: str, name: str, by_line: bool = False, path: Path | None = None
) -> Iterator[Request]:
    """A `.txt` file is never JSON. Line ends stay, so that offsets fit the file."""
    rest, opening = iter(text), []
    for line in rest:
        opening.append(line)
        if line.strip():
            break
    first = "".join(opening[-1:]).strip()
    is_text = path is not None and plain_name(path).endswith(".txt")
    as_json = not is_text and (not first or is_json(first, path))
    parts, size = [], 0
    for number, line in enumerate(chain(opening, rest), 1):
        here = f"{place}, line {number}"
        if "\0" in line:
            raise DocumentError(f"{here}: not text; save the file as UTF-8 text")
        if not (as_json or by_line):
            parts.append(line)
            if (size := size + len(line)) > LONGEST_TEXT:
                raise DocumentError(f"{place} is over {LONGEST_TEXT:,} characters long")
        elif is_filled(line) if as_json else line.strip():
            given = (
                _object(line, here)
                if as_json
                else {"id": f"{name}:{number}", "text": line.rstrip("\r\n")}
            )
            yield Request.of(given, here, number)
    if not (as_json or by_line):
        yield Request.of({"id": name, "text": "".join(parts)}, place)


def read_unlabelled(path: Path) -> Iterator[Document]:
    """The texts in a file or a folder. Each one's id is its file and line."""
    for name, file in visible_files(path).items():
        for request in read_requests(file, name):
            document = request.document
            yield Document(f"{name}:{document.line}", document.text, document.line)


def _object(line: str, place: str) -> dict[str, Any]:
    try:
        return parse_object(line)
    except ValueError as error:
        raise DocumentError(f"{place}: {error}") from None
