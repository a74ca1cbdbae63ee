"""Opening source files, which may be compressed with gzip, bzip2, xz or zstd."""

import codecs
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from etl.errors import InputError

LONGEST_LINE = 1 << 26
"""Characters."""
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
FENCE = r"^```\w*$"
"""Markdown's, which comes along when rows are copied from a page or a chat."""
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
