"""How a table is declared. Importing this does not import Arrow."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pyarrow as pa

SqlType = Literal[
    "VARCHAR",
    "INTEGER",
    "BIGINT",
    "DOUBLE",
    "BOOLEAN",
    "TIMESTAMP",
    "BLOB",
    "VARCHAR[]",
    "BIGINT[]",
    "FLOAT[]",
]
Row = dict[str, Any]
"""A row of a table, by the names of its columns."""


@dataclass(frozen=True)
class Column:
    """A column's name, its type in SQL, and its description for the data dictionary."""

    name: str
    type: SqlType
    doc: str


@dataclass(frozen=True, eq=False)
class Table:
    """A table's name, its description for the data dictionary, its columns and its key."""

    name: str
    doc: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    """The columns that are unique together, and never null. Rows are stored in their order."""

    @property
    def file(self) -> str:
        """The name of its Parquet file."""
        return f"{self.name}.parquet"

    @property
    def names(self) -> list[str]:
        """The names of its columns."""
        return [column.name for column in self.columns]

    @property
    def arrow(self) -> pa.Schema:
        """Its Arrow schema."""
        import pyarrow as pa

        types = {
            "VARCHAR": pa.string(),
            "INTEGER": pa.int32(),
            "BIGINT": pa.int64(),
            "DOUBLE": pa.float64(),
            "BOOLEAN": pa.bool_(),
            "TIMESTAMP": pa.timestamp("us"),
            "BLOB": pa.binary(),
            "VARCHAR[]": pa.list_(pa.string()),
            "BIGINT[]": pa.list_(pa.int64()),
            "FLOAT[]": pa.list_(pa.float32()),
        }
        return pa.schema((column.name, types[column.type]) for column in self.columns)

    def select(self, *names: str) -> list[Column]:
        """Return the columns with these names, for another table that has them too."""
        return [self.columns[self.names.index(name)] for name in names]

    def of(self, rows: list[Row]) -> pa.Table:
        """Return rows as an Arrow table. A missing field is null, and an unknown one is dropped."""
        import pyarrow as pa

        return pa.Table.from_pylist(rows, self.arrow)


def table(name: str, doc: str, *columns: Column, key: str = "") -> Table:
    """Declare a table. `key` names the columns of its key, with spaces between them."""
    return Table(name, doc, columns, tuple(key.split()))
