"""Split delimited text into rows, each with the number of the line where it begins.

The `csv` module does the splitting, and Arrow does where a batch of lines has no quoted cell.

Between tabs, and in a list of one column, titles such as `"Heroes"` stand bare. So there, quotes
are CSV's only where a spreadsheet would have added them: round a whole cell that holds a tab, a
line break, a comma, a semicolon or a doubled quote. Any other quote is text.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.io.files import FENCE, LONGEST_LINE, is_filled, lines, plain_name
from etl.io.tables.header import HEADER_WITHIN, match
from etl.io.tables.schema import TableFile

SEPARATORS = "\t;,|"
"""In order of preference. Spaces come last, and only where several columns are needed."""
SAMPLE_LINES = 200
"""The lines that decide the separator."""
LONGEST_SAMPLE = 1 << 20
"""Characters of each of those lines that are looked at."""
BATCH_LINES = 1 << 17
BATCH_CHARACTERS = 32 << 20
"""A batch is as large as these two allow, which bounds the memory that a file takes."""

_CELL_START = r'"(?<![^\t\n]")'
"""A quote that is the first character of a cell between tabs."""
_INSIDE_QUOTES = r'(?:[^"]++|"")*+'
_CELL_END = r" *+(?![^\t\n])"
_OPENS_WITH_QUOTE = re.compile(
    rf'{_CELL_START}(?:(?P<quoted>(?=[^"]*?(?:[\t\n,;]|"")){_INSIDE_QUOTES}"|"){_CELL_END}|[^\t\n]*)'
)
_ENDS_INSIDE_QUOTES = re.compile(rf"{_CELL_START}{_INSIDE_QUOTES}\Z").search
_MARKDOWN_RULE = r"^(\s*:?---+:?)+$"
"""The row under a Markdown table's header, once its bars are gone."""

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Dialect:
    """How a file's lines are split."""

    separator: str
    quoted: bool | None
    """Whether quotes are CSV's. None for the rule at the top of this module."""
    width: int
    """How many cells the header has, or else most lines."""


def read_rows(file: TableFile) -> Iterator[pa.Table]:
    """Yield batches of the rows that are not blank, as `cells` (a list of text) and `line`."""
    source = lines(file.path)
    opening = list(islice(source, SAMPLE_LINES))
    dialect = _dialect([line[:LONGEST_SAMPLE] for line in opening], file)
    mean_length = 1 + sum(map(len, opening)) // max(len(opening), 1)
    size = min(BATCH_LINES, max(HEADER_WITHIN, BATCH_CHARACTERS // mean_length))
    source = chain(opening, source)
    first_line = 1
    while batch := list(islice(source, size)):
        if dialect.quoted is None:
            text = _to_closing_quote(batch, source)
            has_quoted_cells = any(cell["quoted"] for cell in _OPENS_WITH_QUOTE.finditer(text))
            if has_quoted_cells:
                _refuse_unclear_quotes(text, first_line, dialect.width, file)
                batch = _as_csv(text)
        else:
            has_quoted_cells = dialect.quoted and '"' in "".join(batch)
        if has_quoted_cells:
            cells, starts = _split_quoted(batch, source, first_line, dialect, file)
        else:
            cells = _split_unquoted(batch, dialect.separator)
            starts = np.arange(len(batch) + 1) + first_line
        first_line = int(starts[-1])
        rows = pa.table({"cells": cells, "line": starts[:-1]})
        are_filled = _are_filled(cells, dialect)
        yield rows.filter(are_filled) if are_filled.false_count else rows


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


def _split_unquoted(batch: list[str], separator: str) -> pa.Array:
    text = pa.array(batch, pa.string())
    if separator == " ":
        return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
    return pc.split_pattern(text, separator)


def _split_quoted(
    batch: list[str], source: Iterator[str], first_line: int, dialect: Dialect, file: TableFile
) -> tuple[pa.Array, np.ndarray]:
    """Return the rows that begin in `batch`, and the first line of each and of the row after them.

    The last may take its further lines from `source`.
    """
    reader = csv.reader(
        chain(batch, source),
        delimiter=dialect.separator,
        skipinitialspace=bool(dialect.quoted),
        strict=True,
    )
    rows = []
    starts = [0]
    try:
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num)
            if reader.line_num >= len(batch):
                break
    except csv.Error as error:
        remedy = f", or set {file.setting}.quoted = false" if file.setting else ""
        raise InputError(
            f"{file.path}, line {first_line + starts[-1]}: bad quoting ({error}). Put quotes round "
            f"a cell that holds one and double those inside it{remedy}"
        ) from None
    return pa.array(rows, pa.list_(pa.string())), np.array(starts) + first_line


def _to_closing_quote(batch: list[str], source: Iterator[str]) -> str:
    """Return a batch's text. While that ends inside quotes, add lines from `source` to both."""
    text = "".join(batch)
    longest = len(text) + LONGEST_LINE
    count = 1
    while len(text) < longest and _ENDS_INSIDE_QUOTES(text):
        if not (further := list(islice(source, count))):
            break
        batch += further
        text += "".join(further)
        count *= 2
    return text


def _as_csv(text: str) -> list[str]:
    """Return lines with tabs, rewritten so that the `csv` module keeps the quotes that are text."""
    return list(io.StringIO(_OPENS_WITH_QUOTE.sub(_in_quotes, text)))


def _in_quotes(cell: re.Match[str]) -> str:
    """Return a cell that opens with a quote as CSV writes it."""
    if cell["quoted"]:
        return f'"{cell["quoted"]}'
    return '"' + cell[0].replace('"', '""') + '"'


def _refuse_unclear_quotes(text: str, first_line: int, width: int, file: TableFile) -> None:
    """Refuse a quoted cell with a tab, if its first and last lines are whole rows by themselves.

    A title may open a quote that it never closes, and one further down may end in an inch mark.
    """
    text += "\n"
    end = 0
    for cell in _OPENS_WITH_QUOTE.finditer(text):
        if not cell["quoted"] or "\t" not in cell[0] or cell.end() <= end:
            continue
        start = text.rfind("\n", 0, cell.start()) + 1
        end = text.find("\n", cell.end())
        spanned = text[start:end].split("\n")
        if all(line.count("\t") == width - 1 for line in (spanned[0], spanned[-1])):
            number = first_line + text.count("\n", 0, start)
            remedy = f". Set {file.setting}.quoted to true or false" if file.setting else ""
            raise InputError(
                f"{file.path}, line {number}: {cell[0][:80]!r} may be one quoted cell, or several "
                f"cells whose quotes are text{remedy}"
            )


def _are_filled(rows: pa.Array, dialect: Dialect) -> pa.Array:
    """Return which rows are neither blank, nor Markdown's fence or rule."""
    text = pc.utf8_trim_whitespace(pc.binary_join(rows, ""))
    is_blank = pc.equal(text, "")
    if pc.any(pc.starts_with(text, "```")).as_py():
        is_alone = pc.equal(pc.list_value_length(rows), 1)
        is_blank = pc.or_(is_blank, pc.and_(is_alone, pc.match_substring_regex(text, FENCE)))
    if dialect.separator == "|":
        is_blank = pc.or_(is_blank, pc.match_substring_regex(text, _MARKDOWN_RULE))
    return pc.invert(is_blank)
