"""Tell CSV's quotes from those that are text."""

import io
import re
from collections.abc import Iterator
from itertools import islice

from etl.errors import InputError
from etl.io.files import LONGEST_LINE
from etl.io.tables.schema import TableFile

_CELL_START = r'"(?<![^\t\n]")'
"""A quote that is the first character of a cell between tabs."""
_INSIDE_QUOTES = r'(?:[^"]++|"")*+'
_CELL_END = r" *+(?![^\t\n])"
_OPENS_WITH_QUOTE = re.compile(
    rf'{_CELL_START}(?:(?P<quoted>(?=[^"]*?(?:[\t\n,;]|"")){_INSIDE_QUOTES}"|"){_CELL_END}|[^\t\n]*)'
)
_ENDS_INSIDE_QUOTES = re.compile(rf"{_CELL_START}{_INSIDE_QUOTES}\Z").search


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
