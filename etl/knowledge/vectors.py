"""Word and entity vectors: word2vec's text and binary formats, GloVe, and a dict with a .npy."""

import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from etl.errors import InputError
from etl.io.files import filled, numbered, open_bytes, plain_name
from etl.io.read_log import ReadLog

MOST_DIMENSIONS = 8192
LONGEST_WORD = 4096
BATCH_LINES = 4096
_HEADER = re.compile(r"\s*([0-9]{1,18})\s+([0-9]{1,18})\s*$")
_NUMBER_OR_NOTHING = re.compile(r"[-+]?(?:[0-9]*\.)?[0-9]+([eE][-+]?[0-9]+)?|").fullmatch

Batch = tuple[list[int], list[str], np.ndarray]
"""Line numbers, names and their rows."""


def read_vectors(path: Path, keys: Path | None, read_log: ReadLog) -> tuple[list[str], np.ndarray]:
    """Names and their float32 rows. The format follows the suffix: .npy, .bin, or else text."""
    if plain_name(path).endswith(".npy"):
        batches = _npy(path, keys, read_log)
    else:
        batches = (_binary if plain_name(path).endswith(".bin") else _text)(path, read_log)

    names: dict[str, None] = {}
    kept = []
    for numbers, batch, rows in batches:
        usable = np.asarray(np.isfinite(rows).all(axis=1))
        for at, name in enumerate(batch):
            if not usable[at]:
                read_log.reject(path, numbers[at], f"the vector of {name!r} is not finite")
            elif name in names:
                usable[at] = False
                read_log.reject(path, numbers[at], f"a second vector for {name!r}")
            else:
                names[name] = None
        kept.append(rows if usable.all() else rows[usable])
    read_log.check()
    if not names:
        raise InputError(f"{path} has no vectors")
    return list(names), np.concatenate(kept)


def _check_dimensions(path: Path, dim: int) -> None:
    if not 0 < dim <= MOST_DIMENSIONS:
        raise InputError(f"{path}: vectors must have 1 to {MOST_DIMENSIONS} dimensions, not {dim}")


def _text(path: Path, read_log: ReadLog) -> Iterator[Batch]:
    rows = ((n, line.replace("\t", " ").rstrip(" ")) for n, line in filled(path))
    first = list(islice(rows, 1))
    if not first:
        return
    if header := _HEADER.match(first[0][1]):
        promised, dim = map(int, header.groups())
    else:
        promised, dim, rows = None, first[0][1].count(" "), chain(first, rows)  # type: ignore[assignment]
    _check_dimensions(path, dim)

    count = 0
    while some := list(islice(rows, BATCH_LINES)):
        read_log.count(path, len(some))
        count += len(some)
        yield _parse_text(some, dim, path, read_log)
    if promised not in (None, count):
        raise InputError(f"{path}: line 1 promises {promised:,} vectors, and there are {count:,}")


def _parse_text(some: list[tuple[int, str]], dim: int, path: Path, read_log: ReadLog) -> Batch:
    """All the lines at once, or, if one is wrong, each half."""
    parts = [_split_name(line, dim) for _, line in some]
    try:
        if not all(numbers for _, numbers in parts):
            raise ValueError
        rows = np.loadtxt([numbers for _, numbers in parts], np.float32, comments=None, ndmin=2)
        return [n for n, _ in some], [name for name, _ in parts], rows.reshape(len(some), dim)
    except ValueError:
        if len(some) == 1:
            read_log.reject(path, some[0][0], f"expected a name and {dim} numbers")
            return [], [], np.empty((0, dim), np.float32)
    half = len(some) // 2
    a, b = (_parse_text(part, dim, path, read_log) for part in (some[:half], some[half:]))
    return a[0] + b[0], a[1] + b[1], np.concatenate([a[2], b[2]])


def _split_name(line: str, dim: int) -> tuple[str, str]:
    """A name may hold spaces, as some of GloVe's do, unless it would then end in a number."""
    name, _, numbers = line.partition(" ")
    if numbers.count(" ") >= dim:
        longer = line.rsplit(" ", dim)[0]
        if not _NUMBER_OR_NOTHING(longer.rpartition(" ")[2]):
            return longer, line[len(longer) + 1 :]
    return name, numbers


def _binary(path: Path, read_log: ReadLog) -> Iterator[Batch]:
    with open_bytes(path) as stream:
        header = _HEADER.match(stream.readline(100).decode("latin-1"))
        if not header:
            raise InputError(f"{path}, line 1: expected word2vec's header, a count and a size")
        count, dim = map(int, header.groups())
        _check_dimensions(path, dim)
        data = b""
        for first in range(1, count + 1, BATCH_LINES):
            numbers, names, rows, at = [], [], [], 0
            for number in range(first, min(first + BATCH_LINES, count + 1)):
                if len(data) - at < LONGEST_WORD + 4 * dim:
                    data, at = data[at:] + stream.read(1 << 20), 0
                space = data.find(b" ", at, at + LONGEST_WORD)
                if space < 0 or space + 1 + 4 * dim > len(data):
                    raise InputError(
                        f"{path} is damaged or cut off at vector {number:,} of {count:,}"
                    )
                name, at = data[at:space].lstrip(b"\n"), space + 1 + 4 * dim
                read_log.count(path)
                try:
                    names.append(name.decode())
                except UnicodeDecodeError:
                    read_log.reject(path, number, f"the name {name!r} is not UTF-8")
                    continue
                numbers.append(number)
                rows.append(data[space + 1 : at])
            data = data[at:]
            yield numbers, names, np.frombuffer(b"".join(rows), "<f4").reshape(-1, dim)
        if (data + stream.read(2)).strip():
            raise InputError(f"{path} has more than the {count:,} vectors that line 1 promises")


def read_npy(path: Path) -> np.ndarray:
    try:
        with open_bytes(path) as stream:
            rows = np.load(io.BytesIO(stream.read()), allow_pickle=False).astype(np.float32)
    except (ValueError, EOFError, AttributeError, MemoryError) as error:
        raise InputError(f"{path} is not an array of numbers in .npy format: {error}") from None
    if rows.ndim != 2:
        raise InputError(f"{path} must hold a matrix, and has the shape {rows.shape}")
    _check_dimensions(path, rows.shape[1])
    return np.asarray(rows)


def _npy(path: Path, keys: Path | None, read_log: ReadLog) -> Iterator[Batch]:
    if keys is None:
        raise InputError(f"{path} has no names in it: set `keys` to its dict file")
    names = [line.partition("\t")[0].strip() for _, line in numbered(keys) if line]
    rows = read_npy(path)
    if len(rows) - len(names) not in (0, 1):  # mulrel-nel may add a last row for unknown names.
        raise InputError(f"{path} has {len(rows):,} rows, but {keys} has {len(names):,} names")
    read_log.count(path, len(names))
    yield list(range(1, len(names) + 1)), names, rows[: len(names)]
