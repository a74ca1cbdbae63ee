"""Opening source files, which may be compressed with gzip, bzip2, xz or zstd."""

import codecs
import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from xopen import xopen

from etl.errors import InputError
from etl.io.read_log import ReadLog

LONGEST_LINE = 1 << 26
"""Characters."""
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
FENCE = r"^```\w*$"
"""Markdown's, which comes along when rows are copied from a page or a chat."""
_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
_OPENS_JSON = re.compile(r"(?:\[\s*)?\{|\[$").match
_NOT_SPACE = re.compile(r"\S").search
_TOO_DEEP = "the JSON is nested too deeply"
UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
"""A spreadsheet's "Unicode text" begins with one of these."""
ZIP_ERRORS = zipfile.BadZipFile, RuntimeError, ValueError
"""For damage, a password, an unknown compression or a bad name."""

Source = Path | zipfile.Path
"""A file on disk, or one inside a zip."""


def plain_name(path: Source) -> str:
    """The name in lower case, without a compression suffix."""
    name = Path(path.name.lower())
    return name.stem if name.suffix in COMPRESSED else name.name


def visible_files(path: Path) -> dict[str, Path]:
    """A file, or a folder's files by their names within it. Hidden ones are left out."""
    if not path.is_dir():
        return {path.name: path}
    names = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    return {
        name.as_posix(): path / name
        for name in names
        if not any(part.startswith(".") for part in name.parts)
    }


class _Decompressed(io.RawIOBase):
    """Names the file in a read's error, whichever library's error it was."""

    def __init__(self, stream: IO[bytes], path: Source) -> None:
        self.stream, self.path = stream, path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self.stream.readinto(buffer))  # type: ignore[attr-defined]
        except Exception as error:
            raise InputError(f"{self.path} is damaged or cut off: {error}") from None


@contextmanager
def open_bytes(path: Source) -> Iterator[IO[bytes]]:
    """Open a file for reading, decompressed. Any failure is an `InputError` that names it."""
    try:
        stream = xopen(path, "rb", threads=0) if isinstance(path, Path) else path.open("rb")
    except (OSError, *ZIP_ERRORS) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}") from None
    with stream:
        yield io.BufferedReader(_Decompressed(stream, path), 1 << 20)


def whole_lines(stream: IO[bytes], size: int, path: Source) -> bytes:
    """`size` bytes, and the rest of the line."""
    block, rest = stream.read(size), stream.readline(LONGEST_LINE)
    if len(rest) == LONGEST_LINE:
        start = (block.rpartition(b"\n")[2][:60] + rest[:60])[:60]
        raise InputError(f"{path}: the line that begins {start!r} is over {LONGEST_LINE:,} bytes")
    return block + rest


def lines(path: Source, newline: str | None = None) -> Iterator[str]:
    """Yield the lines of a text file, with their ends."""
    with open_bytes(path) as stream:
        yield from decoded(stream, str(path), newline)


def as_text(
    stream: IO[bytes], newline: str | None = None, errors: str = "strict"
) -> io.TextIOWrapper:
    """Open bytes as text: UTF-16 if they begin with its byte order mark (BOM), and else UTF-8."""
    start = stream.read(len(codecs.BOM_UTF16))
    encoding = "utf-16" if start in UTF16_BOMS else "utf-8-sig"
    whole = io.BufferedReader(_Rejoined(start, stream))
    return io.TextIOWrapper(whole, encoding, errors, newline)


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self.start = io.BytesIO(start)
        # `read1` returns what a pipe holds now, where `read` would wait for more.
        self.read_rest = getattr(rest, "read1", rest.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.start.read(len(buffer)) or self.read_rest(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def decoded(
    stream: IO[bytes], name: str, newline: str | None = None, errors: str = "strict"
) -> Iterator[str]:
    """Yield a stream's lines, decoded as by `as_text`. `newline` and `errors` are as in `open`."""
    text = as_text(stream, newline, errors)
    number = 1
    try:
        while line := text.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE:
                raise InputError(f"{name}, line {number}: over {LONGEST_LINE:,} characters long")
            yield line
            number += 1
    except UnicodeDecodeError as error:
        number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        encoding = "UTF-16" if text.encoding == "utf-16" else "UTF-8"
        raise InputError(f"{name}, line {number}: not {encoding}; save the file as UTF-8") from None


def numbered(path: Source) -> Iterator[tuple[int, str]]:
    """Each line's number, from 1, and its text without its end."""
    return enumerate((line.removesuffix("\n") for line in lines(path)), 1)


def is_filled(line: str) -> bool:
    """Neither blank nor a fence."""
    text = line.strip()
    return bool(text) and not (text[0] == "`" and re.match(FENCE, text))


def filled(path: Source) -> Iterator[tuple[int, str]]:
    """Yield what `numbered` does, without blank lines and fences."""
    return ((number, line) for number, line in numbered(path) if is_filled(line))


def first_line(path: Source) -> tuple[int, str]:
    """Return the number and text of the first filled line, or an empty line 1."""
    return next(filled(path), (1, ""))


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
