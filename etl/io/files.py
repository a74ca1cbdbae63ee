"""Open a source file as bytes or as lines of text. It may be in gzip, bzip2, xz or zstd."""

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

MAX_LINE_LENGTH = 1 << 26
"""Characters, or bytes. Without a limit, a file with no line ends would be read whole."""
BUFFER_BYTES = 1 << 20
"""Read at a time, so that the cost of each call to the decompressor is negligible."""
MAX_EXCERPT_BYTES = 60
"""How much of a line that cannot be read its message shows."""
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
"""The suffixes of the files that are decompressed as they are read."""
MARKDOWN_FENCE = r"^```\w*$"
"""A line that comes along when rows are copied from a page or a chat."""
UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
"""A spreadsheet's "Unicode text" begins with one of these byte order marks."""
ZIP_ERRORS = zipfile.BadZipFile, RuntimeError, ValueError
"""What `zipfile` raises for damage, a password, an unknown compression or a bad name."""

Source = Path | zipfile.Path
"""A file on disk, or one inside a zip."""


def plain_name(path: Source) -> str:
    """Return a file's name in lower case, without a compression suffix."""
    name = Path(path.name.lower())
    return name.stem if name.suffix in COMPRESSED else name.name


def visible_files(path: Path) -> dict[str, Path]:
    """Return a file, or a folder's files, by their names within it. Hidden ones are left out."""
    if not path.is_dir():
        return {path.name: path}
    names = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    return {
        name.as_posix(): path / name
        for name in names
        if not any(part.startswith(".") for part in name.parts)
    }


@contextmanager
def open_bytes(path: Source) -> Iterator[IO[bytes]]:
    """Open a file for reading, decompressed. Any failure is an `InputError` that names it."""
    try:
        stream = xopen(path, "rb", threads=0) if isinstance(path, Path) else path.open("rb")
    except (OSError, *ZIP_ERRORS) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}") from None
    with stream:
        yield io.BufferedReader(_NamedStream(stream, path), BUFFER_BYTES)


def whole_lines(stream: IO[bytes], size: int, path: Source) -> bytes:
    """Read `size` bytes, and then the rest of the line in which they end."""
    block = stream.read(size)
    rest = stream.readline(MAX_LINE_LENGTH)
    if len(rest) == MAX_LINE_LENGTH:
        line = block.rpartition(b"\n")[2] + rest[:MAX_EXCERPT_BYTES]
        raise InputError(
            f"{path}: the line that begins {line[:MAX_EXCERPT_BYTES]!r} is over "
            f"{MAX_LINE_LENGTH:,} bytes"
        )
    return block + rest


def lines(path: Source, newline: str | None = None) -> Iterator[str]:
    """Yield the lines of a text file, with their ends."""
    with open_bytes(path) as stream:
        yield from decoded(stream, str(path), newline)


def encoding_of(opening: bytes) -> str:
    """Return the encoding of text that begins so: UTF-16 after its byte order mark, else UTF-8."""
    return "utf-16" if opening.startswith(UTF16_BOMS) else "utf-8-sig"


def decoded(
    stream: IO[bytes], name: str, newline: str | None = None, errors: str = "strict"
) -> Iterator[str]:
    """Yield the lines of a stream of UTF-8, or of UTF-16 with its byte order mark.

    `name` is what an error calls the stream. `newline` and `errors` are as in `open`.
    """
    start = stream.read(len(codecs.BOM_UTF16))
    whole_stream = io.BufferedReader(_RewoundStream(start, stream))
    text = io.TextIOWrapper(whole_stream, encoding_of(start), errors, newline)
    number = 1
    try:
        while line := text.readline(MAX_LINE_LENGTH):
            if len(line) == MAX_LINE_LENGTH:
                raise InputError(f"{name}, line {number}: over {MAX_LINE_LENGTH:,} characters long")
            yield line
            number += 1
    except UnicodeDecodeError as error:
        # Text is decoded a block at a time, so the bad byte may be some lines further on.
        number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        encoding = "UTF-16" if text.encoding == "utf-16" else "UTF-8"
        raise InputError(f"{name}, line {number}: not {encoding}; save the file as UTF-8") from None


def numbered_lines(path: Source) -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text without its end."""
    return enumerate((line.removesuffix("\n") for line in lines(path)), 1)


def is_filled(line: str) -> bool:
    """Return whether a line is neither blank nor a Markdown fence."""
    text = line.strip()
    return bool(text) and not (text[0] == "`" and re.match(MARKDOWN_FENCE, text))


def filled_lines(path: Source) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is neither blank nor a Markdown fence."""
    return ((number, line) for number, line in numbered_lines(path) if is_filled(line))


def first_filled_line(path: Source) -> tuple[int, str]:
    """Return the number and the text of the first filled line, or else an empty line 1."""
    return next(filled_lines(path), (1, ""))


class _NamedStream(io.RawIOBase):
    """A stream whose failed reads name its file, whichever decompressor failed."""

    def __init__(self, stream: IO[bytes], path: Source) -> None:
        self.stream = stream
        self.path = path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self.stream.readinto(buffer))  # type: ignore[attr-defined]
        except Exception as error:
            raise InputError(f"{self.path} is damaged or cut off: {error}") from None


class _RewoundStream(io.RawIOBase):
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
