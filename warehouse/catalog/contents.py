"""What a catalog holds: tables of the records, views over the Parquet, and their comments."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from os import SEEK_END
from pathlib import Path

from warehouse.catalog.archive import archived_rows
from warehouse.catalog.history import History, Publication
from warehouse.schema import catalog_tables as ct
from warehouse.schema import scores as score_tables
from warehouse.schema import tables
from warehouse.schema.declaration import Row, Table
from warehouse.sql import Connection, literal, no_rows, nulls, parquet
from warehouse.store import documents
from warehouse.store.artifacts import Artifact
from warehouse.store.segments import Segment
from warehouse.store.workspace import FORMAT

Uses = dict[Path, list[tuple[str, str]]]
"""For each file, the `run_id` and `stage` of each use of it."""
_PARQUET_MAGIC = b"PAR1"
"""The bytes that a whole Parquet file ends with."""


@dataclass
class Contents:
    """Fills a database with the catalog of a history, and notes which files that depends on."""

    db: Connection
    history: History
    files: set[Path] = field(default_factory=set)
    """The files that the views read."""
    watched: set[Path] = field(default_factory=set)
    """The files that were last published, even if damaged. A change to one calls for a rebuild."""
    _view_files: list[Row] = field(default_factory=list)

    def create(self) -> None:
        """Create every table, view and macro, each after those that it reads."""
        self.db.execute("CREATE SCHEMA stored")
        self._create_recorded()
        self.add(ct.VIEW_FILES, no_rows(ct.VIEW_FILES.columns), kind="TABLE")
        segments = documents.document_store(self.history.workspace).live()
        self._create_inbox_views(segments)
        self._create_rejects(segments)
        for stored in (*tables.VIEWS, *score_tables.VIEWS):
            self._create_published(stored)
        self._insert(ct.VIEW_FILES, self._view_files)
        self._create_derived()

    def read(self, table: Table, files: list[Path]) -> str:
        """Return a query for the rows of these files of a table, each with its `filename`."""
        return f"FROM {parquet(*files, options=', filename = true, union_by_name = true')}"

    def add(self, table: Table, query: str, kind: str = "VIEW", history: bool = False) -> None:
        """Create a view or a table from a query, with its comments. A history is `NAME_history`."""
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
            empty = no_rows(table.columns)
            if not archive or table not in ct.ARCHIVED:
                self.add(table, empty, kind="TABLE")
                self._insert(table, rows)
                continue
            doc = f"The rows of {table.name} that are not archived."
            recent = Table(f"stored.recent_{table.name}", doc, table.columns)
            self.add(recent, empty, kind="TABLE")
            self._insert(recent, rows)
            archived = self._segment_rows(table, archive, _damage(table, archive))
            older = f"FROM ({archived}) ANTI JOIN stored.recent_runs USING (run_id)"
            self.add(table, f"{older} UNION ALL FROM {recent.name}")

    def _create_inbox_views(self, segments: list[Segment]) -> None:
        """Create the views over the document store, each with its history."""
        stored = documents.ARRIVALS, documents.VERSIONS, documents.LINKINGS, documents.FOUND_LINKS
        faults = {table: _damage(table, segments) for table in stored}
        rows = {table.name: self._segment_rows(table, segments, faults[table]) for table in stored}
        shared = _sql("document_store").format_map(rows)
        fault = next(filter(None, faults.values()), None)
        if self._awaits_upgrade():
            fault = "run any kgel command as the workspace's owner, to upgrade it"
        for table in documents.VIEWS:
            for which in ("latest", "all"):
                query = shared + _sql(table.name).format(which=which)
                self.add(table, _failing(table, fault) if fault else query, history=which == "all")

    def _create_rejects(self, segments: list[Segment]) -> None:
        """Create the view of the rows that stages rejected, and of the inbox's bad lines."""
        workspace = self.history.workspace
        uses = {workspace.rejects(key): runs for key, runs in self.history.rejects.items()}
        of_stages = self._union("rejects", tables.REJECTS, ct.RUN_REJECTS, uses)
        fault = _damage(documents.BAD_LINES, segments)
        bad_lines = self._segment_rows(documents.BAD_LINES, segments, fault)
        of_inbox = f"SELECT *, {literal(documents.WRITER)} AS stage FROM ({bad_lines})"
        self.add(ct.RUN_REJECTS, f"{of_stages} UNION ALL BY NAME {of_inbox}")

    def _create_derived(self) -> None:
        """Create the views and macros that read only other views."""
        for table in ct.DERIVED_WITH_HISTORY:
            self.add(table, _sql(table.name).format(history=""))
            self.add(table, _sql(table.name).format(history="_history"), history=True)
        for table in ct.DERIVED:
            self.add(table, _sql(table.name))
        self.db.execute(_sql("helpers"))
        for name, doc in ct.MACROS.items():
            self.db.execute(f"{_sql(name)}; COMMENT ON MACRO TABLE {name} IS {literal(doc)}")

    def _awaits_upgrade(self) -> bool:
        """Return whether documents still lie in artifacts, as format 1 kept them."""
        has_inbox = any(documents.LINKS.name in shown.views for shown in self.history.publications)
        return has_inbox and self.history.workspace.format < FORMAT

    def _segment_rows(self, table: Table, segments: list[Segment], fault: str | None) -> str:
        """Return a query for a table that lies in segments, or one that fails with its `fault`."""
        files = [segment.path / table.file for segment in segments]
        self.watched.update(files)
        if fault:
            return _failing(table, fault)
        if not files:
            return no_rows(table.columns)
        self.files.update(files)
        return f"SELECT * EXCLUDE (filename) FROM ({self.read(table, files)})"

    def _create_published(self, stored: Table) -> None:
        """Create the view of what was last published to a table, and the view of its history."""
        workspace = self.history.workspace
        table = ct.as_view(stored)
        published = [entry for entry in self.history.publications if stored.name in entry.views]
        latest = [entry for entry in published if entry.is_current]
        damaged = {}
        for entry in latest:
            artifact = Artifact(workspace.artifacts / entry.artifact)
            self.watched.add(artifact.file(stored))
            if not artifact.is_intact(workspace, stored.file):
                damaged[entry.artifact] = entry.stage

        intact = [entry for entry in published if entry.artifact not in damaged]
        self.add(table, self._published_rows(f"{table.name}_history", stored, intact), history=True)
        if damaged:
            stages = ", ".join(damaged.values())
            cause = f"{stored.file} of {stages} is damaged or gone: a new run rebuilds it"
            self.add(table, _failing(table, cause))
        else:
            self.add(table, self._published_rows(table.name, stored, latest))

    def _published_rows(self, view: str, stored: Table, published: list[Publication]) -> str:
        """Return a query for a table's rows in these publications, each with its `run_id`."""
        by_artifact = defaultdict(list)  # Many runs publish one artifact, and paths are slow.
        for entry in published:
            by_artifact[entry.artifact, entry.is_pruned].append((entry.run_id, entry.stage))
        workspace = self.history.workspace
        uses = {}
        for (artifact, is_pruned), runs in by_artifact.items():
            folder = workspace.summaries if is_pruned else workspace.artifacts
            uses[folder / artifact / stored.file] = runs

        labelled = Table(stored.name, stored.doc, (*stored.columns, ct.RUN_ID))
        rows = self._union(view, stored, labelled, uses)
        return _sql(stored.name).format(rows=rows) if stored in ct.EXTENDED else rows

    def _union(self, view: str, stored: Table, labelled: Table, uses: Uses) -> str:
        """Return a query for each file's rows, once for each use, with the columns of `labelled`.

        A lost or cut-off file is left out, so that the rest still opens. Columns that an older
        file lacks are null.
        """
        empty = no_rows(labelled.columns)
        files = sorted(filter(_is_parquet, uses))
        if not files:
            return empty
        self.files.update(files)
        self._view_files += [
            {"view_name": view, "filename": str(file), "run_id": run_id, "stage": stage}
            for file in files
            for run_id, stage in uses[file]
        ]
        labels = ", ".join(name for name in labelled.names if name not in stored.names)
        return f"""{empty} UNION ALL BY NAME
            SELECT * EXCLUDE (filename) FROM ({self.read(stored, files)})
            JOIN (SELECT filename, {labels} FROM view_files WHERE view_name = '{view}')
            USING (filename)"""


@cache
def _sql(name: str) -> str:
    return (Path(__file__).parent / "views" / f"{name}.sql").read_text()


def _damage(table: Table, segments: list[Segment]) -> str | None:
    """Return a message that names a lost or cut-off file of the table, if there is one."""
    files = (segment.path / table.file for segment in segments)
    damaged = next((file for file in files if not _is_parquet(file)), None)
    return f"{damaged} is damaged or gone: restore it from a backup" if damaged else None


def _failing(table: Table, cause: str) -> str:
    """Return a query with the table's columns, which fails with `cause` when it is run."""
    return f"SELECT {nulls(table.columns)} WHERE error({literal(cause)})"


def _is_parquet(file: Path) -> bool:
    """Return whether a file is there, and ends as a Parquet file does."""
    try:
        with file.open("rb") as stream:
            stream.seek(-len(_PARQUET_MAGIC), SEEK_END)
            return stream.read() == _PARQUET_MAGIC
    except OSError:
        return False
