"""How a table is declared. Importing this does not import Arrow."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pyarrow as pa

SqlType = Literal[
    "VARCHAR", "INTEGER", "BIGINT", "DOUBLE", "BOOLEAN", "TIMESTAMP", "VARCHAR[]", "FLOAT[]"
]


@dataclass(frozen=True)
class Column:
    name: str
    type: SqlType
    doc: str


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    doc: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    """Unique and never null. Rows are stored in its order."""

    @property
    def file(self) -> str:
        return f"{self.name}.parquet"

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def arrow(self) -> "pa.Schema":
        import pyarrow as pa

        types = {
            "VARCHAR": pa.string(),
            "INTEGER": pa.int32(),
            "BIGINT": pa.int64(),
            "DOUBLE": pa.float64(),
            "BOOLEAN": pa.bool_(),
            "TIMESTAMP": pa.timestamp("us"),
            "VARCHAR[]": pa.list_(pa.string()),
            "FLOAT[]": pa.list_(pa.float32()),
        }
        return pa.schema((column.name, types[column.type]) for column in self.columns)

    def of(self, rows: list[dict[str, Any]]) -> "pa.Table":
        import pyarrow as pa

        return pa.Table.from_pylist(rows, self.arrow)


def table(name: str, doc: str, *columns: Column, key: str = "") -> Table:
    return Table(name, doc, columns, tuple(key.split()))
