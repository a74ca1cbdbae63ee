"""An Airflow that is not kgel's: it has no kgel, and a package `etl` of its own."""

import json
import signal
import subprocess
import sys
import time

import pytest

from tests.dags.running import airflow, in_airflow, wait_for
from tests.environments import without_kgel
from tests.projects import Project, kgel
from tests.wiki import Wiki, serving

SECOND = """
import etl  # Airflow's DAG
from kgel_factory import project_dags

dags = project_dags(
    {file!r}, prefix="sport", schedule="@daily", python={python!r}, gpu_queue="cuda",
    default_args={{"owner": etl.OWNER, "retries": 7}}, tags=["theirs"],
)
globals().update(dags)
graph = dags["sport_graph"]
transe = dags["sport_embeddings"].get_task("transe")
assert (graph.schedule, graph.tags) == ("@daily", {{"theirs"}})
assert (transe.owner, transe.retries, transe.queue) == ("data-team", 7, "cuda")
assert graph.get_task("titles").queue == "default"
"""


def small(folder):
    project = Project.sample(folder, ("prior",))
    text = project.file.read_text().partition("[corpora.train]")[0]
    project.file.write_text(text + '[knowledge_base]\nentities = "entities.jsonl"\n')
    return Project(project.file)


@pytest.mark.slow
def test_two_projects_run_side_by_side_and_name_their_artifacts_to_openlineage(tmp_path):
    news = small(tmp_path / "news")
    sport = small(tmp_path / "sport")
    sport.append("entities.jsonl", '{"title": "Cricket"}\n')
    sport.append("kgel.toml", '[graph.sources]\nfacts = "triples.tsv"\n')
    folder = tmp_path / "their dags"
    events = tmp_path / "events.jsonl"
    kgel("export", "dags", "-p", news.file, "--out", folder)
    assert len((folder / "news_dags.py").read_text().splitlines()) == 3
    (folder / "sport.py").write_text(SECOND.format(file=str(sport.file), python=sys.executable))
    (folder / "etl").mkdir()
    (folder / "etl/__init__.py").write_text('OWNER = "data-team"')

    host = small(tmp_path / "host")
    transport = {"type": "file", "log_file_path": str(events), "append": True}
    airflow(
        host,
        ["dags", "test", "news_graph"],
        ["tasks", "test", "sport_graph", "entities"],
        python=without_kgel(tmp_path / "environment"),
        PYTHONPATH=str(folder),
        AIRFLOW__CORE__DAGS_FOLDER=str(folder),
        AIRFLOW__OPENLINEAGE__TRANSPORT=json.dumps(transport),
    )
    assert news.sql("SELECT kind, status FROM runs") == [("dag", "succeeded")]
    count = "SELECT max(rows_out) FROM stage_runs WHERE stage = 'entities' AND dag_id = '{}_graph'"
    assert sport.one(count.format("sport")) == news.one(count.format("news")) + 1
    assert in_airflow(host, "SELECT name FROM asset_event JOIN asset ON asset.id = asset_id") == [
        ("news_graph.published",)
    ]

    [event] = [
        event
        for event in map(json.loads, events.read_text().splitlines())
        if (event["job"]["name"], event["eventType"]) == ("news_graph.entities", "COMPLETE")
    ]
    path = dict(news.sql("SELECT stage, path FROM artifacts"))
    assert [item["name"] for item in event["inputs"]] == [path["knowledge_base"], path["titles"]]
    assert [item["name"] for item in event["outputs"]] == [path["entities"]]


@pytest.mark.parametrize("protocol", [2, 0])
def test_kgels_interpreter_dies_with_the_task_and_refuses_another_factory(project, protocol):
    with serving(Wiki(trouble=lambda _: time.sleep(60))) as wiki:
        request = {
            "action": "execute",
            "protocol": protocol,
            "project": str(project.file),
            "workspace": None,
            "dag": "graph",
            "stage": "mappings",
            "is_trial": True,
            "overrides": ["mapping.pages=", f"mapping.api={wiki.api}"],
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-m", "kgel.airflow.rpc"], **pipes) as process:
            print(json.dumps(request), file=process.stdin, flush=True)
            if not protocol:
                assert "kgel export dags" in json.load(process.stdout)["error"]
                return
            wait_for(lambda: wiki.requests, 60, 0.05)
            process.stdin.close()
            assert process.wait(10) == -signal.SIGKILL
    assert project.column("SELECT status FROM runs") == ["failed"]
