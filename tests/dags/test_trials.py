"""`kgel airflow tasks test` says how it went, stops when told, and hides from the scheduler."""

import json
import re
import signal
import subprocess
import time

import pytest

from tests.dags.running import airflow, in_airflow, up, wait_for
from tests.inbox import Inbox
from tests.projects import KGEL, Project, kgel, refusal
from tests.wiki import Wiki, serving

ENDLESS = json.dumps({"set": ["transe.epochs=100000000", "transe.patience=100000000"]})


def trial(project, *arguments):
    command = [*KGEL, "airflow", *project.options, "tasks", "test", *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for_transe(project):
    running = "FROM stage_runs WHERE stage = 'transe' AND status = 'running'"
    wait_for(lambda: project.sql(running) if project.root.joinpath("runs").exists() else None, 200)


@pytest.mark.slow
def test_a_trial_fails_with_its_task_and_stops_on_sigterm(tmp_path):
    project = Project.sample(tmp_path / "what? 100% #1" / "sample", ("prior",))
    good = (project.folder / "train.jsonl").read_text()
    project.append("train.jsonl", "{not json\n")
    message = refusal("airflow", *project.options, "tasks", "test", "kgel_graph", "corpus_train")
    assert "train.jsonl, line 29: not JSON" in message

    (project.folder / "train.jsonl").write_text(good)
    with trial(project, "kgel_embeddings", "transe", "-t", ENDLESS) as process:
        try:
            wait_for_transe(project)
            process.terminate()
            assert process.wait(20) == -signal.SIGTERM
        finally:
            process.kill()
    assert project.column("SELECT status FROM runs") == ["failed", "failed"]
    assert not (project.root / "airflow/airflow.db").exists()


@pytest.mark.slow
def test_a_task_that_hangs_times_out_and_one_that_a_scheduler_took_from_a_trial_is_skipped(project):
    as_a_scheduler = ["--env-vars", '{"AIRFLOW_TEST_MODE": "False"}']
    with serving(Wiki(trouble=lambda _: time.sleep(50))) as wiki:
        project.changes += ("mapping.pages=", f"mapping.api={wiki.api}", "timeouts.live=0.001")
        output = airflow(
            project,
            ["tasks", "test", "kgel_graph", "mappings"],
            ["tasks", "test", "kgel_graph", "start", *as_a_scheduler],
        )
    assert re.findall("new_state=(up_for_retry|skipped)", output) == ["up_for_retry", "skipped"]
    assert "Timeout" in project.one("SELECT error FROM runs")


@pytest.mark.slow
def test_a_scheduler_never_sees_a_trial_however_it_ends(tmp_path):
    inbox = Inbox.of_sample(tmp_path / "what? 100%" / "sample")
    project = inbox.project
    project.changes += ("schedule=", "annotate.schedule=")
    project.build()
    inbox.drop("a.txt", "London")
    published = project.sql("FROM publications")
    with up(project) as server:
        kgel("airflow", *project.options, "tasks", "test", "kgel_annotate", "annotate")
        for ending in (signal.SIGHUP, signal.SIGTERM, signal.SIGKILL):
            with trial(project, "kgel_embeddings", "transe", "-t", ENDLESS) as process:
                try:
                    wait_for_transe(project)
                    assert in_airflow(project, "SELECT count(*) FROM dag_run") == [(0,)]
                    process.send_signal(ending)
                    assert process.wait(20) == -ending
                finally:
                    process.kill()
        assert project.sql("FROM publications") == published
        assert inbox.texts() == []
        assert not project.sql("FROM runs WHERE kind = 'dag' OR status = 'running'")

        server.trigger("kgel_annotate")
        wait_for(lambda: server.states("kgel_annotate") == ["success"], pause=3)
    assert inbox.texts() == ["London"]
