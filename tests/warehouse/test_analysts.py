"""People who have the warehouse open while runs go on, or who take it away."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pytest

from tests.analysts import analyst
from tests.projects import Project, kgel, refusal
from tests.test_docs import queries_in
from warehouse import catalog

COUNT = "SELECT count(*) FROM triples"
RECONNECTING = """
import select, sys, duckdb
while not select.select([0], [], [], 0.02)[0]:
    with duckdb.connect(sys.argv[1], read_only=True) as db:
        print(db.execute("SELECT count(head) FROM triples").fetchall()[0][0], flush=True)
"""
NOT_ROOT = """
import os, sys, duckdb, pyarrow.parquet
from pathlib import Path
from warehouse import catalog
from warehouse.store.workspace import Workspace
workspace = Workspace.open(Path(sys.argv[1]))
catalog.in_memory(catalog.History(workspace)).sql("FROM runs").fetchall()  # For its imports.
if os.geteuid() == 0:
    os.setuid(65534)
try:
    duckdb.connect(workspace.database)
except duckdb.IOException as error:
    print(error)
print(catalog.connect(workspace).execute("SELECT count(*) FROM triples").fetchall())
"""


def publish(project, number):
    project.append("triples.tsv", f"Venus\tnear{number}\tLondon\n")
    project.build(target="triples")


@pytest.mark.parametrize("count", [4, pytest.param(40, marks=pytest.mark.slow)])
def test_no_open_or_read_fails_through_many_publishes(project, monkeypatch, count):
    monkeypatch.setattr(catalog, "KEEP_SECONDS", 2)
    project.build(target="triples")
    database = project.root / "warehouse.duckdb"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", RECONNECTING, database]
    with analyst(database) as ask, subprocess.Popen(command, **pipes) as reconnecting:
        for number in range(count):
            publish(project, number)
            assert ask(COUNT) == [[51]]
        seen = list(map(int, reconnecting.communicate("")[0].split()))
    assert reconnecting.returncode == 0
    assert seen == sorted(seen)
    assert seen[-1] > 51
    assert project.one(COUNT) == 51 + count


def test_a_read_write_open_is_refused_and_whoever_may_only_read_sees_the_latest(project):
    project.build(target="triples")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        copy = shutil.copytree(project.root, Path(folder, "workspace"), symlinks=True)
        shutil.rmtree(project.root)  # So the copy's catalog is stale.
        printed = subprocess.check_output([sys.executable, "-c", NOT_ROOT, copy], text=True)
    assert "Permission denied" in printed
    assert printed.endswith("[(51,)]\n")


@pytest.mark.parametrize("is_still_open", [True, False])
@pytest.mark.slow
def test_a_writer_whom_no_permission_stops_blocks_nobody_and_changes_nothing(
    project, is_still_open
):
    project.build(target="triples")
    database = project.root / "warehouse.duckdb"
    database.chmod(0o644)  # Root needs no such help.

    def check():
        printed = kgel("sql", COUNT, "--format", "csv", *project.options).stdout
        assert printed.split()[-1] == "51"
        with analyst(database) as ask:
            assert ask(COUNT) == [[51]]
        publish(project, 0)
        assert project.one(COUNT) == 52

    with analyst(database, "write") as ask:
        ask("CREATE OR REPLACE VIEW triples AS SELECT 1")
        if is_still_open:
            check()
    if not is_still_open:
        check()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The file, and each view's rows in the workspace that it came from, which is gone."""
    folder = tmp_path_factory.mktemp("exported")
    project = Project.sample(folder / "sample")
    project.build("linker.epochs=15")
    project.append(
        "test.jsonl", '{"text": "Mars", "mentions": [{"start": 0, "end": 4, "entity": "Mars"}]}'
    )
    publish(project, 0)
    project.build("linker.epochs=15", "transe.dim=8")
    file = folder / "laptop.duckdb"
    kgel("export", "warehouse", "--out", file, *project.options)
    assert "is left as it is" in refusal("export", "warehouse", "--out", file, *project.options)
    views = project.column("SELECT DISTINCT table_name FROM duckdb_columns")
    queries = [f"FROM {view}" for view in views] + queries_in("warehouse.md")
    rows = {query: as_text(project.sql(query)) for query in queries}
    shutil.rmtree(project.folder)
    return file, rows


def as_text(rows):
    """Return rows in a form that neither their order nor a float's last digits change."""

    def round_off(number):
        return round(float(number), 3) + 0  # Adding 0 turns -0.0 into 0.0.

    rounded = json.loads(json.dumps(rows, default=str), parse_float=round_off)
    return sorted(map(str, rounded))


def test_the_docs_queries_give_rows(exported):
    _, rows = exported
    assert len(queries_in("warehouse.md")) >= 12
    for query in queries_in("warehouse.md"):
        assert rows[query], query


def test_the_export_has_every_row_and_comment(exported):
    file, rows = exported
    with duckdb.connect(file, read_only=True) as db:
        for query, expected in rows.items():
            assert as_text(db.sql(query).fetchall()) == expected, query
        assert not db.sql("FROM duckdb_columns WHERE comment IS NULL").fetchall()


@pytest.mark.slow
@pytest.mark.parametrize(("version", "python_version"), [("1.0.0", "3.11"), ("1.5.6", "3.14")])
def test_duckdb_1_reads_the_export(exported, tmp_path, monkeypatch, version, python_version):
    python = shutil.which(f"python{python_version}")
    if not python:
        pytest.skip(f"DuckDB {version} needs Python {python_version}")
    file, rows = exported
    command = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "old"]
    command += ["--only-binary", ":all:", "--python-version", python_version]
    subprocess.run([*command, f"duckdb=={version}"], check=True)
    monkeypatch.setitem(os.environ, "PYTHONPATH", str(tmp_path / "old"))
    monkeypatch.chdir(tmp_path)  # In the checkout, pyenv would offer only the project's Python.
    with analyst(file, python=python) as ask:
        assert ask("SELECT version()") == [[f"v{version}"]]
        for query, expected in rows.items():
            assert as_text(ask(" ".join(query.split()))) == expected, query
