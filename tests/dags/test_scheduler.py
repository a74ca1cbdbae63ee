"""The DAGs under `kgel up`: a real scheduler on loopback."""

import json
import os
import threading

import pytest
import requests

from tests.browser import new_page
from tests.dags.running import family_of, listeners, up, wait_for
from tests.projects import Project, refusal
from tests.wiki import Wiki, serving

pytestmark = pytest.mark.slow


def test_from_cron_to_a_promoted_model_and_on_through_overlapping_runs(tmp_path):
    project = Project.sample(tmp_path / "sample", ("kgel",))

    def have_finished(count):
        assert not project.sql("SELECT error FROM runs WHERE status = 'failed'")
        return len(list(project.root.glob("reports/*.html"))) == count

    with up(project) as server:
        port = int(server.url.rpartition(":")[2])
        assert requests.get(f"{server.url}/api/v2/dags").status_code == 401
        assert "already running" in refusal("up", *project.options)
        wait_for(lambda: have_finished(1), pause=3)
        assert listeners(family_of(server.process)) == {("127.0.0.1", port)}
        assert project.sql("SELECT kind, status FROM runs") == [("dag", "succeeded")]
        assert project.sql("SELECT decision, model FROM promotions") == [("promoted", "kgel")]
        assert project.one("SELECT count(DISTINCT dag_id) FROM stage_runs") == 3
        assert project.one(
            "SELECT min(dag_run_id) FROM stage_runs WHERE stage = 'titles'"
        ).startswith("scheduled")

        server.trigger("kgel_graph")
        changes = ["mapping.pages=", "checks.mapping_coverage=warn"]
        server.trigger("kgel_graph", set=changes, publish=True)
        wait_for(lambda: have_finished(3), pause=3)
        _look_at_the_web_ui(server, tmp_path)

    _, unchanged, changed = project.column("SELECT run_id FROM runs ORDER BY started_at")
    built = f"FROM stage_runs WHERE run_id = '{unchanged}' AND NOT reused"
    assert all(project.column(f"SELECT is_for_promotion {built}"))  # Its knowledge base is newer.
    assert project.sql(f"FROM stage_runs WHERE run_id = '{changed}' AND NOT reused")
    assert project.one(f"""
        SELECT min(started_at) FILTER (run_id = '{changed}')
            < max(started_at) FILTER (run_id = '{unchanged}')
        FROM stage_runs
    """)
    assert not project.sql(
        "FROM lineage WHERE run_id <> upstream_run_id AND stage = 'evaluate_kgel'"
    )


def _look_at_the_web_ui(server, folder):
    with new_page() as page:
        page.goto(server.url)
        page.locator("input[name=username]").fill("admin")
        page.locator("input[name=password]").fill(server.password)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(f"{server.url}/")
        page.goto(f"{server.url}/dags/kgel_linking")
        page.get_by_text("train_kgel").first.wait_for()
        page.screenshot(path=folder / "dag.png", animations="disabled")
        page.get_by_role("button", name="Dag Docs").click()
        page.get_by_text("Nothing shows in the warehouse until").wait_for()
        page.screenshot(path=folder / "docs.png", animations="disabled")
        page.goto(f"{server.url}/dags/kgel_linking")
        page.get_by_role("button", name="Trigger").first.click()
        for title in ("Rebuild every stage", "Changes to the settings", "Take the inputs from"):
            page.get_by_text(title).wait_for()
        page.screenshot(path=folder / "form.png", animations="disabled")


def test_a_stop_interrupts_a_task_and_the_next_start_takes_it_up(tmp_path):
    project = Project.sample(tmp_path / "sample", ())
    may_answer = threading.Event()
    status = "SELECT status FROM stage_runs WHERE stage = 'mappings' ORDER BY attempt"
    with serving(Wiki(trouble=lambda _: may_answer.wait(300) and None)) as wiki:
        project.changes += ("mapping.pages=", f"mapping.api={wiki.api}")
        with up(project):
            wait_for(lambda: wiki.requests)
        assert project.column(status) == ["failed"]
        may_answer.set()
        events = tmp_path / "events.jsonl"
        transport = json.dumps({"type": "file", "log_file_path": str(events), "append": True})
        with up(project, env=os.environ | {"AIRFLOW__OPENLINEAGE__TRANSPORT": transport}) as server:
            wait_for(lambda: project.one("SELECT count(*) FROM triples"), pause=3)
            assert (
                project.one("SELECT path FROM artifacts WHERE stage = 'triples'")
                in events.read_text()
            )
            assert project.column(status) == ["failed", "succeeded"]

            wait_for(lambda: server.states("kgel_embeddings") == ["success"], pause=3)
            project.append("triples.tsv", "lonely\n" * 9)
            server.trigger("kgel_graph")
            cause = "SELECT error FROM runs WHERE finished_at IS NOT NULL AND status = 'failed'"
            assert "triples.tsv, line" in wait_for(lambda: project.column(cause), pause=3)[0]
