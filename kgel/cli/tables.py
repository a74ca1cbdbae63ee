"""Print rows as a table for the terminal.

The cells are padded here, since rich's own tables take seconds to lay out thousands of rows.
"""

import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

Row = Sequence[Any]

MAX_ROWS = 10_000
"""A table is cut here, since all its rows are held in memory to find the columns' widths."""
DIGITS = 4
"""The decimals of a float; or its significant digits, if it is smaller than 1."""
BYTES_PER_MB = 1e6
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_table(names: list[str], rows: Iterable[Row]) -> None:
    """Print the rows under the columns' names, and say so if there are more than MAX_ROWS."""
    remaining = iter(rows)
    first_rows = list(islice(remaining, MAX_ROWS))
    columns = []
    for index, name in enumerate(names):
        columns.append(_column(name, [row[index] for row in first_rows]))
    print("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))
    if next(remaining, None):
        print(f"cut at {MAX_ROWS:,} rows; --format csv or json gives all", file=sys.stderr)


def escape_controls(text: str) -> str:
    """Return the text with its control characters spelt out, so it cannot drive the terminal."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def megabytes(size: int) -> float:
    """Return a number of bytes in MB, to one decimal."""
    return round(size / BYTES_PER_MB, 1)


def _column(name: str, values: list[Any]) -> list[str]:
    """Return a column's name, its rule and its cells, all of one width. Numbers go to the right."""
    types = set(map(type, values))
    if types <= {str, int}:  # These need no rounding, and seldom hold a control character.
        cells = list(map(str, values))
        if not "".join(cells).isprintable():
            cells = list(map(escape_controls, cells))
    else:
        cells = list(map(_cell, values))
    cells.insert(0, escape_controls(name))

    widths = _widths(cells)
    column_width = max(widths)
    pad = str.rjust if types & {int, float, Decimal} else str.ljust
    padded = [
        pad(cell, len(cell) + column_width - width)
        for cell, width in zip(cells, widths, strict=True)
    ]
    padded.insert(1, "-" * column_width)
    return padded


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return repr(float(f"{value:.{DIGITS}g}") if abs(value) < 1 else round(value, DIGITS))
    return escape_controls(str(value))


def _widths(cells: list[str]) -> list[int]:
    """Return how many columns of a terminal each cell takes."""
    if "".join(cells).isascii():
        return list(map(len, cells))
    from rich.cells import cell_len

    return [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
