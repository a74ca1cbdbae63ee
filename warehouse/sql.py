"""Open DuckDB connections, and write values into SQL where it takes no parameters."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from warehouse.schema.declaration import Column

if TYPE_CHECKING:
    import pyarrow as pa

Connection = duckdb.DuckDBPyConnection

BATCH_ROWS = 1 << 17
"""The rows in one batch of a streamed result: about one of DuckDB's own row groups."""
MEMORY_LIMIT = "2GB"
"""What a job's database may hold before it spills to disk, so that a laptop can run two jobs."""
OFFLINE: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
"""The settings that keep DuckDB from downloading extensions."""


def literal(text: str) -> str:
    """Return the text as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def no_rows(columns: Sequence[Column]) -> str:
    """Return a query that has these columns and no rows."""
    return f"SELECT {nulls(columns)} WHERE false"


def nulls(columns: Sequence[Column]) -> str:
    """Return a SELECT list with a typed null for each column."""
    return ", ".join(f'NULL::{column.type} AS "{column.name}"' for column in columns)


def parquet(*files: Path, options: str = "") -> str:
    """Return a call that reads exactly these files, whatever `*`, `[` or `=` their paths hold."""
    paths = ", ".join(literal(glob.escape(str(file))) for file in files)
    return f"read_parquet([{paths}], hive_partitioning = false{options})"


def scratch(spill: Path, memory_limit: str = MEMORY_LIMIT, /, **views: Path) -> Connection:
    """Open a database for one job, with Parquet files as views.

    What does not fit in `memory_limit` goes to the folder `spill`.
    """
    limits = {"temp_directory": str(spill), "memory_limit": memory_limit}
    db = duckdb.connect(config=OFFLINE | limits)
    for name, file in views.items():
        db.execute(f"CREATE VIEW {name} AS FROM {parquet(file)}")
    return db


def pieces(db: Connection, query: str, rows: int = BATCH_ROWS) -> Iterator[pa.Table]:
    """Return a query's result in batches of one size, so that a file of them is reproducible."""
    import pyarrow as pa

    return (pa.Table.from_batches([batch]) for batch in db.sql(query).to_arrow_reader(rows))
