"""Read the rows of a MySQL or MariaDB dump, whether they stand on one line or each on its own."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from etl.errors import InputError
from etl.io.files import MAX_EXCERPT_BYTES, open_bytes
from etl.io.threads import read_ahead
from kgel_common.kernels.jit import inline, kernel

BLOCK_BYTES = 4 << 20
"""How much of the dump makes one batch, which bounds the memory."""
HEAD_BYTES = 1 << 16
"""The start of a dump, which is ample for its comments and its CREATE TABLE."""
TAIL_BYTES = 200
"""The end of a dump, which is ample for the comment that says that it is complete."""
MAX_ROW_BYTES = 32 << 20
"""A longer row has an unclosed quote, which would draw the rest of the file into memory."""

_INSERT = np.frombuffer(b"INSERT ", np.uint8)
_VALUES = np.frombuffer(b"VALUES", np.uint8)
_UNESCAPED = np.frombuffer(bytes.maketrans(b"0bnrtZ", b"\0\b\n\r\t\x1a"), np.uint8)
"""What each byte stands for after a backslash."""
_LINE_END = ord("\n")
_SPACE = ord(" ")
_QUOTE = ord("'")
_OPEN = ord("(")
_CLOSE = ord(")")
_COMMA = ord(",")
_SEMICOLON = ord(";")
_BACKSLASH = ord("\\")
_NULL = ord("N")
"""No other unquoted value begins with this letter."""
_INCOMPLETE = 0
"""In place of a row's end: the data ends first."""
_MALFORMED = -1
"""In place of a row's end: a value is empty, or there are too many or too few."""


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Yield batches of `columns` as bytes, since a value need not be UTF-8. NULL is empty."""
    with open_bytes(path) as stream:
        head = stream.read(HEAD_BYTES)
        declared = _declared_columns(head, columns, path)
        is_wanted = np.array([name in columns for name in declared])
        names = [name for name in declared if name in columns]
        unread = head
        tail = head[-TAIL_BYTES:]
        in_insert = False
        rows = 0
        # The added line end closes a last line that has none.
        for block in chain(read_ahead(lambda: stream.read(BLOCK_BYTES)), [b"\n"]):
            tail = (tail + block[-TAIL_BYTES:])[-2 * TAIL_BYTES :]
            cells, unread, in_insert, is_sound = _parse(unread + block, in_insert, is_wanted)
            rows += len(cells) // len(names)
            place = f"{path}, row {rows + 1:,}"
            if not is_sound:
                excerpt = unread[:MAX_EXCERPT_BYTES]
                raise InputError(f"{place}: not {len(declared)} values: {excerpt!r}")
            if len(unread) > MAX_ROW_BYTES:
                raise InputError(f"{place}: over {MAX_ROW_BYTES >> 20} MB long")
            yield _as_table(cells, names)
    if in_insert or unread or _lacks_closing_comment(head, tail):
        raise InputError(f"{path} is cut off after row {rows:,}")


def _declared_columns(head: bytes, required: Sequence[str], path: Path) -> list[str]:
    """Return the columns in CREATE TABLE, whose order has changed over the years."""
    table = re.search(rb"(?s)CREATE TABLE.*?\n\)", head)
    names = re.findall(r"(?m)^\s*`(\w+)` ", table[0].decode(errors="replace")) if table else []
    if missing := [name for name in required if name not in names]:
        raise InputError(
            f"{path} does not begin with a CREATE TABLE that has the column {missing[0]}"
        )
    return names


def _lacks_closing_comment(head: bytes, tail: bytes) -> bool:
    """Return whether a dump has mysqldump's opening comment, but not its closing one."""
    has_comments = re.search(rb"(?m)^-- (MySQL|MariaDB) dump", head) is not None
    return has_comments and b"Dump completed" not in tail


