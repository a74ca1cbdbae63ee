"""The real DAGs, under Airflow's own commands."""

import json
import re

import pytest

from kgel.pipeline.plan import plan_of
from tests.dags.running import airflow, in_airflow
from tests.projects import Project, kgel
from tests.wiki import Wiki, serving


def test_every_task_passes_a_trial_that_publishes_and_starts_nothing(tmp_path):
    project = Project.sample(tmp_path / "sample", ("kgel",))
    done = kgel("airflow", *project.options, "tasks", "test", "kgel_embeddings", "transe")
    assert "building the missing inputs first: corpus_train" in done.stdout + done.stderr

    plan = plan_of(project.load())
    tasks = [(f"kgel_{dag}", task) for dag in plan.dags for task in ("start", "check", "publish")]
    tasks += [("kgel_linking", "report")]
    tasks += [(f"kgel_{stage.dag}", stage.name) for stage in plan]
    force = [
        "tasks",
        "test",
        "kgel_graph",
        "triples",
        "-t",
        '{"force": true, "set": ["graph.keep=either"]}',
    ]
    output = airflow(project, *(["tasks", "test", *task] for task in tasks), force)

    assert output.count("new_state=success") == len(tasks) + 1
    assert project.sql("SELECT DISTINCT kind, status FROM runs") == [("trial", "succeeded")]
    assert set(project.column("SELECT stage FROM stage_runs WHERE stage = task_id")) == set(
        plan.stages
    )
    assert (
        project.one("SELECT count(*) FROM stage_runs WHERE stage = 'triples' AND NOT reused") == 2
    )
    for view in ("publications", "entities", "triples", "metrics_history"):
        assert project.one(f"SELECT count(*) FROM {view}") == 0
    assert in_airflow(project, "SELECT count(*) FROM asset_event") == [(0,)]
    assert project.build() == {"gate_corpus", "gate_challenger"}


@pytest.mark.slow
def test_dags_publish_name_their_run_and_refuse_what_is_missing_or_wrong(project):
    def dag_test(name, status=0, **conf):
        done = kgel(
            "airflow", *project.options, "dags", "test", name, "-c", json.dumps(conf), status=status
        )
        return done.stdout + done.stderr

    assert "run the DAGs before this one first" in dag_test("kgel_embeddings", status=1)
    assert "force" in dag_test("kgel_graph", status=1, force="please")
    assert project.sql("SELECT status, error LIKE 'nothing is published%' FROM runs") == [
        ("failed", True)
    ]

    dag_test("kgel_graph")
    first = project.one("SELECT DISTINCT run_id FROM triples")
    events = in_airflow(project, "SELECT extra FROM asset_event")
    assert [json.loads(extra) for (extra,) in events] == [{"run_id": first}]

    project.workspace = project.root.rename(project.folder / "moved")
    project.append("triples.tsv", "Venus\tnear\tLondon\n")
    project.build(target="graph")
    dag_test("kgel_embeddings", from_run=first, set=["transe.dim=8"], publish=True)
    assert project.sql("SELECT DISTINCT len(vector), relation = 'near' FROM relation_vectors") == [
        (8, False)
    ]


@pytest.mark.slow
def test_only_transient_faults_are_retried(project):
    def trial(wiki):
        params = json.dumps({"set": ["mapping.pages=", f"mapping.api={wiki.api}"]})
        return ["tasks", "test", "kgel_graph", "mappings", "-t", params]

    refusing = Wiki(trouble=lambda _: (403, {}, ""))
    failing = Wiki(trouble=lambda _: "error")
    with serving(refusing), serving(failing):
        output = airflow(project, trial(refusing), trial(failing))
    assert re.findall(r"new_state=(failed|up_for_retry)", output) == ["failed", "up_for_retry"]
    errors = project.column("SELECT error FROM stage_runs WHERE error > '' ORDER BY started_at")
    assert refusing.api in errors[0]
    assert failing.api in errors[1]


@pytest.mark.slow
def test_a_short_text_project_is_one_dag_from_its_files_to_a_promoted_model(tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior", "rsvn"))
    project.changes += ("models.rsvn.epochs=1",)
    assert plan_of(project.load()).dags == ["short_text"]
    airflow(project, ["dags", "test", "kgel_short_text"])
    assert project.column("SELECT model FROM promotions") == ["rsvn"]
    assert (project.root / "reports" / f"{project.one('SELECT run_id FROM runs')}.html").exists()
    assert project.one(
        "SELECT parameters > 0 AND epoch_seconds > 0 FROM models WHERE kind = 'rsvn'"
    )
