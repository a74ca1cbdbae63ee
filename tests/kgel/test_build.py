"""Building a project: what is reused, what is rebuilt, and what is published."""

import json
import shutil
import subprocess
import time
from dataclasses import replace

import pytest

from etl.errors import InputError
from kgel.config.loading import freeze, thaw
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs import make
from tests.projects import KGEL, kgel, refusal
from tests.wiki import Wiki, serving


def of_model(name):
    return {f"{kind}_{name}" for kind in ("train", "package", "evaluate")}


@pytest.mark.slow
def test_only_what_follows_from_a_change_is_rebuilt(project, tmp_path):
    project.changes += ("promotion.model=prior",)
    assert project.build() == {*plan_of(project.load()).stages, "gate_corpus", "gate_challenger"}
    assert project.build() == set()
    assert project.build("transe.dim=16") == {"transe"} | of_model("kgel")
    assert project.build("models.ment-norm.dropout=0.1") == of_model("ment-norm")
    assert project.build("device=cpu", "mapping.contact=me", "schedule=@daily") == set()
    assert project.build(target="transe", force=True) == {"transe"}

    project.append("triples.tsv", "Mars\tnear\tJupiter\n")  # The filter's output stays the same.
    assert project.build() == {"import_facts", "triples"}

    moved = shutil.copytree(project.folder, tmp_path / "moved", symlinks=True)
    assert replace(project, file=moved / "kgel.toml").build() == set()


def test_a_test_set_shapes_nothing_that_is_trained(project):
    project.build()
    mention = {"start": 0, "end": 4, "entity": "Mars", "candidates": ["Mars_(god)", "Venus"]}
    project.append("test.jsonl", json.dumps({"text": "Mars", "mentions": [mention]}))
    assert not {
        stage for stage in project.build() if stage.startswith(("train", "transe", "package"))
    }
    assert project.one("SELECT count(*) FROM entities WHERE entity LIKE 'Mars%'") == 0
    assert project.column("SELECT DISTINCT correct FROM predictions WHERE gold = 'Mars'") == [False]


def test_a_dry_run_says_why_and_changes_nothing(project):
    assert "never built" in kgel("build", "--dry-run", *project.options).stdout
    assert not project.location().root.exists()
    project.build(target="transe")
    plan = kgel(
        "build", "train_kgel", "--dry-run", *project.options, "--set", "transe.dim=8"
    ).stdout
    reasons = dict(line.split(None, 1) for line in plan.splitlines())
    assert reasons["triples"] == "reuse"
    assert reasons["transe"] == "build (changed: setting config.dim)"
    assert "transe" in reasons["train_kgel"]
    assert project.one("SELECT count(*) FROM runs") == 1


def test_labels_candidates_and_vectors_pass_through_one_resolver(project):
    association = "National_Basketball_Association"
    mention = {"start": 0, "end": 3, "entity": "NBA", "candidates": ["NBA", association, "Java"]}
    project.append("test.jsonl", json.dumps({"text": "NBA", "mentions": [mention]}))
    (project.folder / "words.txt").write_text("goal 1 0\n")
    (project.folder / "entities.txt").write_text("NBA 0 1\nen.wikipedia.org/wiki/Java 1 1\n")
    files = [
        f"word_vectors.path={project.folder / 'words.txt'}",
        f"entity_vectors.path={project.folder / 'entities.txt'}",
    ]
    project.build(*files, target="ment-norm")
    assert project.sql("SELECT qid, status FROM mappings WHERE title = 'NBA'") == [
        ("Q155223", "redirected")
    ]
    assert project.column("SELECT entity FROM aliases WHERE alias = 'NBA'") == [association]
    assert project.column("SELECT entity FROM entity_vectors") == ["Java", association]
    last = "WHERE dataset = 'test' AND mention_id = 34"
    assert project.one(f"SELECT gold FROM mentions {last}") == association
    assert project.sql(f"SELECT entity, round(11 * prior) FROM candidates {last}") == [
        (association, 9),
        ("Java", 2),
    ]


def test_corpora_alone_are_a_project(project):
    text = project.file.read_text().partition("[knowledge_base]")[0]
    project.file.write_text(text + "[models.prior]\n[models.ment-norm]\n")
    project.build()
    assert project.one("SELECT min(value) FROM metrics WHERE metric = 'candidate_recall'") == 1
    assert project.one("SELECT count(qid) FROM entities") == 0


