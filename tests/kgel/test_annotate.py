"""The inbox, and the private knowledge base of examples/company.toml."""

import json

import pytest

from kgel import Linker
from kgel.errors import ProjectError
from tests.projects import Project, kgel


@pytest.fixture
def project(tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior", "ment-norm"))
    project.changes += (f"annotate.inbox={project.folder / 'inbox'}", "promotion.model=prior")
    (project.folder / "inbox").mkdir()
    return project


def drop(project, name, *documents):
    text = "".join(one if isinstance(one, str) else json.dumps(one) + "\n" for one in documents)
    (project.folder / "inbox" / name).write_text(text)


def annotate(project, *changes, force=False):
    project.build(*changes, target="annotate", force=force)
    return project.sql("SELECT doc_id, entity FROM links ORDER BY ALL")


def test_each_documents_current_version_is_shown_once(project):
    with pytest.raises(ProjectError, match="no default model"):
        annotate(project)
    project.build(target="prior")
    assert annotate(project) == []

    drop(
        project, "a.jsonl", {"id": 1, "text": "London", "desk": "news"}, {"id": 2, "text": "Venus"}
    )
    drop(project, "b.txt", "Edinburgh")
    drop(project, "bad.jsonl", {"text": "London"}, "{oops\n")
    assert annotate(project) == [("1", "London"), ("2", "Venus"), ("b.txt", "Edinburgh")]
    assert project.sql("SELECT extra ->> 'desk', model FROM links WHERE doc_id = '1'") == [
        ("news", "prior")
    ]
    assert "bad.jsonl, line 2: not JSON" in project.one(
        "SELECT error FROM inbox_files WHERE error > ''"
    )

    drop(project, "a.jsonl", {"id": 1, "text": "Edinburgh"})
    drop(project, "bad.jsonl", {"text": "London"})
    (project.folder / "inbox/b.txt").unlink()
    now = [("1", "Edinburgh"), ("b.txt", "Edinburgh"), ("bad.jsonl:1", "London")]
    assert annotate(project) == now
    assert project.notes("annotate") == {"files_read": 2, "bad_files": 0}
    assert project.one("SELECT count(DISTINCT run_id) FROM links") == 2

    drop(project, "0-later.jsonl", {"id": 1, "text": "Nothing to link"})
    drop(project, "bad.jsonl", "{oops again\n")
    assert annotate(project) == annotate(project, force=True) == annotate(project) == now[1:]
    assert project.notes("annotate") == {"files_read": 0, "bad_files": 1}
    assert project.one("SELECT count(*) FROM linked_documents") == 3


def test_a_file_that_is_no_text_or_has_no_usable_name_holds_up_no_other(project):
    project.build(target="prior")
    (project.folder / "inbox/photo.png").write_bytes(b"\x89PNG\r\n")
    drop(project, "caf\udce9.txt", "Venus")
    drop(project, "z.txt", "London")
    assert annotate(project) == [("z.txt", "London")]
    assert project.one("SELECT count(error) FROM inbox_files") == 2


def test_the_dag_links_and_relinks_after_a_promotion(project):
    project.build()
    drop(project, "a.txt", "London")
    kgel("airflow", *project.options, "dags", "test", "kgel_annotate")
    kgel("promote", "ment-norm", *project.options)
    annotate(project)
    assert project.column("SELECT model FROM links") == ["prior"]
    annotate(project, "annotate.relink=true")
    assert project.column("SELECT model FROM links") == ["ment-norm"]
    assert sorted(project.column("SELECT model FROM links_history")) == ["ment-norm", "prior"]


def test_a_private_knowledge_base_learns_from_unlabelled_text_and_keeps_its_ids(tmp_path):
    company = Project.company(tmp_path)
    assert "mappings" not in company.build()
    scores = dict(company.sql("SELECT model, value FROM metrics WHERE metric = 'accuracy'"))
    assert scores["best"] >= scores["prior"] + 0.1
    company.append(
        "company/dev.jsonl", '{"text": "Oak", "mentions": [{"start": 0, "end": 3, "entity": "9"}]}'
    )
    assert not any(stage.startswith(("train", "package")) for stage in company.build())

    company.append("company/entities.csv", "HQ 07,Harbour Office,room,The office by the harbour.\n")
    company.append("company/triples.csv", "T-01,owns,HQ 07\n")
    company.build(target="graph")
    text = "Payments team moved to the harbour office. The projector in Heron is broken."
    [reply] = Linker.load(company.root).link(text, explain=True)
    assert [(m["entity"], m["qid"]) for m in reply["mentions"]] == [
        ("T-01", None),
        ("HQ 07", None),
        ("0002", None),
    ]
    assert reply["mentions"][1]["explanation"]["edges"][0]["relation"] == "owns"
