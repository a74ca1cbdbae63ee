"""The inbox, and the private knowledge base of examples/company.toml."""

import gzip
import json
import os
import shutil

import duckdb
import pytest

from kgel import Linker
from kgel.errors import ProjectError
from kgel.opening import open_workspace
from kgel.pipeline.runs import make
from kgel.pipeline.runs.pruning import plan_pruning, prune
from kgel.pipeline.runs.retention import Policy
from kgel.stages.inbox import linking, reading
from kgel_common.errors import ModelError
from tests.analysts import analyst
from tests.inbox import Inbox, files_holding
from tests.projects import Project, kgel, refusal
from warehouse import catalog
from warehouse.catalog import archive
from warehouse.errors import WorkspaceError
from warehouse.store import segments


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    inbox = Inbox.of_sample(tmp_path_factory.mktemp("inbox") / "sample")
    inbox.project.build()
    return inbox


@pytest.fixture
def inbox(built, tmp_path):
    return built.copy_to(tmp_path / "sample")


def prune_all(project):
    workspace = open_workspace(project.location())
    prune(workspace, Policy(0, 0), plan_pruning(workspace, Policy(0, 0)))


def test_documents_are_linked_with_their_fields_and_an_edit_is_a_new_version(inbox):
    assert inbox.annotate() == []
    first = {"id": 1, "text": "London", "desk": "news"}
    inbox.drop("a.jsonl", first, {"id": 2, "text": "Venus"})
    inbox.drop("b.txt", "Edinburgh")
    inbox.annotate()
    assert inbox.links() == [("1", "London"), ("2", "Venus"), ("b.txt", "Edinburgh")]
    query = "SELECT extra ->> 'desk', model, file, line FROM links WHERE doc_id = '1'"
    assert inbox.project.sql(query) == [("news", "prior", "a.jsonl", 1)]

    inbox.drop("a.jsonl", first, {"id": 2, "text": "Java"})
    inbox.drop("b.txt", " and London", mode="a")
    assert inbox.annotate() == ["Edinburgh and London", "Java", "London"]
    assert inbox.project.notes("annotate")["documents_linked"] == 2
    inbox.drop("a.jsonl", first, {"id": 2, "text": "Venus"})
    assert inbox.annotate() == inbox.annotate() == ["Edinburgh and London", "London", "Venus"]
    assert inbox.project.one("SELECT count(*) FROM linked_documents_history") == 6
    assert inbox.project.sql("SELECT file, documents, arrival FROM inbox_files ORDER BY 1") == [
        ("a.jsonl", 2, 5),
        ("b.txt", 1, 4),
    ]


@pytest.mark.parametrize(
    ("name", "night"),
    [
        ("nightly.jsonl", lambda n: [{"id": f"{n}-{key}", "text": f"{n} {key}"} for key in "ab"]),
        ("nightly.jsonl", lambda n: [{"id": key, "text": f"{n} {key}"} for key in "ab"]),
        ("nightly.jsonl", lambda n: [{"id": "", "text": f"{n} {key}"} for key in "ab"]),
        ("nightly.jsonl", lambda n: [{"text": f"{n} {key}"} for key in "ab"]),
        ("nightly.txt", lambda n: [f"{n} a"]),
    ],
    ids=["own ids", "row numbers", "empty ids", "no ids", "plain text"],
)
def test_a_file_that_is_written_anew_each_night_loses_nothing(inbox, name, night):
    for number in range(3):
        inbox.drop(name, *night(number))
        inbox.annotate()
    prune_all(inbox.project)
    letters = "ab"[: len(night(0))]
    assert inbox.texts() == [f"{number} {key}" for number in range(3) for key in letters]


