"""Read JSON lines and JSON arrays."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from etl.errors import InputError
from etl.io.files import Source, filled, first_line, is_filled, lines, plain_name
from etl.io.read_log import ReadLog

_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
_OPENS_JSON = re.compile(r"(?:\[\s*)?\{|\[$").match
_NOT_SPACE = re.compile(r"\S").search
_TOO_DEEP = "the JSON is nested too deeply"


def is_json(first: str, path: Source | None) -> bool:
    """By the suffix or the first line, since CCKS 2019's files have no suffix."""
    named = path is not None and plain_name(path).endswith(_JSON_SUFFIXES)
    return named or bool(_OPENS_JSON(first.strip()))


def parse_object(line: str) -> dict[str, Any]:
    """Parse one line of JSON lines. A `ValueError` says what is wrong with it."""
    try:
        value = json.loads(line)
    except json.JSONDecodeError as error:
        hint = ""
        if line.strip() == "{":
            hint = "; put each object whole on one line, or all of them in one array"
        raise ValueError(f"{_json_fault(error)}{hint}") from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    return checked_object(value, may_hold_surrogates="\\ud" in line or "\\uD" in line)


def checked_object(value: Any, may_hold_surrogates: bool = True) -> dict[str, Any]:
    """Return parsed JSON if it is an object whose text can be stored, or raise a `ValueError`."""
    if not isinstance(value, dict):
        raise ValueError("expected a JSON object, in {braces}")
    try:
        if may_hold_surrogates:
            json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise ValueError("a string holds half of a surrogate pair") from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    return value


def _json_fault(error: json.JSONDecodeError) -> str:
    return f"not JSON: {error.msg.removesuffix(' at')} at column {error.colno}"


def array_items(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Yield each item of the JSON array in `text`, after the number of the line where it begins.

    Several items may share a line. Bad syntax is an `InputError` that names `name` and the line,
    and is raised once the items before it have been yielded.
    """
    decoder = json.JSONDecoder()
    line = 1
    counted_to = 0
    try:
        at = _after_mark(text, 0, "[")
        is_first = True
        while not text.startswith("]", _after_space(text, at)):
            start = _after_space(text, at if is_first else _after_mark(text, at, ","))
            line += text.count("\n", counted_to, start)
            counted_to = start
            item, at = decoder.raw_decode(text, start)
            is_first = False
            yield line, item
        end = _after_space(text, _after_mark(text, at, "]"))
        if end < len(text):
            raise json.JSONDecodeError("Extra data after the array", text, end)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: {_json_fault(error)}") from None
    except RecursionError:
        raise InputError(f"{name}, line {line}: {_TOO_DEEP}") from None
    except ValueError as error:  # A number with more digits than Python converts.
        raise InputError(f"{name}, line {line}: {error}") from None


def _after_space(text: str, at: int) -> int:
    found = _NOT_SPACE(text, at)
    return found.start() if found else len(text)


def _after_mark(text: str, at: int, mark: str) -> int:
    """Return the position after `mark`, which must be the next character but for white space."""
    at = _after_space(text, at)
    if not text.startswith(mark, at):
        raise json.JSONDecodeError(f"Expecting {mark!r}", text, at)
    return at + 1


class JsonRecord(NamedTuple):
    """An object of a JSON lines file, or of a file that is one JSON array."""

    line: int
    position: int
    """The line in JSON lines, and the place from 1 in an array. No two records share one."""
    value: dict[str, Any]


def json_objects(path: Source, read_log: ReadLog) -> Iterator[JsonRecord]:
    """Yield the objects of JSON lines or of a JSON array. Anything else in it is rejected."""
    if first_line(path)[1].lstrip().startswith("["):
        yield from _objects_of_array(path, read_log)
        return
    for number, line in filled(path):
        read_log.count(path)
        try:
            value = parse_object(line)
        except ValueError as error:
            read_log.reject(path, number, str(error))
        else:
            yield JsonRecord(number, number, value)


def _objects_of_array(path: Source, read_log: ReadLog) -> Iterator[JsonRecord]:
    text = "".join(line if is_filled(line) else "\n" for line in lines(path))
    may_hold_surrogates = "\\ud" in text or "\\uD" in text
    for position, (line, item) in enumerate(array_items(text, str(path)), 1):
        read_log.count(path)
        try:
            value = checked_object(item, may_hold_surrogates)
        except ValueError as error:
            read_log.reject(path, line, f"item {position}: {error}")
        else:
            yield JsonRecord(line, position, value)
