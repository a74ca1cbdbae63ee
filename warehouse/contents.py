"""What a catalog holds: tables of the records, views over the Parquet, and their comments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from warehouse import catalog_tables as ct
from warehouse import tables
from warehouse.artifacts import Artifact
from warehouse.history import History, Shown
from warehouse.schema import Column, Table
from warehouse.sql import Connection, literal, parquet

Labelled = list[tuple[Sequence[str], Path]]
"""Files, each with the values that are added to its rows."""


@dataclass
class Contents:
    db: Connection
    history: History
    files: set[Path] = field(default_factory=set)
    """Those that the views read."""
    current: set[Path] = field(default_factory=set)
    """Those that were last published, even if they are damaged."""

    def create(self) -> None:
        db, workspace = self.db, self.history.workspace
        for table, rows in self.history.rows.items():
            db.register("records", table.of(rows))
            self.add(table, "FROM records", kind="TABLE")
            db.unregister("records")

        rejects: Labelled = [
            ((row["run_id"], row["stage"]), workspace.rejects(row["key"]))
            for row in self.history.rejects
        ]
        union = self._union(tables.REJECTS, [ct.RUN_ID, ct.STAGE], rejects)
        self.add(ct.RUN_REJECTS, f"SELECT {', '.join(ct.RUN_REJECTS.names)} FROM ({union})")
        for stored in tables.VIEWS:
            self._create_published(stored)
        for table in ct.DERIVED_WITH_HISTORY:
            self.add(table, _sql(table.name).format(history=""))
            self.add(table, _sql(table.name).format(history="_history"), history=True)
        for table in ct.DERIVED:
            self.add(table, _sql(table.name))
        db.execute(_sql("helpers"))
        for name, doc in ct.MACROS.items():
            db.execute(f"{_sql(name)}; COMMENT ON MACRO TABLE {name} IS {literal(doc)}")

    def read(self, table: Table, files: list[Path]) -> str:
        """A query for the rows of these files, each with its `filename`."""
        return f"FROM {parquet(*files, options=', filename = true, union_by_name = true')}"

    def add(self, table: Table, query: str, kind: str = "VIEW", history: bool = False) -> None:
        name = f"{table.name}_history" if history else table.name
        doc = f"{table.doc} For every run that published." if history else table.doc
        comments = "".join(
            f'COMMENT ON COLUMN {name}."{column.name}" IS {literal(column.doc)};'
            for column in table.columns
        )
        self.db.execute(
            f"CREATE {kind} {name} AS {query};COMMENT ON {kind} {name} IS {literal(doc)};{comments}"
        )

    def _create_published(self, stored: Table) -> None:
        """The view of what was last published, and that of every run."""
        workspace, table = self.history.workspace, ct.as_shown(stored)

        def file(one: Shown) -> Path:
            folder = workspace.summaries if one.is_pruned else workspace.artifacts
            return folder / one.artifact / stored.file

        def query(some: list[Shown]) -> str:
            rows = self._union(stored, [ct.RUN_ID], [((one.run_id,), file(one)) for one in some])
            return _sql(stored.name).format(rows=rows) if stored in ct.EXTENDED else rows

        shown = [one for one in self.history.shown if stored.name in one.views]
        latest = [one for one in shown if one.is_current]
        self.current.update(map(file, latest))
        damaged = {
            one.artifact: one.stage
            for one in latest
            if not Artifact(file(one).parent).is_intact(workspace, stored.file)
        }
        self.add(table, query([o for o in shown if o.artifact not in damaged]), history=True)
        if damaged:
            stages = ", ".join(damaged.values())
            cause = f"{stored.file} of {stages} is damaged or gone: a new run rebuilds it"
            self.add(table, f"SELECT {nulls(table.columns)} WHERE error({literal(cause)})")
        else:
            self.add(table, _sql(stored.name) if stored in ct.CUMULATIVE else query(latest))

    def _union(self, table: Table, labels: list[Column], files: Labelled) -> str:
        """A file that several runs share is read once. Columns that an older one lacks are null."""
        columns = [*table.columns, *labels]
        empty = f"SELECT {nulls(columns)} WHERE false"
        paths = set(filter(_is_parquet, {file for _, file in files}))
        if not paths:
            return empty
        self.files |= paths
        values = ", ".join(
            f"({', '.join(map(literal, [str(file), *own]))})"
            for own, file in files
            if file in paths
        )
        return f"""{empty} UNION ALL BY NAME
            SELECT * EXCLUDE (filename) FROM ({self.read(table, sorted(paths))})
            JOIN (VALUES {values}) AS labels(filename, {", ".join(label.name for label in labels)})
            USING (filename)"""


@cache
def _sql(name: str) -> str:
    return (Path(__file__).parent / "views" / f"{name}.sql").read_text()


def nulls(columns: Sequence[Column]) -> str:
    return ", ".join(f'NULL::{column.type} AS "{column.name}"' for column in columns)


def _is_parquet(file: Path) -> bool:
    """A lost or cut-off file of an earlier run is left out, so that the rest still opens."""
    try:
        with file.open("rb") as stream:
            stream.seek(-4, 2)
            return stream.read() == b"PAR1"
    except OSError:
        return False
