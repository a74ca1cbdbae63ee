"""The DuckDB catalog: a small read-only file of views over the Parquet.

DuckDB allows one writer or many readers, so a catalog is never changed. Each is built in a new
folder, and a link is swapped to it. Open readers keep the one that they have.
"""

import shutil
import time
import uuid
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import duckdb
from filelock import FileLock

from warehouse import catalog_tables as ct
from warehouse import tables
from warehouse.errors import WorkspaceError
from warehouse.files import beside, digest, file_hash, read_json, sync, write_json
from warehouse.history import History, Row
from warehouse.records import Records
from warehouse.schema import Table
from warehouse.sql import OFFLINE, Connection, literal, parquet
from warehouse.workspace import Workspace

KEEP_SECONDS = 600
"""How long a replaced catalog stays, for a reader who followed the link just before the swap."""
_HERE = Path(__file__).parent


def connect(workspace: Workspace) -> Connection:
    """A read-only connection to an up-to-date catalog."""
    with suppress(PermissionError):  # Someone who may only read gets the catalog as it stands.
        refresh(workspace)
    return duckdb.connect(workspace.database.resolve(), read_only=True, config=OFFLINE)


def refresh(workspace: Workspace) -> None:
    """Rebuild the catalog if the records, the workspace's place or kgel's views have changed."""
    if _is_fresh(workspace):
        return
    workspace.catalogs.mkdir(exist_ok=True)
    with FileLock(workspace.catalogs / ".lock"):
        if _is_fresh(workspace):
            return
        stamp, history = _stamp(workspace), History(workspace)
        folder = workspace.catalogs / f"{time.time_ns()}-{uuid.uuid4().hex[:6]}"
        folder.mkdir()
        file = folder / workspace.database.name
        with duckdb.connect(config=OFFLINE) as db:
            db.execute(f"ATTACH {literal(str(file))} AS warehouse (STORAGE_VERSION 'v1.0.0')")
            db.execute("USE warehouse; BEGIN")
            _fill(db, history)
            db.execute("COMMIT")
        file.chmod(0o444)  # So that nobody's read-write open can lock the others out.
        sync(file)
        write_json(folder / "stamp.json", None if history.in_progress else stamp)
        link = beside(workspace.database)
        link.symlink_to(file.relative_to(workspace.root))
        link.replace(workspace.database)
        _remove_replaced(workspace)


def _stamp(workspace: Workspace) -> str:
    code = [file_hash(path) for path in sorted([*_HERE.glob("*.py"), *_HERE.glob("views/*.sql")])]
    return digest([Records(workspace).version, str(workspace.root), code])


def _is_fresh(workspace: Workspace) -> bool:
    try:
        stamp = read_json(workspace.database.resolve(strict=True).with_name("stamp.json"))
    except (FileNotFoundError, WorkspaceError):
        return False
    return bool(stamp == _stamp(workspace))


def _remove_replaced(workspace: Workspace) -> None:
    folders = sorted(workspace.catalogs.glob("[0-9]*"))
    for folder, successor in pairwise(folders):
        if time.time() - successor.stat().st_mtime > KEEP_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def _fill(db: Connection, history: History) -> None:
    workspace = history.workspace
    for table, rows in history.rows.items():
        db.register("records", table.of(rows))
        _create(db, table, "FROM records", kind="TABLE")
        db.unregister("records")

    files = [(row, workspace.rejects(row["key"])) for row in history.rejects]
    _create(db, ct.RUN_REJECTS, _union(ct.RUN_REJECTS, ["run_id", "stage"], files, part=-1))

    for stored in tables.VIEWS:
        table = Table(stored.name, stored.doc, (*stored.columns, ct.RUN_ID))
        files = [
            (row, workspace.artifacts / row["artifact"] / table.file)
            for row in history.shown[table.name]
        ]
        shown = [(row, file) for row, file in files if row["is_current"]]
        form = _sql(table.name) if stored in ct.EXTENDED else "{rows}"
        past, present = (
            form.format(rows=_union(table, ["run_id"], f, part=-2)) for f in (files, shown)
        )
        _create(db, ct.as_shown(stored), past, history=True)
        _create(db, ct.as_shown(stored), _sql(table.name) if stored in ct.CUMULATIVE else present)

    for table in ct.DERIVED_WITH_HISTORY:
        _create(db, table, _sql(table.name).format(history=""))
        _create(db, table, _sql(table.name).format(history="_history"), history=True)
    for table in ct.DERIVED:
        _create(db, table, _sql(table.name))
    db.execute(_sql("helpers"))
    for name, doc in ct.MACROS.items():
        db.execute(f"{_sql(name)}; COMMENT ON MACRO TABLE {name} IS {literal(doc)}")


def _sql(name: str) -> str:
    return (_HERE / "views" / f"{name}.sql").read_text()


def _union(table: Table, labels: list[str], files: list[tuple[Row, Path]], part: int) -> str:
    """The files' rows, each with the `labels` of its file. `part` of a path tells files apart.

    A file that several runs share is read once. Columns that an older file lacks are null.
    """
    typed = ", ".join(f'NULL::{column.type} AS "{column.name}"' for column in table.columns)
    query = f"SELECT {typed} WHERE false"
    files = [(row, file) for row, file in files if _is_parquet(file)]
    if not files:
        return query
    values = ", ".join(
        "(" + ", ".join(map(literal, [file.parts[part], *(row[name] for name in labels)])) + ")"
        for row, file in files
    )
    paths = sorted({file for _, file in files})
    return f"""{query} UNION ALL BY NAME
        SELECT * EXCLUDE (filename, origin)
        FROM {parquet(*paths, options=", filename = true, union_by_name = true")}
        JOIN (VALUES {values}) AS labels(origin, {", ".join(labels)})
        ON origin = string_split(filename, '/')[{part}]"""


def _is_parquet(file: Path) -> bool:
    """A lost or cut-off file is left out, so that the rest of the warehouse still opens."""
    try:
        with file.open("rb") as stream:
            stream.seek(-4, 2)
            return stream.read() == b"PAR1"
    except OSError:
        return False


def _create(
    db: Connection, table: Table, query: str, kind: str = "VIEW", history: bool = False
) -> None:
    name = f"{table.name}_history" if history else table.name
    doc = f"{table.doc} For every run that published." if history else table.doc
    comments = "".join(
        f'COMMENT ON COLUMN {name}."{column.name}" IS {literal(column.doc)};'
        for column in table.columns
    )
    db.execute(
        f"CREATE {kind} {name} AS {query};COMMENT ON {kind} {name} IS {literal(doc)};{comments}"
    )
