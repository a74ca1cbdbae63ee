"""Detect a delimited file's separator and quoting from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from etl.errors import InputError
from etl.io.files import MAX_LINE_LENGTH, is_filled, plain_name
from etl.io.tables import bare_quotes
from etl.io.tables.header import HEADER_WITHIN, MAX_EXCERPT_LENGTH, match_columns
from etl.io.tables.schema import TableFile

SEPARATORS = "\t;,|"
"""In order of preference. Spaces come last, and only where several columns are required."""
SAMPLE_LINES = 200
"""The first lines of a file, which decide its dialect and its width."""
MAX_SAMPLE_LENGTH = 1 << 20
"""Characters of each of those lines that are looked at, since each is split many times."""

csv.field_size_limit(MAX_LINE_LENGTH)


@dataclass(frozen=True)
class Dialect:
    """How a file's lines are split."""

    separator: str
    quoted: bool | None
    """Whether quotes are CSV's. None if only some are, by the rule in `bare_quotes`."""
    width: int
    """How many cells the header has, or else most lines."""


def detect_dialect(opening: list[str], file: TableFile) -> Dialect:
    """Return the dialect of a file that begins with the lines `opening`.

    The separator is the one that gives a known header, or else the first that splits most lines.
    """
    shortened = (line[:MAX_SAMPLE_LENGTH] for line in opening)
    sample = [line for line in shortened if is_filled(line.strip(SEPARATORS + " \n"))]
    separators = file.options.separator or SEPARATORS + (" " if len(file.required) > 1 else "")
    if header := _known_header(sample, separators, file):
        line, separator = header
        width = len(_split_line(line, separator))
        is_all_quoted = line.lstrip(separator).startswith('"')
    else:
        separator, width = _commonest_split(sample, separators, file)
        is_all_quoted = _is_all_quoted(sample, separator)
    quoted = file.options.quoted
    if quoted is None and (is_all_quoted or separator not in "\t "):
        quoted = True
    if quoted is None and separator == " ":
        quoted = False
    return Dialect(separator, quoted, width)


def _split_line(line: str, separator: str) -> list[str]:
    """Split one line by itself, leniently."""
    text = " ".join(line.split()) if separator == " " else line
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])


def _known_header(sample: list[str], separators: str, file: TableFile) -> tuple[str, str] | None:
    """Return the first line that names the file's fields, and the separator with which it does."""
    if file.options.header is False or file.options.numbers:
        return None
    for line in sample[:HEADER_WITHIN]:
        present_first = sorted(separators, key=lambda separator: separator not in line)
        for separator in present_first:
            if match_columns(_split_line(line, separator), file):
                return line, separator
    return None


def _commonest_split(sample: list[str], separators: str, file: TableFile) -> tuple[str, int]:
    """Return the first separator that splits most rows, and into how many cells it does.

    One that is followed by a space, as in `Paris, Texas`, may be punctuation, and is tried later.
    """
    is_list = len(file.required) == 1 and not plain_name(file.path).endswith(".csv")
    min_width = max(len(file.required), 2)  # A row of one cell has not been split.
    tight_first = sorted(separators, key=lambda separator: not _is_tight(separator, sample))
    for separator in tight_first:
        widths = [len(row) for row in _split_sample(sample, separator)]
        split_widths = Counter(width for width in widths if width >= min_width)
        splits_most = bool(split_widths) and split_widths.total() >= len(widths) / 2
        if not splits_most and not file.options.separator:
            continue
        if separator == "\t" or file.options.separator or not is_list:
            return separator, max(split_widths, key=split_widths.__getitem__, default=1)
        if _is_tight(separator, sample):
            excerpt = sample[0].strip()[:MAX_EXCERPT_LENGTH]
            raise InputError(
                f"{file.path}: most lines, such as {excerpt!r}, hold {separator!r}, "
                f"which may be part of the {file.required[0]} or end it. "
                f'Set {file.setting}.separator to "{separator}", or to "\\t" for a list. '
                f"If there is a header, map it with {file.setting}.columns"
            )
    return "\t", 1


def _is_tight(separator: str, sample: list[str]) -> bool:
    """Return whether the separator is a tab, or has no space after it somewhere on most lines."""
    if separator.isspace():
        return separator == "\t"
    without_space = re.compile(re.escape(separator) + "[^ _]")
    tight_lines = [line for line in sample if without_space.search(line)]
    return len(tight_lines) > len(sample) / 2


def _split_sample(sample: list[str], separator: str) -> Iterator[list[str]]:
    """Return the rows that the lines would be with this separator."""
    if separator == " ":
        return (line.split() for line in sample)
    if separator == "\t":
        sample = bare_quotes.as_csv("".join(sample))
    return csv.reader(sample, delimiter=separator, skipinitialspace=True)


def _is_all_quoted(sample: list[str], separator: str) -> bool:
    """Return whether the first rows quote every cell but numbers, as R and pandas can."""
    reader = csv.reader(sample, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, strict=True)
    try:
        rows = list(reader)
    except ValueError:  # A cell is neither quoted nor a number.
        return False
    except csv.Error:  # The quoting is bad, unless a long sample merely ends inside a cell.
        return reader.line_num == len(sample) and len(sample) > HEADER_WITHIN
    return len(rows) > 1 and '"' in sample[0]