def test_documents_that_share_an_id_are_all_kept_unless_ids_are_global(inbox):
    inbox.drop("a.jsonl", {"id": 1, "text": "London"}, {"id": 1, "text": "Java"})
    inbox.annotate()
    inbox.drop("a.jsonl", {"id": 1, "text": "Chicago"}, mode="a")
    inbox.drop("b.jsonl", {"id": 1, "text": "Venus"}, {"id": 1, "text": "London"})
    assert inbox.annotate() == ["Chicago", "Java", "London", "Venus"]
    assert inbox.project.column("SELECT DISTINCT id FROM linked_documents") == ["1"]
    assert inbox.project.column("SELECT DISTINCT status FROM checks WHERE stage = 'annotate'") == [
        "warned"
    ]

    inbox.drop("c.jsonl", {"id": 7, "text": "Old"}, {"id": 8, "text": "Old too"})
    inbox.annotate("annotate.global_ids=true")
    inbox.drop("d.jsonl", {"id": 7, "text": "New"}, {"id": 8, "text": "New too"})
    texts = inbox.annotate("annotate.global_ids=true")
    assert texts == ["Chicago", "Java", "London", "New", "New too", "Venus"]
    inbox.drop("e.jsonl", {"id": 7, "text": "Old"})
    assert {"Old", "New"} & set(inbox.annotate("annotate.global_ids=true")) == {"Old"}


def test_a_moved_file_counts_once_and_an_unfinished_one_not_at_all(inbox):
    inbox.drop("a.jsonl", {"text": "London"}, {"text": "London"})
    inbox.drop("b.txt", "Venus")
    for name in ("x.txt.part", "x.TMP", ".x.txt", "up.tmp/x.txt"):
        inbox.drop(name, "Half")
    texts = inbox.annotate()
    assert texts == ["London", "London", "Venus"]

    inbox.move("a.jsonl", "done/renamed.jsonl")
    inbox.drop("done/b.txt", "Venus")  # Copied and deleted, so its time is new.
    inbox.path("b.txt").unlink()
    assert inbox.annotate() == texts
    inbox.drop("done/renamed.jsonl", {"text": "Java"}, mode="a")
    inbox.drop("a.jsonl", {"text": "Chicago"})
    assert inbox.annotate() == ["Chicago", "Java", *texts]


def test_a_file_that_was_moved_still_gives_new_versions(inbox):
    inbox.drop("a.jsonl", {"id": "x", "text": "London"})
    inbox.drop("b.txt", "Venus")
    inbox.annotate()
    for name in ("a.jsonl", "b.txt"):
        inbox.move(name, f"moved-{name}")
    inbox.annotate()
    inbox.drop("moved-a.jsonl", {"id": "x", "text": "Java"})
    inbox.drop("moved-b.txt", " rises", mode="a")
    assert inbox.annotate() == ["Java", "Venus rises"]


def test_a_forgotten_text_does_not_come_back_longer_or_in_another_file(inbox):
    inbox.drop("a.txt", "Xyzzy")
    inbox.drop("b.jsonl", {"text": "Xyzzy too"})
    inbox.annotate()
    kgel("forget", "a.txt", "b.jsonl:1", *inbox.project.options)
    inbox.drop("a.txt", " in London", mode="a")
    inbox.drop("c.jsonl", {"text": "Xyzzy too"}, {"text": "Venus"})
    assert inbox.annotate() == ["Venus"]
    assert inbox.project.column("SELECT file FROM rejects WHERE reason LIKE '%forgotten%'") == [
        "a.txt"
    ]


def test_equal_texts_in_other_files_are_other_documents(inbox):
    inbox.drop("monday.txt", "London")
    inbox.annotate()
    inbox.path("monday.txt").unlink()
    inbox.drop("tuesday.txt", "London")
    inbox.annotate()
    shutil.copy2(inbox.path("tuesday.txt"), inbox.path("wednesday.txt"))
    assert inbox.annotate() == ["London"] * 3


