"""What a catalog holds: tables of the records, views over the Parquet, and their comments."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from warehouse.catalog.archive import archived_rows
from warehouse.catalog.history import History, Row, Shown
from warehouse.schema import catalog_tables as ct
from warehouse.schema import tables
from warehouse.schema.declaration import Table
from warehouse.sql import Connection, literal, nulls, parquet
from warehouse.store import documents
from warehouse.store.artifacts import Artifact
from warehouse.store.segments import Segment
from warehouse.store.workspace import FORMAT

Users = dict[Path, list[tuple[str, str]]]
"""For each file, the `run_id` and `stage` of each use of it."""


@dataclass
class Contents:
    db: Connection
    history: History
    files: set[Path] = field(default_factory=set)
    """Those that the views read."""
    current: set[Path] = field(default_factory=set)
    """Those that were last published, even if they are damaged."""
    _uses: list[Row] = field(default_factory=list)

    def create(self) -> None:
        db, workspace = self.db, self.history.workspace
        db.execute("CREATE SCHEMA stored")
        self._create_recorded()
        self.add(ct.VIEW_FILES, f"SELECT {nulls(ct.VIEW_FILES.columns)} LIMIT 0", kind="TABLE")

        rejects = {workspace.rejects(key): users for key, users in self.history.rejects.items()}
        of_stages = self._union("rejects", tables.REJECTS, ct.RUN_REJECTS, rejects)
        segments = documents.document_store(workspace).live()
        self._create_inbox_views(segments)
        bad_lines = self._segment_rows(documents.BAD_LINES, segments)
        of_inbox = f"SELECT *, 'annotate' AS stage FROM ({bad_lines})"
        self.add(ct.RUN_REJECTS, f"{of_stages} UNION ALL BY NAME {of_inbox}")
        for stored in tables.VIEWS:
            self._create_published(stored)
        self._insert(ct.VIEW_FILES, self._uses)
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

    def _insert(self, table: Table, rows: list[Row]) -> None:
        if rows:
            self.db.register("records", table.of(rows))
            self.db.execute(f"INSERT INTO {table.name} FROM records")
            self.db.unregister("records")

    def _create_recorded(self) -> None:
        """Create the tables of the runs' records. Those of archived runs are read in place."""
        archive = archived_rows(self.history.workspace).live()
        for table, rows in self.history.rows.items():
            empty = f"SELECT {nulls(table.columns)} LIMIT 0"
            if not archive or table not in ct.ARCHIVED:
                self.add(table, empty, kind="TABLE")
                self._insert(table, rows)
                continue
            doc = f"The rows of {table.name} that are not archived."
            recent = Table(f"stored.recent_{table.name}", doc, table.columns)
            self.add(recent, empty, kind="TABLE")
            self._insert(recent, rows)
            older = f"FROM ({self._segment_rows(table, archive)}) ANTI JOIN stored.recent_runs"
            self.add(table, f"{older} USING (run_id) UNION ALL FROM {recent.name}")

    def _create_inbox_views(self, segments: list[Segment]) -> None:
        """Create the views over the document store, each with its history."""
        stored = documents.ARRIVALS, documents.VERSIONS, documents.LINKINGS, documents.FOUND_LINKS
        shared = _sql("document_store").format_map(
            {table.name: self._segment_rows(table, segments) for table in stored}
        )
        fault = _damage(segments, stored)
        if self._awaits_upgrade():
            fault = "run any kgel command as the workspace's owner, to upgrade it"
        for table in documents.VIEWS:
            for which in ("latest", "all"):
                query = shared + _sql(table.name).format(which=which)
                self.add(table, _failing(table, fault) if fault else query, history=which == "all")

    def _awaits_upgrade(self) -> bool:
        """Return whether documents still lie in artifacts, as format 1 kept them."""
        has_inbox = any(documents.LINKS.name in shown.views for shown in self.history.shown)
        return has_inbox and self.history.workspace.format < FORMAT

    def _segment_rows(self, table: Table, segments: list[Segment]) -> str:
        """Return a query for a table that lies in segments. A damaged one is never passed over."""
        files = [segment.path / table.file for segment in segments]
        self.current.update(files)
        if fault := _damage(segments, [table]):
            return _failing(table, fault)
        if not files:
            return f"SELECT {nulls(table.columns)} LIMIT 0"
        self.files.update(files)
        return f"SELECT * EXCLUDE (filename) FROM ({self.read(table, files)})"

    def _create_published(self, stored: Table) -> None:
        """The view of what was last published, and that of every run."""
        workspace, table = self.history.workspace, ct.as_shown(stored)

        @cache
        def file(artifact: str, is_pruned: bool = False) -> Path:
            folder = workspace.summaries if is_pruned else workspace.artifacts
            return folder / artifact / stored.file

        def query(view: str, some: list[Shown]) -> str:
            users: Users = defaultdict(list)
            for one in some:
                users[file(one.artifact, one.is_pruned)].append((one.run_id, one.stage))
            labelled = Table(stored.name, stored.doc, (*stored.columns, ct.RUN_ID))
            rows = self._union(view, stored, labelled, users)
            return _sql(stored.name).format(rows=rows) if stored in ct.EXTENDED else rows

        name, shown = stored.name, [one for one in self.history.shown if stored.name in one.views]
        latest = [one for one in shown if one.is_current]
        self.current.update(file(one.artifact) for one in latest)
        damaged = {
            one.artifact: one.stage
            for one in latest
            if not Artifact(file(one.artifact).parent).is_intact(workspace, stored.file)
        }
        sound = [one for one in shown if one.artifact not in damaged]
        self.add(table, query(f"{name}_history", sound), history=True)
        if damaged:
            stages = ", ".join(damaged.values())
            cause = f"{stored.file} of {stages} is damaged or gone: a new run rebuilds it"
            self.add(table, _failing(table, cause))
        else:
            self.add(table, query(name, latest))

    def _union(self, view: str, stored: Table, labelled: Table, users: Users) -> str:
        """Each file's rows, once for each use. Columns that an older file lacks are null."""
        empty = f"SELECT {nulls(labelled.columns)} WHERE false"
        if not (files := sorted(filter(_is_parquet, users))):
            return empty
        self.files.update(files)
        self._uses += [
            {"view_name": view, "filename": str(file), "run_id": run_id, "stage": stage}
            for file in files
            for run_id, stage in users[file]
        ]
        labels = ", ".join(name for name in labelled.names if name not in stored.names)
        return f"""{empty} UNION ALL BY NAME
            SELECT * EXCLUDE (filename) FROM ({self.read(stored, files)})
            JOIN (SELECT filename, {labels} FROM view_files WHERE view_name = '{view}')
            USING (filename)"""


@cache
def _sql(name: str) -> str:
    return (Path(__file__).parent / "views" / f"{name}.sql").read_text()


def _damage(segments: list[Segment], tables: Iterable[Table]) -> str | None:
    """Return a message that names a lost or cut-off file of these tables, if there is one."""
    files = (segment.path / table.file for table in tables for segment in segments)
    damaged = next((file for file in files if not _is_parquet(file)), None)
    return f"{damaged} is damaged or gone: restore it from a backup" if damaged else None


def _failing(table: Table, cause: str) -> str:
    """Return a query with the table's columns, which fails with `cause` when it is run."""
    return f"SELECT {nulls(table.columns)} WHERE error({literal(cause)})"


def _is_parquet(file: Path) -> bool:
    """A lost or cut-off file of an earlier run is left out, so that the rest still opens."""
    try:
        with file.open("rb") as stream:
            stream.seek(-4, 2)
            return stream.read() == b"PAR1"
    except OSError:
        return False
