"""`kgel sql`: query the warehouse, and print the rows as a table, CSV or JSON."""

import csv
import json
import math
import sys
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import duckdb

from kgel.cli.tables import Row, print_table
from kgel.errors import ProjectError
from kgel.progress import lines
from warehouse import catalog
from warehouse.sql import Connection
from warehouse.store.workspace import Workspace

FETCHED_ROWS = 2048
"""The rows to fetch at once: one of DuckDB's own vectors."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""The characters at which a spreadsheet takes a cell for a formula."""


def run_query(workspace: Workspace, query: str, output: str) -> None:
    """Run a query, and print its rows as they come. `output` is table, csv or json."""
    printer = {"table": print_table, "csv": print_csv, "json": print_json}[output]
    with lines("sql"), catalog.connect(workspace) as db:
        try:
            result = db.execute(query)
            if result is None or not result.description:
                raise ProjectError("the query is empty")
            printer([column[0] for column in result.description], _rows(result))
        except duckdb.Error as error:
            raise ProjectError(str(error).partition("\nLINE ")[0]) from None


def _rows(result: Connection) -> Iterator[Row]:
    while batch := result.fetchmany(FETCHED_ROWS):
        yield from batch


def print_csv(names: list[str], rows: Iterable[Row]) -> None:
    """Print the rows as CSV, under a header."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_without_formulas(names))
    writer.writerows(map(_without_formulas, rows))


def _without_formulas(row: Row) -> Iterator[Any]:
    """Yield a row's values, with an apostrophe before any text that a spreadsheet would run."""
    for value in row:
        if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
            yield f"'{value}"
        else:
            yield value


def print_json(names: list[str], rows: Iterable[Row]) -> None:
    """Print the rows as a JSON array of objects. A column's name that is taken gets `_1`."""
    keys: list[str] = []
    for name in names:
        while name in keys:
            name += "_1"
        keys.append(name)
    separator = "["
    for row in rows:
        value = dict(zip(keys, map(_for_json, row), strict=True))
        sys.stdout.write(separator + json.dumps(value, ensure_ascii=False, default=str))
        separator = ",\n"
    print("[]" if separator == "[" else "]")


def _for_json(value: Any) -> Any:
    """Return a value as JSON can hold it: with no NaN or infinity, and with strings for keys."""
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_for_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    return value