def test_a_bad_line_is_rejected_once_and_holds_up_no_other(inbox):
    good = [{"text": "London"}, {"text": "Venus™"}]
    inbox.drop("a.jsonl", good[0], {"text": 7}, "{oops\n", {"text": "\ud800"}, good[1])
    inbox.path("b.jsonl").write_bytes(b'{"text": "caf\xe9"}\n{"text": "Java"}\n')
    inbox.path("c.jsonl.gz").write_bytes(gzip.compress(b'{"text": "Lost"}\n')[:-20])
    inbox.path("photo.png").write_bytes(b"\x89PNG\r\n")
    inbox.drop("caf\udce9.txt", "Chicago")
    inbox.drop("d.json", '[{"text": "Edinburgh"},\n 5, {"text": "Mars"}]')
    inbox.drop("e.jsonl", [{"text": "In an array"}], {"text": "Scotland"})
    inbox.drop("f.pdf", "%PDF-1.4\nLondon")
    texts = ["Chicago", "Edinburgh", "Java", "London", "Mars", "Scotland", "Venus™"]
    assert inbox.annotate() == inbox.annotate() == texts
    prune_all(inbox.project)
    assert inbox.project.sql("SELECT file, line, reason[:14] FROM rejects ORDER BY ALL") == [
        ("a.jsonl", 2, "the document h"),
        ("a.jsonl", 3, "not JSON: Expe"),
        ("a.jsonl", 4, "a string holds"),
        ("b.jsonl", 1, "not UTF-8; sav"),
        ("c.jsonl.gz", 1, str(inbox.path("c"))[:14]),
        ("d.json", 2, "item 2: expect"),
        ("e.jsonl", 1, "expected a JSO"),
        ("f.pdf", 1, "it is a PDF, w"),
        ("photo.png", 1, "not UTF-8; sav"),
    ]
    assert inbox.project.one("SELECT count(error) FROM inbox_files") == 7


def test_json_as_people_save_it(inbox):
    inbox.drop("one.json", json.dumps({"id": 1, "text": "London"}, indent=2))
    inbox.drop("fenced.json", '```json\n[{"text": "Venus"}]\n```\n')
    inbox.path("wide.jsonl").write_text('{"text": "Café Java"}\r\n', encoding="utf-16")
    assert inbox.annotate() == ["Café Java", "London", "Venus"]
    assert inbox.project.sql("FROM rejects") == []


def test_documents_outlast_every_artifact_and_a_build_without_the_inbox(inbox):
    project = inbox.project
    inbox.drop("a.txt", "London")
    inbox.annotate()
    inbox.path("a.txt").unlink()
    project.build("annotate.inbox=", target="graph")
    prune_all(project)
    shutil.rmtree(project.root / "artifacts")
    assert inbox.links() == [("a.txt", "London")]

    inbox.drop("b.txt", "Venus")
    with pytest.raises(WorkspaceError, match="is damaged or gone"):
        inbox.annotate()
    inbox.path("b.txt").unlink()
    project.build()
    assert inbox.annotate() == ["London", "Venus"]


def test_documents_that_come_before_any_model_wait_for_one(tmp_path):
    inbox = Inbox.of_sample(tmp_path / "sample")
    inbox.drop("a.txt", "London")
    with pytest.raises(ProjectError, match="no default model"):
        inbox.annotate()
    inbox.path("a.txt").unlink()
    inbox.project.build()
    assert inbox.annotate() == ["London"]


@pytest.mark.parametrize(
    ("owner", "step"), [(reading, "_has_changed"), (linking.StoreLinker, "_answer")]
)
def test_a_run_that_is_overtaken_loses_and_repeats_nothing(inbox, monkeypatch, owner, step):
    original = getattr(owner, step)

    def after_another_run(*arguments):
        monkeypatch.setattr(owner, step, original)
        result = original(*arguments)
        inbox.drop("a.jsonl", {"id": 1, "text": "Java"}, {"text": "Venus"})
        inbox.drop("new.txt", "Edinburgh")
        inbox.annotate()
        inbox.path("new.txt").unlink()
        return result

    inbox.drop("a.jsonl", {"id": 1, "text": "London"}, {"text": "Venus"})
    monkeypatch.setattr(owner, step, after_another_run)
    assert inbox.annotate() == inbox.annotate() == ["Edinburgh", "Java", "Venus"]
    assert len(inbox.links()) == 3