def _parse(
    text: bytes, in_insert: bool, is_wanted: np.ndarray
) -> tuple[pa.Array, bytes, bool, bool]:
    """Return the wanted cells of the whole rows in `text`, the bytes left, and `_scan`'s flags."""
    values = np.empty(len(text), np.uint8)
    # A cell takes two bytes at least, with its comma.
    offsets = np.empty(len(text) // 2 + 2, np.int32)
    data = np.frombuffer(text, np.uint8)
    used, count, in_insert, is_sound = _scan(data, in_insert, is_wanted, values, offsets)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.binary(), count, buffers), text[used:], in_insert, is_sound


def _as_table(cells: pa.Array, names: list[str]) -> pa.Table:
    """Deal cells, which are in the order of the rows, into the columns `names`."""
    width = len(names)
    return pa.table(
        [cells.take(np.arange(first, len(cells), width)) for first in range(width)], names
    )


@kernel
def _scan(
    data: np.ndarray,
    in_insert: bool,
    is_wanted: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
) -> tuple[int, int, bool, bool]:
    """Copy the wanted cells of whole rows into `values` and `offsets`, in Arrow's layout.

    Return the bytes used, the number of cells, whether the scan stopped within an INSERT, and
    whether the data is sound. `is_wanted` has shape [declared columns].
    """
    position = 0
    count = 0
    offsets[0] = 0
    while position < len(data):
        if not in_insert:
            is_insert = _starts_with(data, position, _INSERT)
            if is_insert:
                end = _after_values_keyword(data, position)
            else:
                end = _after_line(data, position)
            if end == _INCOMPLETE:
                break
            position = end
            in_insert = is_insert
        elif data[position] == _OPEN:
            end, new_count = _copy_row(data, position + 1, is_wanted, values, offsets, count)
            if end in (_INCOMPLETE, _MALFORMED):
                return position, count, in_insert, end == _INCOMPLETE
            position = end
            count = new_count
        elif data[position] == _SEMICOLON:
            in_insert = False
            position += 1
        elif data[position] <= _SPACE or data[position] == _COMMA:
            position += 1
        else:
            return position, count, in_insert, False
    return position, count, in_insert, True


@inline
def _copy_row(
    data: np.ndarray,
    position: int,
    is_wanted: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    count: int,
) -> tuple[int, int]:
    """Copy one row's wanted cells. Return where the row ends, and the number of cells so far."""
    for column in range(len(is_wanted)):
        start = position
        size = offsets[count]
        is_quoted = False
        while position + 1 < len(data) and (is_quoted or not _ends_cell(data[position])):
            byte = data[position]
            if is_quoted and (byte == _BACKSLASH or byte == data[position + 1] == _QUOTE):
                position += 1
                byte = _UNESCAPED[data[position]]
            elif byte == _QUOTE:
                is_quoted = not is_quoted
                position += 1
                continue
            if is_wanted[column]:
                values[size] = byte
                size += 1
            position += 1
        if position + 1 >= len(data):
            return _INCOMPLETE, count
        is_last = column == len(is_wanted) - 1
        if position == start or (data[position] == _CLOSE) != is_last:
            return _MALFORMED, count
        if is_wanted[column]:
            offsets[count + 1] = offsets[count] if data[start] == _NULL else size
            count += 1
        position += 1
    return position, count


@inline
def _ends_cell(byte: int) -> bool:
    return byte == _COMMA or byte == _CLOSE  # In numba, `in` with a tuple is slower.


@inline
def _after_line(data: np.ndarray, start: int) -> int:
    for position in range(start, len(data)):
        if data[position] == _LINE_END:
            return position + 1
    return _INCOMPLETE


@inline
def _after_values_keyword(data: np.ndarray, start: int) -> int:
    for position in range(start, len(data)):
        if _starts_with(data, position, _VALUES):
            return position + len(_VALUES)
    return _INCOMPLETE


@inline
def _starts_with(data: np.ndarray, position: int, word: np.ndarray) -> bool:
    same = 0
    while same < len(word) and position + same < len(data) and data[position + same] == word[same]:
        same += 1
    return same == len(word)
