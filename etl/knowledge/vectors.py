"""Read word and entity vectors: word2vec's text and binary, GloVe, and a .npy with its names."""

import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from etl.errors import InputError
from etl.io.files import BUFFER_BYTES, filled_lines, numbered_lines, open_bytes, plain_name
from etl.io.read_log import ReadLog

MAX_DIMENSIONS = 8192
"""More than any model has. A larger number comes from a file that holds something else."""
MAX_NAME_BYTES = 4096
"""A binary file with no space within this many bytes of a name's start is damaged."""
MAX_HEADER_BYTES = 100
"""Ample for the two numbers on a binary file's first line."""
BATCH_VECTORS = 4096
"""Parsed at a time, so that the cost of each call to numpy is negligible."""
_BINARY_FLOAT = np.dtype("<f4")
_HEADER = re.compile(r"\s*([0-9]{1,18})\s+([0-9]{1,18})\s*$")
"""word2vec's first line: how many vectors there are, and their dimensions."""
_NUMBER_OR_NOTHING = re.compile(r"[-+]?(?:[0-9]*\.)?[0-9]+([eE][-+]?[0-9]+)?|").fullmatch


class Batch(NamedTuple):
    """Some of a file's vectors, with the line and the name of each."""

    lines: list[int]
    names: list[str]
    vectors: np.ndarray
    """`[names, dim]`."""


def read_vectors(path: Path, keys: Path | None, read_log: ReadLog) -> tuple[list[str], np.ndarray]:
    """Return a file's names and their float32 vectors, `[names, dim]`.

    The format follows the suffix: .npy, whose names are in the file `keys`, .bin, or else text.
    """
    if plain_name(path).endswith(".npy"):
        batches = _read_npy(path, keys, read_log)
    elif plain_name(path).endswith(".bin"):
        batches = _read_binary(path, read_log)
    else:
        batches = _read_text(path, read_log)

    names: dict[str, None] = {}  # A set that keeps its order.
    kept = []
    for batch in batches:
        is_usable = np.asarray(np.isfinite(batch.vectors).all(axis=1))
        for row, name in enumerate(batch.names):
            if not is_usable[row]:
                read_log.reject(path, batch.lines[row], f"the vector of {name!r} is not finite")
            elif name in names:
                is_usable[row] = False
                read_log.reject(path, batch.lines[row], f"a second vector for {name!r}")
            else:
                names[name] = None
        kept.append(batch.vectors if is_usable.all() else batch.vectors[is_usable])
    read_log.check()
    if not names:
        raise InputError(f"{path} has no vectors")
    return list(names), np.concatenate(kept)


def _check_dimensions(path: Path, dim: int) -> None:
    if not 0 < dim <= MAX_DIMENSIONS:
        raise InputError(f"{path}: vectors must have 1 to {MAX_DIMENSIONS} dimensions, not {dim}")


def _read_text(path: Path, read_log: ReadLog) -> Iterator[Batch]:
    """Yield the vectors of a text file, with word2vec's header or, as in GloVe, without."""
    rows: Iterator[tuple[int, str]] = (
        (number, line.replace("\t", " ").rstrip(" ")) for number, line in filled_lines(path)
    )
    first = next(rows, None)
    if first is None:
        return
    _, first_line = first
    if header := _HEADER.match(first_line):
        promised = int(header[1])
        dim = int(header[2])
    else:
        promised = None
        dim = first_line.count(" ")
        rows = chain([first], rows)
    _check_dimensions(path, dim)

    count = 0
    while batch := list(islice(rows, BATCH_VECTORS)):
        read_log.count(path, len(batch))
        count += len(batch)
        yield from _parse_lines(batch, dim, path, read_log)
    if promised not in (None, count):
        raise InputError(f"{path}: line 1 promises {promised:,} vectors, and there are {count:,}")


def _parse_lines(
    rows: list[tuple[int, str]], dim: int, path: Path, read_log: ReadLog
) -> list[Batch]:
    """Parse numbered lines all at once. If one is bad, halve them until it can be rejected."""
    parts = [_split_name(line, dim) for _, line in rows]
    vectors = _parse_numbers([numbers for _, numbers in parts], dim)
    if vectors is not None:
        return [Batch([number for number, _ in rows], [name for name, _ in parts], vectors)]
    if len(rows) == 1:
        number, _ = rows[0]
        read_log.reject(path, number, f"expected a name and {dim} numbers")
        return []
    half = len(rows) // 2
    first_half = _parse_lines(rows[:half], dim, path, read_log)
    return first_half + _parse_lines(rows[half:], dim, path, read_log)