def test_a_document_that_is_forgotten_while_it_is_linked_gets_no_links(inbox, monkeypatch):
    def forgetting(self, batch, answer=linking.StoreLinker._answer):
        kgel("forget", "a", *inbox.project.options)
        return answer(self, batch)

    inbox.drop("a.jsonl", {"id": "a", "text": "Edinburgh"}, {"id": "b", "text": "Venus"})
    monkeypatch.setattr(linking.StoreLinker, "_answer", forgetting)
    assert inbox.annotate() == ["Venus"]
    assert inbox.links() == [("b", "Venus")]
    assert files_holding(inbox.project.root / "documents", "Edinburgh") == []


def test_a_file_that_grows_while_it_is_read_is_the_next_runs(inbox, monkeypatch):
    def grow(request, versions, version_of=reading._version_of):
        monkeypatch.setattr(reading, "_version_of", version_of)
        inbox.drop("a.jsonl", {"text": "Venus"}, mode="a")
        return version_of(request, versions)

    inbox.drop("a.jsonl", {"text": "London"})
    monkeypatch.setattr(reading, "_version_of", grow)
    assert inbox.annotate() == []
    assert inbox.annotate() == ["London", "Venus"]


def test_a_document_that_the_model_cannot_link_fails_the_run_after_the_others(inbox, monkeypatch):
    def fragile(self, requests, answer=Linker.answer):
        assert all(request.document.text != "Poison" for request in requests), "a bug"
        return answer(self, requests)

    inbox.drop("a.jsonl", *({"text": text} for text in ("London", "Poison", "Venus")))
    with monkeypatch.context() as patch:
        patch.setattr(Linker, "answer", fragile)
        with pytest.raises(ModelError, match=r"1 of 3 documents .* a.jsonl:2: AssertionError"):
            inbox.annotate()
    assert inbox.texts() == ["London", "Venus"]
    assert inbox.annotate() == ["London", "Poison", "Venus"]


@pytest.mark.slow
def test_relinking_reads_the_stored_text_and_keeps_given_mentions(inbox):
    project = inbox.project
    given = {"id": "given", "text": "Quokka Lounge, London", "mentions": [{"start": 15, "end": 21}]}
    inbox.drop("a.jsonl", {"id": "found", "text": "We met in Quokka Lounge."}, given)
    kgel("airflow", *project.options, "dags", "test", "kgel_annotate")
    inbox.path("a.jsonl").unlink()
    project.append("entities.jsonl", '{"title": "Quokka_Lounge"}\n')
    project.build(target="graph")
    inbox.annotate()
    assert inbox.links() == [("given", "London")]

    for force, count in ((False, 2), (False, 0), (True, 2)):
        inbox.annotate("annotate.relink=true", force=force)
        assert project.notes("annotate")["documents_linked"] == count
        assert inbox.links() == [("found", "Quokka_Lounge"), ("given", "London")]
    assert project.one("SELECT count(*) FROM links_history") == 5


def test_a_trial_stores_nothing_and_shows_its_rejects(inbox):
    inbox.drop("a.jsonl", {"text": "Secret London"}, "{oops\n")
    with make.trial(inbox.project.load(), "annotate", False):
        pass
    assert inbox.project.notes("annotate")["documents_linked"] == 1
    assert inbox.project.column("SELECT line FROM rejects") == [2]
    assert files_holding(inbox.project.root, "Secret") == inbox.texts() == []
    assert inbox.annotate() == ["Secret London"]


