"""Export the whole warehouse as one DuckDB file, which needs no workspace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from warehouse.catalog import new_database
from warehouse.catalog.contents import Contents
from warehouse.catalog.history import History
from warehouse.schema.declaration import Column, SqlType, Table
from warehouse.sql import no_rows

Report = Callable[[int, int, str], None]
"""Takes the number of tables that are done, 0 for an unknown total, and the next one's name."""
FILENAME = Column("filename", "VARCHAR", "The Parquet file that the row was copied from.")


@dataclass
class _Copies(Contents):
    """A catalog that holds a copy of each file's rows, once, however many runs published them."""

    report: Report = field(kw_only=True)
    copied: set[str] = field(default_factory=set)
    """The names of the tables that have their copy."""

    def read(self, table: Table, files: list[Path]) -> str:
        """Return a query for the table's copy, which the first call makes."""
        doc = f"The rows behind the view {table.name} and its history."
        copy = Table(f"stored.{table.name}", doc, (*table.columns, FILENAME))
        if copy.name not in self.copied:  # The history comes first, and reads every file.
            self.copied.add(copy.name)
            self.report(len(self.copied), 0, table.name)
            rows = f"{no_rows(copy.columns)} UNION ALL BY NAME {super().read(table, files)}"
            self.add(copy, f"SELECT {_with_lists_as('VARCHAR', copy)} FROM ({rows})", kind="TABLE")
        return f"SELECT {_with_lists_as('VARCHAR[]', copy)} FROM {copy.name}"


def export(history: History, file: Path, report: Report) -> None:
    """Write a new DuckDB file with every view of the catalog, and the rows behind them."""
    with new_database(file) as db:
        _Copies(db, history, report=report).create()


def _with_lists_as(sql_type: SqlType, table: Table) -> str:
    """Return a SELECT list that casts the table's lists of strings to or from JSON text.

    They are stored as text, since DuckDB 1.0 cannot read a column of lists that has no item.
    """
    expressions = []
    for column in table.columns:
        cast = f"::JSON::{sql_type}" if column.type == "VARCHAR[]" else ""
        expressions.append(f'"{column.name}"{cast} AS "{column.name}"')
    return ", ".join(expressions)
