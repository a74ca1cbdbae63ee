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
from warehouse.workspace import Workspace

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
    cells = [[as_shown(value) for value in row] for row in [names, *shown]]
    widths = [max(_width(row[at]) for row in cells) for at in range(len(names))]
    numeric = [any(type(r[at]) in (int, float, Decimal) for r in shown) for at in range(len(names))]
    for row in [cells[0], ["-" * width for width in widths], *cells[1:]]:
        padded = (
            (" " * (width - _width(cell)) + cell if right else cell + " " * (width - _width(cell)))
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        print("  ".join(padded).rstrip())
    if next(rest, None):
        print(f"cut at {MOST_TABLE_ROWS:,} rows; --format csv or json gives all", file=sys.stderr)


def as_shown(value: Any) -> str:
    """Control characters are spelt out, so that text cannot drive the terminal."""
    if isinstance(value, float):
        return repr(float(f"{value:.4g}") if abs(value) < 1 else round(value, 4))
    text = "" if value is None else str(value)
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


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