def test_a_forgotten_document_leaves_no_trace_and_does_not_come_back(inbox):
    project = inbox.project
    other = {"id": "other", "text": "Venus"}
    for text in ("Xyzzy was in London", "Xyzzy left London"):
        inbox.drop("a.jsonl", {"id": "plugh", "text": text, "author": "Xyzzy"}, other)
        inbox.annotate(force=True)
    inbox.drop("b.jsonl", {"id": "other", "text": "Java"})
    inbox.annotate()
    assert "'nobody', so nothing" in refusal("forget", "plugh", "nobody", *project.options)
    assert files_holding(project.root, "Xyzzy")

    with analyst(project.root / "warehouse.duckdb") as ask:
        assert ask("SELECT count(*) FROM linked_documents")
        assert "Forgot 1 document," in kgel("forget", "plugh", *project.options).stdout
        assert files_holding(project.root, "Xyzzy") == files_holding(project.root, "plugh") == []
    assert project.sql("FROM links_history WHERE entity = 'London'") == []

    inbox.drop("a.jsonl", {"id": "late", "text": "Chicago"}, mode="a")
    assert inbox.annotate(force=True) == ["Chicago", "Java", "Venus"]
    assert "same id, and stay (1): other~" in kgel("forget", "other", *project.options).stdout


@pytest.mark.slow
def test_merged_segments_and_archived_runs_show_the_same_rows(inbox, monkeypatch, tmp_path):
    project = inbox.project
    monkeypatch.setattr(segments, "MAX_SEGMENTS", 4)
    monkeypatch.setattr(archive, "KEPT_RUNS", 1)
    monkeypatch.setattr(archive, "ARCHIVED_AT_ONCE", 2)
    monkeypatch.setattr(catalog, "KEEP_SECONDS", 0)
    monkeypatch.setattr(catalog, "MERGED_KEEP_SECONDS", 0)
    for hour in range(9):
        if hour % 3:
            inbox.drop(f"{hour}.txt", f"London {hour}")
        inbox.annotate()
    texts = [f"London {hour}" for hour in range(9) if hour % 3]
    assert inbox.texts() == texts
    assert len(list(project.root.glob("documents/0*"))) < 12
    assert len(list(project.root.glob("runs/2*"))) <= 5
    runs = "SELECT count(*) FROM runs JOIN stage_runs USING (run_id) WHERE stage = 'annotate'"
    assert project.one(runs) == 9
    first = project.one("SELECT run_id FROM links WHERE doc_id = '1.txt'")
    assert "entities.jsonl" in kgel("lineage", first, *project.options).stdout
    assert project.sql(f"FROM lineage WHERE run_id = '{first}' AND file LIKE '%entities.jsonl'")

    kgel("export", "warehouse", "--out", tmp_path / "copy.duckdb", *project.options)
    with duckdb.connect(tmp_path / "copy.duckdb") as db:
        assert db.sql(f"SELECT count(*), ({runs}) FROM links").fetchall() == [(6, 9)]
    kgel("prune", "--keep", "0", "--days", "0", "--yes", *project.options)
    assert (inbox.texts(), project.one(runs)) == (texts, 6)


def test_a_lost_or_damaged_part_of_the_store_is_named(inbox, caplog):
    for name in "abc":
        inbox.drop(f"{name}.txt", f"London {name}")
        inbox.annotate()
        inbox.path(f"{name}.txt").unlink()
    # Each run has appended a segment of documents, and then one of links.
    files = sorted(inbox.project.root.glob("documents/0*/versions.parquet"))
    lost = files[-4]
    file = files[-2]
    lost.parent.rename(lost.parent.with_suffix(".bak"))
    assert inbox.annotate() == ["London a", "London c"]
    assert "has lost its folders 3 to 3" in caplog.text
    file.chmod(0o644)
    os.truncate(file, 100)
    assert f"{file} is damaged" in refusal("sql", "FROM links", *inbox.project.options)
    assert str(file) in refusal("build", "annotate", *inbox.project.options)
    assert inbox.project.sql("FROM entities")


@pytest.mark.slow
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
