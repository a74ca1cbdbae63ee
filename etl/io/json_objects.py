"""Recognise JSON lines and JSON arrays, and read their objects with the line of each."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from etl.errors import InputError
from etl.io.files import Source, filled_lines, first_filled_line, is_filled, lines, plain_name
from etl.io.nesting import is_deeper
from etl.io.read_log import BadLine, ReadLog

FIRST_OBJECT_LINES = 20
"""The lines of an array that are searched for a key. Indented, each key has a line of its own."""
MAX_DEPTH = 900
"""Python parses far deeper JSON than it can then print or copy. Real data has under 20 levels."""
_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
_OPENS_JSON = re.compile(r"(?:\[\s*)?\{|\[$").match
_NOT_SPACE = re.compile(r"\S").search
_TOO_DEEP = "the JSON is nested too deeply"


class JsonRecord(NamedTuple):
    """An object of a JSON lines file, or of a file that is one JSON array."""

    line: int
    position: int
    """The line in JSON lines, and the place from 1 in an array. No two records share one."""
    value: dict[str, Any]


def has_json_suffix(path: Source) -> bool:
    """Return whether a file is named as JSON or JSON lines."""
    return plain_name(path).endswith(_JSON_SUFFIXES)


def opens_json(line: str) -> bool:
    """Return whether a line begins an object, or an array of objects."""
    return bool(_OPENS_JSON(line.strip()))


def holds_json(path: Source) -> bool:
    """Return whether a text file is JSON lines or a JSON array, by its suffix or its first line.

    The suffix is not enough, since CCKS 2019's files have none.
    """
    return has_json_suffix(path) or opens_json(first_filled_line(path)[1])


def first_object_has(path: Source, key: str) -> bool:
    """Return whether `key` stands at the top of a JSON file, which is not parsed for this."""
    count = FIRST_OBJECT_LINES if _holds_array(path) else 1
    return any(f'"{key}"' in line for _, line in islice(filled_lines(path), count))


def _holds_array(path: Source) -> bool:
    return first_filled_line(path)[1].lstrip().startswith("[")


def read_objects(path: Source, read_log: ReadLog) -> Iterator[JsonRecord]:
    """Yield the objects of JSON lines or of a JSON array. Anything else in it is rejected."""
    records = parse_array(lines(path), str(path)) if _holds_array(path) else _parse_lines(path)
    for record in records:
        read_log.count(path)
        if isinstance(record, BadLine):
            read_log.reject(path, record.line, record.reason)
        else:
            yield record


def _parse_lines(path: Source) -> Iterator[JsonRecord | BadLine]:
    for number, line in filled_lines(path):
        try:
            yield JsonRecord(number, number, parse_object(line))
        except ValueError as error:
            yield BadLine(number, str(error))


def parse_object(line: str) -> dict[str, Any]:
    """Parse one line of JSON lines. A `ValueError` says what is wrong with it."""
    try:
        value = json.loads(line)
    except json.JSONDecodeError as error:
        hint = ""
        if line.strip() == "{":
            hint = "; put each object whole on one line, or all of them in one array"
        raise ValueError(f"{_syntax_fault(error)}{hint}") from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    if _is_too_deep(value, line, 0, len(line)):
        raise ValueError(_TOO_DEEP)
    return _as_object(value, check_encoding=_escapes_surrogates(line))


def parse_array(
    text_lines: Iterable[str], name: str, check_encoding: bool = False
) -> Iterator[JsonRecord | BadLine]:
    """Yield each object of a JSON array, or else why the item is unusable.

    A lone object counts as an array of one. Pass `check_encoding` if the lines may hold bytes that
    could not be decoded. Bad syntax is an `InputError`, as in `array_items`.
    """
    text = "".join(line if is_filled(line) else "\n" for line in text_lines)
    if text.startswith("{", _after_space(text, 0)):
        text = f"[{text}]"
    check_encoding = check_encoding or _escapes_surrogates(text)
    for position, (line, item) in enumerate(array_items(text, name), 1):
        try:
            yield JsonRecord(line, position, _as_object(item, check_encoding))
        except ValueError as error:
            yield bad_item(line, position, str(error))


def bad_item(line: int, position: int, reason: str) -> BadLine:
    """Return the reject for an item of an array. It gives the position, as items share lines."""
    return BadLine(line, f"item {position}: {reason}")


def _escapes_surrogates(text: str) -> bool:
    """Return whether JSON text may spell half of a surrogate pair. Most text cannot."""
    return "\\ud" in text or "\\uD" in text


def _as_object(value: Any, check_encoding: bool) -> dict[str, Any]:
    """Return parsed JSON if it is an object that can be stored as UTF-8, or raise `ValueError`."""
    if not isinstance(value, dict):
        raise ValueError("expected a JSON object, in {braces}")
    try:
        if check_encoding:
            json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError("a string holds half of a surrogate pair") from None
    return value


def _is_too_deep(value: Any, text: str, start: int, end: int) -> bool:
    """Return whether a value is past MAX_DEPTH. Few have enough brackets in their text to be."""
    brackets = text.count("[", start, end) + text.count("{", start, end)
    return brackets > MAX_DEPTH and is_deeper(value, MAX_DEPTH)


def array_items(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Yield each item of the JSON array in `text`, after the number of the line where it begins.

    Several items may share a line. Bad syntax is an `InputError` that names `name` and the line,
    and is raised once the items before it have been yielded.
    """
    decoder = json.JSONDecoder()
    line = 1
    counted_to = 0
    try:
        offset = _after_mark(text, 0, "[")
        is_first = True
        while not text.startswith("]", _after_space(text, offset)):
            if not is_first:
                offset = _after_mark(text, offset, ",")
            is_first = False
            start = _after_space(text, offset)
            line += text.count("\n", counted_to, start)
            counted_to = start
            item, offset = decoder.raw_decode(text, start)
            if _is_too_deep(item, text, start, offset):
                raise RecursionError
            yield line, item
        end = _after_space(text, _after_mark(text, offset, "]"))
        if end < len(text):
            raise json.JSONDecodeError("Extra data after the array", text, end)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: {_syntax_fault(error)}") from None
    except RecursionError:
        raise InputError(f"{name}, line {line}: {_TOO_DEEP}") from None
    except ValueError as error:  # A number with more digits than Python converts.
        raise InputError(f"{name}, line {line}: {error}") from None


def _after_space(text: str, offset: int) -> int:
    """Return the offset of the next character that is not white space, or else of the end."""
    character = _NOT_SPACE(text, offset)
    return character.start() if character else len(text)


def _after_mark(text: str, offset: int, mark: str) -> int:
    """Return the offset after `mark`, which must be the next character but for white space."""
    offset = _after_space(text, offset)
    if not text.startswith(mark, offset):
        raise json.JSONDecodeError(f"Expecting {mark!r}", text, offset)
    return offset + 1


def _syntax_fault(error: json.JSONDecodeError) -> str:
    return f"not JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
