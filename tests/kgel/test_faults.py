"""Whatever goes wrong, nothing is lost, half-published or silently stale."""

import json
import random
import shutil
import subprocess
import time

import duckdb
import pytest

from etl.errors import InputError
from kgel import Linker
from kgel.airflow import tasks
from kgel.airflow.calls import Call
from kgel.opening import open_workspace
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs.run import Run
from kgel.stages.sources import import_graph
from tests.projects import KGEL, Project, kgel, refusal
from warehouse.errors import WorkspaceError
from warehouse.runs.journal import Journal

PUBLISHED = "SELECT stage, artifact FROM publications WHERE is_current ORDER BY stage"


@pytest.fixture
def project(tmp_path):
    return Project.sample(tmp_path / "sample", ("prior",))


@pytest.mark.parametrize(
    ("kills", "models"),
    [(3, ("prior",)), pytest.param(50, ("prior", "kgel", "best"), marks=pytest.mark.slow)],
)
def test_a_run_that_is_killed_again_and_again_ends_as_a_clean_one(tmp_path, kills, models):
    clean = Project.sample(tmp_path / "sample", models)
    clean.changes += ("linker.epochs=8", "transe.epochs=200")
    stages = len(clean.build())
    project = Project(clean.file, tmp_path / "killed", clean.changes)
    dice = random.Random(kills)

    killed = []
    for lines in sorted(dice.randint(0, stages) for _ in range(kills)):
        command = [*KGEL, "build", *project.build_options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            run_id = process.stderr.readline().split()[-1]
            for _ in range(lines):
                process.stderr.readline()
            time.sleep(dice.random() ** 3 * (0.1 if kills < 10 else 1.5))
            process.kill()
        has_published = project.sql(f"FROM publications WHERE run_id = '{run_id}'")
        if not has_published:
            killed.append(run_id)
        assert project.sql(PUBLISHED) in ([], clean.sql(PUBLISHED))
        assert bool(project.sql(PUBLISHED)) == bool(project.sql("FROM promotions"))

    project.build()
    assert project.sql(PUBLISHED) == clean.sql(PUBLISHED)
    assert len(killed) > kills / 2
    assert (
        project.column("SELECT run_id FROM runs WHERE status = 'failed' ORDER BY started_at")
        == killed
    )
    assert not project.sql("FROM stage_runs WHERE status = 'running'")


def test_a_fault_between_deciding_and_publishing_does_neither(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "end", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            project.build()
    assert project.sql("FROM promotions") == project.sql(PUBLISHED) == []
    project.build()
    assert project.column("SELECT decision FROM promotions") == ["promoted"]


@pytest.mark.slow
def test_a_full_disk_is_one_line_and_the_warehouse_stays_readable(project, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && echo && read _', disk]
    with subprocess.Popen(mount, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system lets no user mount a small disk")

        def there(*command):
            inside = ["nsenter", "-t", str(holder.pid), "-U", "-m", "--preserve-credentials"]
            return subprocess.run([*inside, *map(str, command)], capture_output=True, text=True)

        def count():
            query = "SELECT count(*) AS n, (SELECT count(*) > 0 FROM promotions) AS m FROM triples"
            return json.loads(there(*KGEL, "sql", query, "--format", "json", *options).stdout)

        options = Project(project.file, disk / "workspace", project.changes).options
        assert there(*KGEL, "build", "triples", "--publish", *options).returncode == 0
        project.append("triples.tsv", "Venus\tnear\tLondon\n")
        for room in (0, 60, 300, 1000):
            used = int(there("df", "--output=used", "-k", disk).stdout.split()[-1])
            assert not there("mount", "-o", f"remount,size={used + room}k", disk).returncode
            done = there(*KGEL, "build", "--publish", *options)
            assert done.returncode == 1, done.stderr
            assert "Traceback" not in done.stderr
            assert "No space left on device" in done.stderr.splitlines()[-1]
            assert count() in ([{"n": 51, "m": False}], [{"n": 52, "m": True}])
        there("mount", "-o", "remount,size=100m", disk)
        assert there(*KGEL, "build", "--publish", *options).returncode == 0
        assert count() == [{"n": 52, "m": True}]


@pytest.mark.parametrize("when", ["before", "while"])
@pytest.mark.parametrize("cause", ["has changed since the run began", "does not exist"])
def test_a_source_that_changes_or_vanishes_fails_the_run(project, monkeypatch, when, cause):
    def spoil():
        project.append("triples.tsv", "Venus\tnear\tLondon\n")
        if "exist" in cause:
            (project.folder / "triples.tsv").unlink()

    stage = plan_of(project.load()).stages["import_facts"]
    run = Run.prepare(project.load(), "dag", [stage])
    run.begin()
    if when == "before":
        spoil()
    else:
        build = import_graph.build

        def build_and_spoil(job, **arguments):
            build(job, **arguments)
            spoil()

        monkeypatch.setattr(import_graph, "build", build_and_spoil)
    with pytest.raises(InputError, match=f"triples.tsv {cause}"):
        run.execute(stage)
    assert project.column("SELECT status FROM runs") == ["failed"]
    assert not list(project.root.glob("keys/*"))


@pytest.mark.parametrize("damage", ["deleted", "cut off", "one bit"])
@pytest.mark.slow
def test_a_damaged_artifact_is_named_by_its_view_and_then_rebuilt(project, damage):
    project.build(target="triples")
    query = "SELECT head, relation, tail FROM triples ORDER BY ALL"
    rows = project.sql(query)
    folder = project.one("SELECT artifact FROM artifacts WHERE stage = 'triples'")
    file = project.root / "artifacts" / folder / "triples.parquet"
    content = file.read_bytes()
    flipped = content[:99] + bytes([content[99] ^ 1]) + content[100:]
    file.unlink()
    if damage != "deleted":
        file.write_bytes(content[:200] if damage == "cut off" else flipped)
    assert "triples.parquet of triples is damaged" in refusal("sql", query, *project.options)
    assert project.sql("FROM entities")
    assert project.build(target="triples") == {"triples"}
    assert project.sql(query) == rows


def in_a_dag(project, dag, run_id=None, until=None):
    """Run a DAG's tasks one by one, up to the stage `until`, and return the call for the next."""
    ids = {"dag_id": dag, "dag_run_id": "manual"}

    def call(**fields):
        return Call(project.location(), dag, run_id, airflow_ids=ids, **fields)

    run_id = tasks.start(call()).value
    for stage in plan_of(project.load()).of_dag(dag):
        tasks.execute(call(stage=stage.name))
        if stage.name == until:
            return call()
    tasks.publish(call())
    return call()


@pytest.mark.slow
def test_an_artifact_that_is_damaged_before_it_is_published_is_not_published(project):
    call = in_a_dag(project, "graph", until="triples")
    shutil.rmtree(project.one("SELECT path FROM artifacts WHERE stage = 'triples'"))
    with pytest.raises(WorkspaceError, match="the artifact of triples, is damaged"):
        tasks.publish(call)
    assert project.sql(PUBLISHED) == []


def test_a_dag_run_that_airflow_gives_up_shows_as_failed(project):
    call = in_a_dag(project, "graph", until="titles")
    assert project.column("SELECT status FROM runs") == ["running"]
    tasks.abandon(call)
    assert project.column("SELECT status FROM runs") == ["failed"]


@pytest.mark.slow
def test_a_dag_started_by_hand_never_joins_new_triples_with_old_vectors(tmp_path):
    project = Project.sample(tmp_path / "sample", ("kgel",))
    first = in_a_dag(project, "embeddings", in_a_dag(project, "graph").run_id).run_id
    project.append("triples.tsv", "Venus\tnear\tLondon\n")
    second = in_a_dag(project, "graph").run_id

    def inherited():
        run_id = tasks.start(Call(project.location(), "linking")).value
        results = Journal(open_workspace(project.location())).run(run_id).inherited.values()
        return {result["run_id"] for result in results}

    assert inherited() == {first}
    in_a_dag(project, "embeddings", second)
    assert inherited() == {second}


@pytest.mark.parametrize("how", [shutil.move, shutil.copytree])
@pytest.mark.slow
def test_any_command_mends_the_views_of_a_moved_or_copied_workspace(project, tmp_path, how):
    project.build()
    new = how(project.root, tmp_path / "elsewhere")
    shutil.rmtree(project.root, ignore_errors=True)
    kgel("promote", "--workspace", new)
    with duckdb.connect(new / "warehouse.duckdb", read_only=True) as db:
        assert db.sql("SELECT count(*) FROM triples").fetchall() == [(51,)]


def test_a_workspace_of_a_newer_format_is_refused_by_name_and_left_alone(project):
    project.build(target="titles")
    (project.root / "workspace.json").write_text('{"format": 99, "owner": "sample"}')
    files = {path: path.lstat().st_mtime_ns for path in project.root.rglob("*")}
    for command in (["build"], ["sql", "FROM runs"], ["prune", "--yes"], ["up"], ["report"]):
        assert f"{project.root} has workspace format 99" in refusal(*command, *project.options)
    with pytest.raises(WorkspaceError, match="format 99"):
        Linker.load(project.root)
    assert files == {path: path.lstat().st_mtime_ns for path in project.root.rglob("*")}
