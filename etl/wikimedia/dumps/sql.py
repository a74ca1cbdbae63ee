"""The rows of a MySQL or MariaDB dump, whether they stand on one line or each on its own."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from etl.errors import InputError
from etl.io.files import open_bytes
from etl.io.threads import ahead
from kgel_common.kernels.jit import inline, kernel

BLOCK_BYTES = 4 << 20
LONGEST_ROW = 32 << 20
_INSERT, _VALUES = (np.frombuffer(word, np.uint8) for word in (b"INSERT ", b"VALUES"))
_UNESCAPED = np.frombuffer(bytes.maketrans(b"0bnrtZ", b"\0\b\n\r\t\x1a"), np.uint8)
_LINE_END, _SPACE, _QUOTE, _OPEN, _CLOSE, _COMMA, _STOP, _ESCAPE, _NULL = b"\n '(),;\\N"


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Those columns as bytes, since a value need not be UTF-8. NULL is empty."""
    with open_bytes(path) as stream:
        head = stream.read(1 << 16)
        declared = _declared(head, columns, path)
        wanted = np.array([name in columns for name in declared])
        order = [name for name in declared if name in columns]
        rest, inside, done, last = head, False, 0, head
        for block in chain(ahead(lambda: stream.read(BLOCK_BYTES)), [b"\n"]):
            data, last = np.frombuffer(rest + block, np.uint8), (last + block[-200:])[-400:]
            values, ends = np.empty(len(data), np.uint8), np.empty(len(data) // 2 + 2, np.int32)
            used, count, inside, is_sound = _scan(data, inside, wanted, values, ends)
            rest, done = data[used:].tobytes(), done + count // len(order)
            if is_sound and len(rest) > LONGEST_ROW:
                raise InputError(f"{path}, row {done + 1:,}: over {LONGEST_ROW >> 20} MB long")
            if not is_sound:
                raise InputError(
                    f"{path}, row {done + 1:,}: not {len(declared)} values: {rest[:60]!r}"
                )
            cells = pa.Array.from_buffers(
                pa.binary(), count, [None, *map(pa.py_buffer, (ends, values))]
            )
            yield pa.table(
                {n: cells.take(np.arange(at, count, len(order))) for at, n in enumerate(order)}
            )
    is_unsigned = (
        re.search(rb"(?m)^-- (MySQL|MariaDB) dump", head) and b"Dump completed" not in last
    )
    if inside or rest or is_unsigned:
        raise InputError(f"{path} is cut off after row {done:,}")


def _declared(head: bytes, wanted: Sequence[str], path: Path) -> list[str]:
    """The columns' order has changed over the years, so it is read from CREATE TABLE."""
    table = re.search(rb"(?s)CREATE TABLE.*?\n\)", head)
    names = re.findall(r"(?m)^\s*`(\w+)` ", table[0].decode(errors="replace")) if table else []
    if missing := [name for name in wanted if name not in names]:
        raise InputError(
            f"{path} does not begin with a CREATE TABLE that has the column {missing[0]}"
        )
    return names


@kernel
def _scan(
    data: np.ndarray, inside: bool, wanted: np.ndarray, values: np.ndarray, ends: np.ndarray
) -> tuple[int, int, bool, bool]:
    """Copy the wanted cells of whole rows into `values`, end to end, with their `ends`.

    Returns the bytes used, the cells, whether that is inside an INSERT, and whether all is well.
    """
    at = count = ends[0] = 0
    while at < len(data):
        if not inside:
            is_insert, stop = _has(data, at, _INSERT), at
            while stop < len(data) and not (
                _has(data, stop, _VALUES) if is_insert else data[stop] == _LINE_END
            ):
                stop += 1
            if stop == len(data):
                break
            at, inside = stop + (len(_VALUES) if is_insert else 1), is_insert
        elif data[at] == _OPEN:
            after, cells = _row(data, at + 1, wanted, values, ends, count)
            if after <= 0:
                return at, count, inside, after == 0
            at, count = after, cells
        elif data[at] <= _SPACE or data[at] == _COMMA or data[at] == _STOP:
            at, inside = at + 1, data[at] != _STOP
        else:
            return at, count, inside, False
    return at, count, inside, True


@inline
def _row(
    data: np.ndarray, at: int, wanted: np.ndarray, values: np.ndarray, ends: np.ndarray, count: int
) -> tuple[int, int]:
    """Where the row ends (0 if the data does first, -1 if it is wrong), and the cells so far."""
    for column in range(len(wanted)):
        size, start, is_quoted = ends[count], at, False
        while at + 1 < len(data) and (is_quoted or (data[at] != _COMMA and data[at] != _CLOSE)):
            byte = data[at]
            if is_quoted and (byte == _ESCAPE or byte == data[at + 1] == _QUOTE):
                at += 1
                byte = _UNESCAPED[data[at]]
            elif byte == _QUOTE:
                at, is_quoted = at + 1, not is_quoted
                continue
            if wanted[column]:
                values[size] = byte
                size += 1
            at += 1
        if at + 1 >= len(data):
            return 0, count
        if at == start or (data[at] == _CLOSE) != (column == len(wanted) - 1):
            return -1, count
        if wanted[column]:
            ends[count + 1] = ends[count] if data[start] == _NULL else size
            count += 1
        at += 1
    return at, count


@inline
def _has(data: np.ndarray, at: int, word: np.ndarray) -> bool:
    same = 0
    while same < len(word) and at + same < len(data) and data[at + same] == word[same]:
        same += 1
    return same == len(word)
