"""DuckDB connections, and values written into SQL where it takes no parameters."""

import glob
from pathlib import Path

import duckdb

MEMORY = "2GB"
Connection = duckdb.DuckDBPyConnection
OFFLINE: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def parquet(*files: Path, options: str = "") -> str:
    """A FROM clause for exactly these files, whatever `*`, `[` or `=` their paths hold."""
    paths = ", ".join(literal(glob.escape(str(file))) for file in files)
    return f"read_parquet([{paths}], hive_partitioning = false{options})"


def scratch(spill: Path, **views: Path) -> Connection:
    """A database for one job, with Parquet files as views. Past MEMORY it uses `spill`."""
    db = duckdb.connect(config=OFFLINE | {"temp_directory": str(spill), "memory_limit": MEMORY})
    for name, file in views.items():
        db.execute(f"CREATE VIEW {name} AS FROM {parquet(file)}")
    return db