def _parse_numbers(texts: list[str], dim: int) -> np.ndarray | None:
    """Return `[texts, dim]`, or None unless each text is just `dim` numbers."""
    if not all(texts):  # numpy would skip an empty one.
        return None
    try:
        return np.loadtxt(texts, np.float32, comments=None, ndmin=2).reshape(len(texts), dim)
    except ValueError:
        return None


def _split_name(line: str, dim: int) -> tuple[str, str]:
    """Return a line's name and the text of its numbers.

    A name may hold spaces, as some of GloVe's do, unless it would then end in a number.
    """
    name, _, numbers = line.partition(" ")
    if numbers.count(" ") >= dim:
        longer_name = line.rsplit(" ", dim)[0]
        if not _NUMBER_OR_NOTHING(longer_name.rpartition(" ")[2]):
            return longer_name, line[len(longer_name) + 1 :]
    return name, numbers


def _read_binary(path: Path, read_log: ReadLog) -> Iterator[Batch]:
    """Yield the vectors of word2vec's binary format. A vector's number stands for its line."""
    with open_bytes(path) as stream:
        header = _HEADER.match(stream.readline(MAX_HEADER_BYTES).decode("latin-1"))
        if not header:
            raise InputError(f"{path}, line 1: expected word2vec's header, a count and a size")
        count = int(header[1])
        dim = int(header[2])
        _check_dimensions(path, dim)
        yield from _binary_batches(stream, count, dim, path, read_log)


def _binary_batches(
    stream: IO[bytes], count: int, dim: int, path: Path, read_log: ReadLog
) -> Iterator[Batch]:
    """Yield the `count` entries after the header. Each is a name, a space and `dim` floats."""
    vector_bytes = dim * _BINARY_FLOAT.itemsize
    file_name = str(path)  # Made once, since the loop is hot.
    buffer = b""
    offset = 0
    for first in range(1, count + 1, BATCH_VECTORS):
        numbers = []
        names = []
        vectors = []
        for number in range(first, min(first + BATCH_VECTORS, count + 1)):
            if len(buffer) - offset < MAX_NAME_BYTES + vector_bytes:
                buffer = buffer[offset:] + stream.read(BUFFER_BYTES)
                offset = 0
            space = buffer.find(b" ", offset, offset + MAX_NAME_BYTES)
            end = space + 1 + vector_bytes
            if space < 0 or end > len(buffer):
                raise InputError(f"{path} is damaged or cut off at vector {number:,} of {count:,}")
            name = buffer[offset:space].lstrip(b"\n")
            offset = end
            read_log.count(file_name)
            try:
                names.append(name.decode())
            except UnicodeDecodeError:
                read_log.reject(path, number, f"the name {name!r} is not UTF-8")
                continue
            numbers.append(number)
            vectors.append(buffer[space + 1 : end])
        matrix = np.frombuffer(b"".join(vectors), _BINARY_FLOAT).reshape(-1, dim)
        yield Batch(numbers, names, matrix)
    # Only a line end may follow the last vector.
    if (buffer[offset:] + stream.read(len(b"\r\n"))).strip():
        raise InputError(f"{path} has more than the {count:,} vectors that line 1 promises")


def _read_npy(path: Path, keys: Path | None, read_log: ReadLog) -> Iterator[Batch]:
    """Yield the rows of a .npy as one batch. Each line of `keys` begins with a row's name."""
    if keys is None:
        raise InputError(f"{path} has no names in it: set `keys` to its dict file")
    names = [line.partition("\t")[0].strip() for _, line in numbered_lines(keys) if line]
    matrix = _load_matrix(path)
    if len(matrix) - len(names) not in (0, 1):  # mulrel-nel may add a last row for unknown names.
        raise InputError(f"{path} has {len(matrix):,} rows, but {keys} has {len(names):,} names")
    read_log.count(path, len(names))
    yield Batch(list(range(1, len(names) + 1)), names, matrix[: len(names)])


def _load_matrix(path: Path) -> np.ndarray:
    """Return the matrix in a .npy as float32, `[rows, dim]`."""
    try:
        with open_bytes(path) as stream:
            matrix = np.load(io.BytesIO(stream.read()), allow_pickle=False).astype(np.float32)
    except (ValueError, EOFError, AttributeError, MemoryError) as error:
        raise InputError(f"{path} is not an array of numbers in .npy format: {error}") from None
    if matrix.ndim != 2:
        raise InputError(f"{path} must hold a matrix, and has the shape {matrix.shape}")
    _check_dimensions(path, matrix.shape[1])
    return np.asarray(matrix)
