"""Detect a delimited file's separator and quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from etl.errors import InputError
from etl.io.files import is_filled, plain_name
from etl.io.tables.bare_quotes import _as_csv
from etl.io.tables.header import HEADER_WITHIN, match
from etl.io.tables.schema import TableFile

SEPARATORS = "\t;,|"
"""In order of preference. Spaces come last, and only where several columns are needed."""
SAMPLE_LINES = 200
"""The lines that decide the separator."""
LONGEST_SAMPLE = 1 << 20
"""Characters of each of those lines that are looked at."""


@dataclass(frozen=True)
class Dialect:
    """How a file's lines are split."""

    separator: str
    quoted: bool | None
    """Whether quotes are CSV's. None for the rule at the top of this module."""
    width: int
    """How many cells the header has, or else most lines."""


def _dialect(opening: list[str], file: TableFile) -> Dialect:
    """Take the separator that gives a known header, or else the first that splits most lines."""
    filled = [line for line in opening if is_filled(line.strip(SEPARATORS + " \n"))]
    separators = file.options.separator or SEPARATORS + (" " if len(file.needed) > 1 else "")
    header = _known_header(filled, separators, file)
    if header:
        line, separator = header
        width = len(_cells(line, separator))
        is_all_quoted = line.lstrip(separator).startswith('"')
    else:
        separator, width = _commonest_split(filled, separators, file)
        is_all_quoted = _is_all_quoted(filled, separator)
    quoted = file.options.quoted
    if quoted is None and (is_all_quoted or separator not in "\t "):
        quoted = True
    if quoted is None and separator == " ":
        quoted = False
    return Dialect(separator, quoted, width)


def _cells(line: str, separator: str) -> list[str]:
    """Split one line by itself, leniently."""
    text = " ".join(line.split()) if separator == " " else line
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])


def _known_header(filled: list[str], separators: str, file: TableFile) -> tuple[str, str] | None:
    """Return the first line that names the file's fields, and the separator with which it does."""
    if file.options.header is False or file.options.numbers:
        return None
    for line in filled[:HEADER_WITHIN]:
        for separator in sorted(separators, key=lambda separator: separator not in line):
            if match(_cells(line, separator), file):
                return line, separator
    return None


def _commonest_split(filled: list[str], separators: str, file: TableFile) -> tuple[str, int]:
    """Return the first separator that splits most rows, and into how many cells it does.

    One that is followed by a space, as in `Paris, Texas`, may be punctuation, and is tried later.
    """
    is_list = len(file.needed) == 1 and not plain_name(file.path).endswith(".csv")
    for separator in sorted(separators, key=lambda mark: not _is_tight(mark, filled)):
        widths = [len(row) for row in _sample_rows(filled, separator)]
        split = Counter(width for width in widths if width >= max(len(file.needed), 2))
        splits_most = bool(split) and 2 * split.total() >= len(widths)
        if not splits_most and not file.options.separator:
            continue
        if separator == "\t" or file.options.separator or not is_list:
            return separator, max(split, key=split.__getitem__, default=1)
        if _is_tight(separator, filled):
            raise InputError(
                f"{file.path}: most lines, such as {filled[0].strip()[:80]!r}, hold {separator!r}, "
                f"which may be part of the {file.needed[0]} or end it. "
                f'Set {file.setting}.separator to "{separator}", or to "\\t" for a list. '
                f"If there is a header, map it with {file.setting}.columns"
            )
    return "\t", 1


def _is_tight(separator: str, filled: list[str]) -> bool:
    """Return whether the separator is a tab, or has no space after it somewhere on most lines."""
    if separator.isspace():
        return separator == "\t"
    is_in = re.compile(re.escape(separator) + "[^ _]").search
    return 2 * sum(bool(is_in(line)) for line in filled) > len(filled)


def _sample_rows(filled: list[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return (line.split() for line in filled)
    if separator == "\t":
        filled = _as_csv("".join(filled))
    return csv.reader(filled, delimiter=separator, skipinitialspace=True)


def _is_all_quoted(filled: list[str], separator: str) -> bool:
    """Return whether the first rows quote every cell but numbers, as R and pandas can."""
    reader = csv.reader(filled, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, strict=True)
    try:
        rows = list(reader)
    except ValueError:  # A cell is neither quoted nor a number.
        return False
    except csv.Error:  # The quoting is bad, unless a long sample merely ends inside a cell.
        return reader.line_num == len(filled) > HEADER_WITHIN
    return len(rows) > 1 and '"' in filled[0]
