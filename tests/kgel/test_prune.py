"""`kgel prune` frees what it shows, and nothing that anyone still needs."""

import resource
import subprocess
import tarfile

import pytest

from kgel import Linker
from kgel.airflow import tasks
from kgel.airflow.calls import Call
from kgel.opening import open_workspace
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs import make
from kgel.pipeline.runs.pruning import plan_pruning, prune
from kgel.pipeline.runs.retention import Policy
from kgel.pipeline.runs.run import Run
from tests.analysts import analyst
from tests.dags.running import wait_for
from tests.projects import KGEL, ROOT, Project, kgel, refusal
from tests.wiki import Wiki, serving
from warehouse.store.artifacts import Artifact

NOTHING = Policy(keep=0, days=0)


@pytest.fixture
def project(tmp_path):
    """Two runs with different knowledge bases and default models."""
    project = Project.sample(tmp_path / "sample", ("prior",))
    project.build("models.old.kind=prior", "promotion.model=old")
    grow(project, "Mars")
    return project


def grow(project, title):
    project.append("entities.jsonl", f'{{"title": "{title}"}}\n')
    project.build()


def prune_all(project):
    workspace = open_workspace(project.location())
    return prune(workspace, NOTHING, plan_pruning(workspace, NOTHING))


def stored(project):
    return {path.name for path in project.root.glob("artifacts/[!.]*")}


@pytest.mark.slow
def test_it_shows_first_then_frees_what_it_showed_and_keeps_the_scores(project):
    with make.trial(project.load("graph.keep=either", "transe.dim=4"), "transe", False):
        pass
    before = stored(project)
    scores = project.sql("FROM metrics_history")
    assert "nothing to delete" in kgel("prune", *project.options).stdout
    harsh = ["prune", "--keep", "1", "--days", "0", *project.options]
    printed = kgel(*harsh, stdin=subprocess.DEVNULL).stdout
    assert "Nothing was deleted" in printed
    assert stored(project) == before

    assert "Freed" in kgel(*harsh, "--yes").stdout
    assert stored(project) == set(
        project.column(
            "SELECT artifact FROM stage_runs JOIN runs USING (run_id) WHERE NOT is_pruned"
        )
    )
    assert all(name in printed for name in before - stored(project))
    assert project.sql("FROM metrics_history") == scores
    assert project.column("SELECT is_pruned FROM runs ORDER BY started_at") == [True, False]
    assert project.one("SELECT count(DISTINCT run_id) FROM entities_history") == 1
    first = project.one("SELECT run_id FROM runs WHERE is_pruned")
    assert "is pruned" in refusal("report", first, *project.options)
    assert "entities.jsonl" in kgel("lineage", first, *project.options).stdout
    assert "nothing to delete" in kgel(*harsh).stdout
    assert project.build() == set()


@pytest.mark.slow
def test_a_held_model_of_an_old_run_stays(project):
    first = project.one("SELECT arg_min(run_id, started_at) FROM runs")
    kgel("promote", "old", "--run", first, *project.options)
    grow(project, "Pluto")
    assert prune_all(project)[0] > 0
    builds = "SELECT is_pruned FROM runs WHERE kind = 'build' ORDER BY started_at"
    assert project.column(builds) == [False, True, False]
    assert Linker.load(project.root).link("Pluto")[0]["mentions"][0]["entity"] == "Pluto"


@pytest.mark.slow
def test_what_an_open_connection_reads_stays_until_it_closes(project):
    query = "SELECT count(entity) FROM entities_history"
    with analyst(project.root / "warehouse.duckdb") as ask:
        count = ask(query)
        assert prune_all(project)[1]
        assert ask(query) == count
        assert project.one(query) < count[0][0]
    before = stored(project)
    assert prune_all(project)[1] == []
    assert stored(project) < before