def test_rejects_are_shown_and_too_many_publish_nothing(project):
    project.append("triples.tsv", "".join(f"a\tb\t{n}\n" for n in range(100)) + "lonely\n")
    project.build(target="triples")
    assert project.sql("SELECT stage, parse_filename(file), line FROM rejects") == [
        ("import_facts", "triples.tsv", 153)
    ]

    shown = project.sql("FROM triples")
    project.append("triples.tsv", "Venus\tnear\tLondon\nlonely\n")
    with pytest.raises(InputError, match=r"triples\.tsv, line 153"):
        project.build(target="triples")
    assert project.sql("FROM triples") == shown
    assert project.column("SELECT status FROM runs ORDER BY started_at") == ["succeeded", "failed"]
    assert project.sql("SELECT stage, rows_rejected FROM stage_runs WHERE error IS NOT NULL") == [
        ("import_facts", 2)
    ]
    assert project.one("SELECT count(*) FROM rejects") == 3


def test_a_removed_model_leaves_the_views_but_not_their_history(project):
    project.build("models.extra.kind=prior", target="extra")
    project.build()
    assert "extra" not in project.column("SELECT model FROM metrics")
    assert "extra" in project.column("SELECT model FROM metrics_history")


@pytest.mark.slow
def test_a_killed_stage_shows_as_failed_and_two_runs_build_an_artifact_once(project):
    wiki = Wiki(items={"Java": "Q3757"}, trouble=lambda _: time.sleep(60))
    project.changes += ("mapping.pages=", "mapping.requests_per_minute=1e6")
    status = """
        SELECT r.status, s.status FROM runs r JOIN stage_runs s USING (run_id)
        WHERE stage = 'mappings'
    """
    with serving(wiki):
        project.changes += (f"mapping.api={wiki.api}",)
        command = [*KGEL, "build", "mappings", *project.build_options]
        with subprocess.Popen(command) as process:
            while not wiki.requests:
                assert process.poll() is None
                time.sleep(0.05)
            assert project.sql(status) == [("running", "running")]
            process.kill()
        assert project.sql(status) == [("failed", "failed")]

        wiki.requests = []
        wiki.trouble = lambda _: time.sleep(1)
        processes = [subprocess.Popen(command), subprocess.Popen(command)]
        assert [process.wait() for process in processes] == [0, 0]
        assert len(wiki.requests) == 1
        done = "SELECT reused FROM stage_runs WHERE stage = 'mappings' AND status = 'succeeded'"
        assert sorted(project.column(done)) == [False, True]

        wiki.trouble = lambda _: None
        project.append("entities.jsonl", '{"title": "Mars"}\n')
        project.build(target="mappings")
        assert wiki.requests[-1].query["titles"] == "Mars"

        wiki.items["Java"] = "Q1"
        assert project.build(target="mappings") == set()
        assert project.build("mapping.refresh_days=1e-9", target="mappings") == {"mappings"}
        assert project.one("SELECT qid FROM mappings WHERE title = 'Java'") == "Q1"


@pytest.mark.slow
def test_every_variant_of_the_paper_trains_and_sweeps_share_their_stages(project):
    project.append(
        "kgel.toml",
        """
        [models.swept]
        kind = "ment-norm"
        related = "fixed"
        sweep = { alpha = [0.5, 0.9] }
        [models.small]
        kind = "kgel"
        shuffle_graph = true
        sweep = { "transe.dim" = [8, 32] }
        [models.typed]
        kind = "rel-norm"
        type_words = { source = "classes" }
        entity_vectors = { epochs = 0 }
        """,
    )
    built = project.build()
    assert {stage for stage in built if stage.startswith("transe")} == {
        "transe",
        "transe_small_dim-8",
    }
    assert {"entity_vectors_typed", "type_words_typed"} <= built
    alphas = "SELECT model, settings ->> 'alpha' FROM models WHERE model LIKE 'sw%' ORDER BY 1"
    assert project.sql(alphas) == [("swept_alpha-0.5", "0.5"), ("swept_alpha-0.9", "0.9")]
    assert (
        project.one("SELECT swept FROM models WHERE model = 'small_dim-8'") == '{"transe.dim": 8}'
    )
    assert project.one("SELECT count(DISTINCT model) FROM metrics") == 8


def test_a_run_resumed_from_its_frozen_settings_has_the_same_keys(project):
    project.build()
    again = make.build(thaw(freeze(project.load())))
    assert all(record.reused for record in again.journal.attempts(again.id))


def test_a_graph_that_shares_no_node_with_the_entities_is_refused_by_its_cause(project):
    (project.folder / "triples.tsv").write_text("Q1\tP1\tQ2\nQ2\tP1\tQ3\n")
    assert "nodes must be the entities or their QIDs" in refusal("build", *project.options)
