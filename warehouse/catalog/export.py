"""The whole warehouse as one DuckDB file, which needs no workspace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from warehouse.catalog import new_database
from warehouse.catalog.contents import Contents
from warehouse.catalog.history import History
from warehouse.schema.declaration import Column, Table
from warehouse.sql import nulls

Report = Callable[[int, int, str], None]
FILENAME = Column("filename", "VARCHAR", "The Parquet file that the row was copied from.")


@dataclass
class _Copies(Contents):
    """Each file's rows are stored once, however many runs published them."""

    report: Report = field(kw_only=True)
    stored: set[str] = field(default_factory=set)

    def read(self, table: Table, files: list[Path]) -> str:
        def with_lists_as(kind: str) -> str:
            """DuckDB 1.0 cannot read a stored column of lists that has no item."""
            return ", ".join(
                f'"{c.name}"::JSON::{kind} AS "{c.name}"'
                if c.type == "VARCHAR[]"
                else f'"{c.name}"'
                for c in copy.columns
            )

        doc = f"The rows behind the view {table.name} and its history."
        copy = Table(f"stored.{table.name}", doc, (*table.columns, FILENAME))
        if copy.name not in self.stored:  # The history comes first, and reads every file.
            self.stored.add(copy.name)
            self.report(len(self.stored), 0, table.name)
            empty = f"SELECT {nulls(copy.columns)} WHERE false"
            rows = f"{empty} UNION ALL BY NAME {super().read(table, files)}"
            self.add(copy, f"SELECT {with_lists_as('VARCHAR')} FROM ({rows})", kind="TABLE")
        return f"SELECT {with_lists_as('VARCHAR[]')} FROM {copy.name}"


def export(history: History, file: Path, report: Report) -> None:
    with new_database(file) as db:
        _Copies(db, history, report=report).create()
