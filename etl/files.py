"""Opening source files, which may be compressed with gzip, bzip2, xz or zstd."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from etl.errors import InputError
from etl.intake import Intake

LONGEST_LINE = 1 << 26
"""Characters."""
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
FENCE = r"^```\w*$"
"""Markdown's, which comes along when rows are copied from a page or a chat."""
_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
_OPENS_JSON = re.compile(r"(?:\[\s*)?\{|\[$").match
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
    """The lines of a UTF-8 file, with their ends."""
    with open_bytes(path) as stream:
        yield from decoded(stream, str(path), newline)


def decoded(stream: IO[bytes], name: str, newline: str | None = None) -> Iterator[str]:
    text, number = io.TextIOWrapper(stream, "utf-8-sig", newline=newline), 1
    try:
        while line := text.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE:
                raise InputError(f"{name}, line {number}: over {LONGEST_LINE:,} characters long")
            yield line
            number += 1
    except UnicodeDecodeError as error:
        number += error.object.count(b"\n", 0, error.start)
        raise InputError(f"{name}, line {number}: not UTF-8; save the file as UTF-8") from None


def numbered(path: Source) -> Iterator[tuple[int, str]]:
    """Each line's number, from 1, and its text without its end."""
    return enumerate((line.removesuffix("\n") for line in lines(path)), 1)


def is_filled(line: str) -> bool:
    """Neither blank nor a fence."""
    text = line.strip()
    return bool(text) and not (text[0] == "`" and re.match(FENCE, text))


def filled(path: Source) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in numbered(path) if is_filled(line))


def first_line(path: Source) -> tuple[int, str]:
    return next(filled(path), (1, ""))


def is_json(first: str, path: Source | None) -> bool:
    """By the suffix or the first line, since CCKS 2019's files have no suffix."""
    named = path is not None and plain_name(path).endswith(_JSON_SUFFIXES)
    return named or bool(_OPENS_JSON(first.strip()))


def parse_object(line: str) -> dict[str, Any]:
    """One line of JSON lines. A `ValueError` says what is wrong with it."""
    try:
        value = json.loads(line)
        if "\\ud" in line or "\\uD" in line:
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        is_cut = line.strip() == "{" or line.lstrip().startswith("[")
        hint = "; each object must be whole on one line, with no array round them" if is_cut else ""
        cause = error.msg.removesuffix(" at")
        raise ValueError(f"not JSON: {cause} at column {error.colno}{hint}") from None
    except UnicodeEncodeError:
        raise ValueError("a string holds half of a surrogate pair") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("expected one JSON object on each line")
    return value


def json_objects(path: Source, intake: Intake) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in filled(path):
        intake.count(path)
        try:
            value = parse_object(line)
        except ValueError as error:
            intake.reject(path, number, str(error))
        else:
            yield number, value