@pytest.mark.slow
def test_a_running_job_keeps_what_it_has_made_and_reused(project):
    is_pruned = False
    wiki = Wiki(trouble=lambda _: wait_for(lambda: is_pruned, 60, 0.05) and None)
    project.append("entities.jsonl", '{"title": "Pluto"}\n')
    with serving(wiki):
        project.changes += ("mapping.pages=", f"mapping.api={wiki.api}", "checks.most_drop=1")
        with subprocess.Popen([*KGEL, "build", *project.build_options]) as process:
            wait_for(lambda: wiki.requests, 60, 0.05)
            freed, _ = prune_all(project)
            is_pruned = True
    assert process.returncode == 0
    assert freed > 0
    assert project.one("SELECT count(*) FROM entities WHERE entity = 'Pluto'") == 1


@pytest.mark.slow
def test_an_artifact_that_a_stage_has_claimed_but_not_yet_recorded_stays(project):
    run = Run.prepare(project.load(), "trial", [])
    old = plan_pruning(run.workspace, NOTHING).artifacts
    claimed = Artifact(min(old))
    info = run.plan.describe(run.plan.stages["entities"])
    with run.in_this_process(), run.journal.attempt(run.id, "entities", info):
        assert claimed.claim(run.workspace)
        prune_all(project)
    assert [path for path in old if path.exists()] == [claimed.path]


@pytest.mark.slow
def test_a_dag_run_that_waits_for_its_next_dag_stays_though_it_is_not_in_the_views(project):
    project.append("triples.tsv", "Venus\tnear\tLondon\n")
    run_id = tasks.start(Call(project.location(), "graph")).value
    for stage in plan_of(project.load()).of_dag("graph"):
        tasks.execute(Call(project.location(), "graph", run_id, stage.name))
    tasks.publish(Call(project.location(), "graph", run_id))
    project.append("triples.tsv", "Venus\tnear\tEdinburgh\n")
    grow(project, "Pluto")
    assert (
        plan_pruning(open_workspace(project.location()), NOTHING).kept[run_id]
        == "Airflow may go on with it"
    )
    prune_all(project)
    tasks.execute(Call(project.location(), "embeddings", run_id, "transe"))


@pytest.mark.slow
def test_every_link_stays_while_the_idle_runs_of_the_inbox_go(project):
    inbox = project.folder / "inbox"
    inbox.mkdir()
    for name, text in (("a", "London"), ("b", "Venus"), ("b", "Venus"), ("c", "Edinburgh")):
        (inbox / f"{name}.txt").write_text(text)
        project.build(f"annotate.inbox={inbox}", target="annotate")
    links = project.sql("FROM links ORDER BY doc_id")
    assert len(links) == 3
    prune_all(project)
    assert project.sql("FROM links ORDER BY doc_id") == links
    assert project.one("SELECT count(*) FROM stage_runs WHERE stage = 'annotate'") == 3


def test_a_pruned_workspace_of_the_third_release_keeps_its_scores_checks_and_default(tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior",))
    with tarfile.open(ROOT / "tests/released/0.3.0.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    scores = """
        SELECT is_pruned, model, round(value, 3) FROM metrics_history JOIN runs USING (run_id)
        WHERE dataset = 'test' AND metric = 'accuracy' ORDER BY ALL
    """
    assert project.sql(scores) == [
        (False, "prior", 0.676),
        (True, "old", 0.676),
        (True, "prior", 0.676),
    ]
    assert project.sql("SELECT DISTINCT status FROM checks") == [("passed",)]
    assert Linker.load(project.root).link("Mars")[0]["mentions"][0]["entity"] == "Mars"
    project.build()


@pytest.mark.slow
def test_it_frees_room_when_nothing_can_be_written(project):
    before = stored(project)
    scores = project.sql("FROM metrics_history")
    harsh = ["prune", "--keep", "0", "--days", "0", "--yes", *project.options]
    done = kgel(*harsh, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert "Freed" in done.stdout
    assert stored(project) < before
    assert project.sql("FROM metrics_history") == scores
    assert project.one("SELECT count(DISTINCT run_id) FROM entities_history") == 1
