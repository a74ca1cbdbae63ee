"""Tell CSV's quotes from quotes that are text, between tabs and in a list of one column.

There, titles such as `"Heroes"` stand bare. So quotes are CSV's only where a spreadsheet would have
added them: round a whole cell that holds a tab, a line break, a comma, a semicolon or a doubled
quote. Any other quote is text.
"""

import io
import re
from collections.abc import Iterator
from itertools import islice

from etl.errors import InputError
from etl.io.files import MAX_LINE_LENGTH
from etl.io.tables.header import MAX_EXCERPT_LENGTH
from etl.io.tables.schema import TableFile

_CELL_START = r'"(?<![^\t\n]")'
"""A quote that is the first character of a cell between tabs."""
_INSIDE_QUOTES = r'(?:[^"]++|"")*+'
_NEEDS_QUOTES = r'(?=[^"]*?(?:[\t\n,;]|""))'
"""Looks ahead for what makes a spreadsheet quote a cell."""
_CELL_END = r" *+(?![^\t\n])"
_OPENS_WITH_QUOTE = re.compile(
    rf'{_CELL_START}(?:(?P<quoted>{_NEEDS_QUOTES}{_INSIDE_QUOTES}"|"){_CELL_END}|[^\t\n]*)'
)
"""A cell that begins with a quote. If its quotes are CSV's, `quoted` is all after the first."""
_ENDS_INSIDE_QUOTES = re.compile(rf"{_CELL_START}{_INSIDE_QUOTES}\Z").search


def extend_to_closing_quote(batch: list[str], source: Iterator[str]) -> str:
    """Return a batch's text. While that ends inside quotes, add lines from `source` to both."""
    text = "".join(batch)
    max_length = len(text) + MAX_LINE_LENGTH
    count = 1
    while len(text) < max_length and _ENDS_INSIDE_QUOTES(text):
        further_lines = list(islice(source, count))
        if not further_lines:
            break
        batch += further_lines
        text += "".join(further_lines)
        count *= 2  # Each pass searches the whole text, so there must be few.
    return text


def has_quoted_cells(text: str) -> bool:
    """Return whether any cell's quotes are CSV's."""
    return any(cell["quoted"] for cell in _OPENS_WITH_QUOTE.finditer(text))


def as_csv(text: str) -> list[str]:
    """Return lines with tabs, rewritten so that the `csv` module keeps the quotes that are text."""
    return list(io.StringIO(_OPENS_WITH_QUOTE.sub(_as_csv_cell, text)))


def _as_csv_cell(cell: re.Match[str]) -> str:
    """Return a cell that opens with a quote as CSV writes it."""
    if cell["quoted"]:
        return f'"{cell["quoted"]}'
    return '"' + cell[0].replace('"', '""') + '"'


def refuse_unclear_quotes(text: str, first_line: int, width: int, file: TableFile) -> None:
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
                f"{file.path}, line {number}: {cell[0][:MAX_EXCERPT_LENGTH]!r} may be one quoted "
                f"cell, or several cells whose quotes are text{remedy}"
            )
