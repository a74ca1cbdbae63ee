"""One message for each failure, by webhook and by command."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from etl.errors import InputError
from kgel.airflow import tasks
from kgel.airflow.calls import Call
from kgel.airflow.dag_specs import dag_specs
from kgel.errors import ProjectError
from kgel.pipeline.runs import make
from tests.inbox import files_holding
from tests.projects import Project, refusal

APPEND = "import sys; open('alerts.jsonl', 'a').write(sys.stdin.read() + chr(10))"
NO_LABELS = "corpora.train.role=test"
"""Training labels would outweigh the wrong counts that are to get a knowledge base refused."""
IDS = {"dag_id": "kgel_graph", "dag_run_id": "scheduled"}


@pytest.fixture
def webhook():
    """A server's `url`, and the `bodies` that were posted to it."""
    bodies = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if "broken" in self.path else 204)
            self.end_headers()

        def log_message(self, *_): ...

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/token-xyzzy"
        yield SimpleNamespace(url=url, bodies=bodies)
        server.shutdown()


@pytest.fixture
def project(tmp_path, webhook):
    project = Project.sample(tmp_path / "sample", ("prior",))
    command = json.dumps([sys.executable, "-c", APPEND])
    project.append("kgel.toml", f'\n[alerts]\nwebhook = "{webhook.url}"\ncommand = {command}\n')
    return project


@pytest.fixture
def alerts(project, webhook):
    """A function that lists the alerts so far, which must have come by both ways."""

    def received():
        file = project.folder / "alerts.jsonl"
        lines = file.read_text().splitlines() if file.exists() else []
        assert list(map(json.loads, lines)) == webhook.bodies
        return [(alert["event"], alert["stage"]) for alert in webhook.bodies]

    return received


def test_a_failed_stage_is_one_alert_whose_text_is_only_data(project, webhook, alerts):
    project.build(target="titles")
    project.append("aliases.csv", "a,London,$(touch pwned) <!channel>\n")
    with pytest.raises(InputError), make.trial(project.load(), "titles", False):
        pass
    assert alerts() == []
    with pytest.raises(InputError):
        project.build()
    assert alerts() == [("run_failed", "knowledge_base")]
    [alert] = webhook.bodies
    assert alert["run_id"] == project.one("SELECT arg_max(run_id, started_at) FROM runs")
    assert "aliases.csv, line 45" in alert["cause"]
    assert "$(touch pwned) &lt;!channel&gt;" in alert["text"]
    assert not (project.folder / "pwned").exists()
    assert files_holding(project.root, "xyzzy") == []


def test_a_failed_check_a_refusal_and_a_missing_source_are_one_alert_each(project, alerts):
    project.changes += (NO_LABELS,)
    project.build()
    aliases = project.folder / "aliases.csv"
    good = aliases.read_text()
    aliases.write_text(good + "a,Nowhere,1\n" * 9)
    with pytest.raises(ProjectError, match="known_aliases"):
        project.build()
    aliases.write_text(good + "Jordan,Venus,9999\nJava,Venus,9999\nEngland,Venus,9999\n")
    project.build()
    aliases.unlink()
    with pytest.raises(InputError, match="does not exist"):
        project.build()
    assert alerts() == [
        ("check_failed", "aliases"),
        ("promotion_refused", "publish"),
        ("run_failed", "start"),
    ]


def test_an_alert_that_fails_is_logged_and_fails_nothing(project, webhook, caplog):
    project.changes += (NO_LABELS,)
    project.build()
    project.append("aliases.csv", "Jordan,Venus,9999\nJava,Venus,9999\nEngland,Venus,9999\n")
    project.build(f"alerts.webhook={webhook.url}/broken", "alerts.command=no-such-program now")
    assert "not sent to alerts.webhook: HTTP 500" in caplog.text
    assert "not sent to alerts.command: No such file" in caplog.text
    assert "xyzzy" not in caplog.text


def test_a_task_and_its_dags_callback_send_one_alert_between_them(project, alerts):
    project.append("train.jsonl", "{not json\n")
    run_id = tasks.start(Call(project.location(), "graph", airflow_ids=IDS)).value
    call = Call(project.location(), "graph", run_id, "corpus_train", airflow_ids=IDS)
    with pytest.raises(InputError):
        tasks.execute(call)
    tasks.abandon(call)
    assert alerts() == [("run_failed", "corpus_train")]


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("dim = 32", "dimm = 32", "transe.dimm"),
        ("[transe]", "[transe", "kgel.toml: Expected ']'"),
        ("0 3 * * 1", "0 33 * * 1", "schedule must be a cron line"),
        ('name = "sample"', 'name = "sampel"', "belongs to the project 'sample'"),
    ],
)
def test_a_typo_keeps_the_dags_and_fails_their_next_run(project, alerts, right, wrong, named):
    project.build(target="titles")
    dags = dag_specs(project.location())
    workspace = Project(None, project.root)
    project.file.write_text(project.file.read_text().replace(right, wrong, 1))
    assert dag_specs(project.location()) == dags

    call = Call(project.location(), "graph", airflow_ids=IDS)
    with pytest.raises(Exception, match=named):
        tasks.start(call)
    tasks.abandon(call)
    [error] = workspace.column("SELECT error FROM runs WHERE status = 'failed'")
    assert named in error
    assert alerts() == [("run_failed", "start")]


def test_a_typo_in_the_file_fails_a_build_with_an_alert_and_one_in_an_option_does_not(
    project, alerts
):
    project.build(target="titles")
    assert "transe.dimm" in refusal("build", "-p", project.file, "--set", "transe.dimm=3")
    assert alerts() == []
    project.file.write_text(project.file.read_text().replace("dim =", "dimm =", 1))
    assert "transe.dimm" in refusal("build", "-p", project.file)
    assert alerts() == [("run_failed", "start")]
