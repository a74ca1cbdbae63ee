"""DuckDB connections, and values written into SQL where it takes no parameters."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from warehouse.schema.declaration import Column

if TYPE_CHECKING:
    import pyarrow as pa

PIECE_ROWS = 1 << 17
MEMORY = "2GB"
Connection = duckdb.DuckDBPyConnection
OFFLINE: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def nulls(columns: Sequence[Column]) -> str:
    """Return a SELECT list with a typed null for each column."""
    return ", ".join(f'NULL::{column.type} AS "{column.name}"' for column in columns)


def parquet(*files: Path, options: str = "") -> str:
    """A FROM clause for exactly these files, whatever `*`, `[` or `=` their paths hold."""
    paths = ", ".join(literal(glob.escape(str(file))) for file in files)
    return f"read_parquet([{paths}], hive_partitioning = false{options})"


def scratch(spill: Path, memory: str = MEMORY, /, **views: Path) -> Connection:
    """A database for one job, with Parquet files as views. Past `memory` it uses `spill`."""
    db = duckdb.connect(config=OFFLINE | {"temp_directory": str(spill), "memory_limit": memory})
    for name, file in views.items():
        db.execute(f"CREATE VIEW {name} AS FROM {parquet(file)}")
    return db


def pieces(db: Connection, query: str, rows: int = PIECE_ROWS) -> Iterator["pa.Table"]:
    """A query's result in pieces of one size, so that a file of them is always the same."""
    import pyarrow as pa

    return (pa.Table.from_batches([batch]) for batch in db.sql(query).to_arrow_reader(rows))
