"""A workspace of format 1, with models of format 2, opens and answers as it did.

Release 0.3.0 built it from the sample, with the kgel.toml and the test corpus that the archive has.
"""

import json
import tarfile

import pytest

from kgel import Linker
from kgel.model_lookup import find_package
from kgel.stages.artifact_io import corpus_in
from modelling import model_files
from tests.projects import ROOT, Project, kgel
from warehouse.store.artifacts import Artifact

MODELS = ("prior", "kgel", "best", "lean", "rsvn")
"""`lean` is a `best` with one round fewer, and without the groups `name` and `description`."""
TOLERANCE = 1e-4
CRICKET = "Scotland lost by six wickets to England after their batsmen made 140 runs."


def extract(folder):
    with tarfile.open(ROOT / "tests/released/0.3.0-models.tar.xz") as archive:
        archive.extractall(folder, filter="data")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    extract(folder)
    return Project(folder / "kgel.toml")


def test_it_has_the_released_formats(tmp_path):
    extract(tmp_path)
    assert json.loads((tmp_path / "workspace/workspace.json").read_text())["format"] == 1
    cards = tmp_path.glob("workspace/artifacts/*/model.json")
    assert {json.loads(card.read_text())["format"] for card in cards} == {2}


@pytest.mark.parametrize("model", MODELS)
def test_a_model_links_as_was_recorded(released, model):
    lines = (released.folder / "test.jsonl").read_text().splitlines()
    replies = Linker.load(released.root, model).link(map(json.loads, lines))
    mentions = [mention for reply in replies for mention in reply["mentions"]]
    rows = f"FROM predictions WHERE model = '{model}' AND dataset = 'test' ORDER BY mention_id"
    assert [mention["entity"] for mention in mentions] == released.column(f"SELECT entity {rows}")
    assert [mention["confidence"] for mention in mentions] == pytest.approx(
        released.column(f"SELECT confidence {rows}"), abs=TOLERANCE
    )


@pytest.mark.parametrize("model", MODELS)
def test_a_model_scores_each_candidate_as_was_recorded(released, model):
    """A score shows a change that a confidence near 1 would hide."""
    artifact = released.one("SELECT artifact FROM stage_runs WHERE stage = 'candidates_test'")
    corpus = corpus_in(Artifact(released.root / "artifacts" / artifact))
    linker = model_files.load(find_package(released.root, model), "cpu").linker
    table = linker.predict(corpus).scores()
    scores = {(row["mention_id"], row["entity"]): row["score"] for row in table.to_pylist()}

    rows = released.sql(
        "SELECT mention_id, entity, score FROM candidate_scores "
        f"WHERE model = '{model}' AND dataset = 'test'"
    )
    recorded = {(mention, entity): score for mention, entity, score in rows}
    assert scores == pytest.approx(recorded, abs=TOLERANCE)


def test_the_default_model_links_plain_text(released):
    [reply] = Linker.load(released.root).link(CRICKET, explain=True)
    scotland, england = reply["mentions"]
    assert scotland["entity"] == "Scotland_national_cricket_team"
    assert england["entity"] == "England_cricket_team"
    assert list(scotland["explanation"]["lead"])[:3] == ["prior", "name", "kind"]


def test_its_views_answer(released):
    accuracies = released.sql(
        "SELECT model, round(value, 3) FROM metrics WHERE metric = 'accuracy' AND dataset = 'test'"
    )
    assert dict(accuracies) == {"prior": 0.711, "kgel": 1, "best": 1, "lean": 1, "rsvn": 0.579}
    assert released.one("SELECT count(*) FROM disagreements JOIN entities ON entity = gold") > 0
    assert released.one("SELECT model FROM promotions WHERE is_current") == "best"
    for view in released.column("SELECT view_name FROM duckdb_views() WHERE NOT internal"):
        released.sql(f"SELECT * FROM {view} LIMIT 1")


def test_a_promotion_and_a_new_build_go_on_from_it(tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior", "best"))
    settings = project.file.read_text()
    extract(project.folder)
    project.file.write_text(settings)

    kgel("promote", "lean", "--workspace", project.root)
    assert Linker.load(project.root).link(CRICKET) == Linker.load(project.root, "lean").link(
        CRICKET
    )
    kgel("promote", "--release", "--workspace", project.root)
    assert "train_best" in project.build()
    assert project.one("SELECT default_score FROM promotions WHERE is_current") == 1
    assert project.notes("gate_default_plain_text")["end_to_end_f1"] > 0.9
    assert project.one("SELECT count(*) FROM runs WHERE kind = 'build'") == 2
