"""`kgel sql`"""

import csv
import json
import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

import duckdb

from kgel.errors import ProjectError
from kgel.progress import lines
from warehouse import catalog
from warehouse.store.workspace import Workspace

Row = Sequence[Any]
MOST_TABLE_ROWS = 10_000
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def run_query(workspace: Workspace, query: str, output: str) -> None:
    with lines("sql"), catalog.connect(workspace) as db:
        try:
            result = db.execute(query)
            if result is None or not result.description:
                raise ProjectError("the query is empty")
            rows = (row for some in iter(lambda: result.fetchmany(2048), []) for row in some)
            printer = {"table": print_table, "csv": print_csv, "json": print_json}[output]
            printer([column[0] for column in result.description], rows)
        except duckdb.Error as error:
            raise ProjectError(str(error).partition("\nLINE ")[0]) from None


def print_table(names: list[str], rows: Iterable[Row]) -> None:
    rest = iter(rows)
    shown = list(islice(rest, MOST_TABLE_ROWS))
    columns = [_padded(name, [row[at] for row in shown]) for at, name in enumerate(names)]
    print("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))
    if next(rest, None):
        print(f"cut at {MOST_TABLE_ROWS:,} rows; --format csv or json gives all", file=sys.stderr)


def _padded(name: str, values: list[Any]) -> list[str]:
    """Return a column's name, its rule and its cells, all of one width. Numbers go to the right."""
    kinds = set(map(type, values))
    if kinds <= {str, int}:  # These need no rounding, and seldom hold a control character.
        cells = list(map(str, values))
        if not "".join(cells).isprintable():
            cells = list(map(as_shown, cells))
    else:
        cells = list(map(as_shown, values))
    cells.insert(0, as_shown(name))

    width_of = len if "".join(cells).isascii() else _width
    widths = list(map(width_of, cells))
    width = max(widths)
    pad = str.rjust if kinds & {int, float, Decimal} else str.ljust
    heading, *rest = (
        pad(cell, width + len(cell) - own) for cell, own in zip(cells, widths, strict=True)
    )
    return [heading, "-" * width, *rest]


def as_shown(value: Any) -> str:
    """Control characters are spelt out, so that text cannot drive the terminal."""
    if value is None:
        return ""
    if isinstance(value, float):
        return repr(float(f"{value:.4g}") if abs(value) < 1 else round(value, 4))
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def print_csv(names: list[str], rows: Iterable[Row]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(row: Row) -> Iterator[Any]:
        for value in row:
            yield (
                f"'{value}"
                if isinstance(value, str) and value.startswith(_FORMULA_STARTS)
                else value
            )

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(as_text(names))
    writer.writerows(map(as_text, rows))


def print_json(names: list[str], rows: Iterable[Row]) -> None:
    keys: list[str] = []
    for name in names:
        while name in keys:
            name += "_1"
        keys.append(name)
    opening = "["
    for row in rows:
        value = dict(zip(keys, map(_for_json, row), strict=True))
        sys.stdout.write(opening + json.dumps(value, ensure_ascii=False, default=str))
        opening = ",\n"
    print("[]" if opening == "[" else "]")


def _for_json(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_for_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    return value
