"""Which model is the default, after runs and after `kgel promote`."""

import pytest

from kgel import Linker
from kgel.pipeline.runs import make
from tests.projects import Project, kgel, refusal

GOOD = ("linker.epochs=40", "promotion.model=ment-norm")
BAD = ("promotion.model=prior",)
COMET = '{"title": "Halley_comet", "description": "A comet whose orbit passes each planet."}\n'


@pytest.fixture
def project(tmp_path):
    return Project.sample(tmp_path / "sample", ("prior", "ment-norm"))


def last_decision(project, columns="decision, model"):
    [row] = project.sql(f"SELECT {columns} FROM promotions WHERE is_current")
    return row


def linked(project, text):
    return [mention["entity"] for mention in Linker.load(project.root).link(text)[0]["mentions"]]


def test_a_model_is_promoted_only_if_it_is_no_worse_on_todays_validation(project):
    with make.trial(project.load(*BAD), "prior", False):
        pass
    assert project.one("SELECT count(*) FROM promotions") == 0
    project.build(*BAD)
    assert last_decision(project) == ("promoted", "prior")
    project.build(*GOOD)
    of_prior = "(model, dataset, metric) = ('prior', 'validation', 'accuracy')"
    assert last_decision(project, "decision, model, default_score") == (
        "promoted",
        "ment-norm",
        project.one(f"SELECT value FROM metrics WHERE {of_prior}"),
    )
    assert project.build(*GOOD) == set()

    project.build(*BAD)
    assert last_decision(project, "decision, model, challenger") == ("kept", "ment-norm", "prior")
    assert "worse by more than 0.005" in last_decision(project, "reason")[0]

    london = '{"text": "London", "mentions": [{"start": 0, "end": 6, "entity": "London"}]}'
    (project.folder / "validation.jsonl").write_text(london)
    project.build(*BAD)
    assert last_decision(project, "decision, model, default_score") == ("promoted", "prior", 1)


@pytest.mark.slow
def test_a_hold_lasts_until_it_is_released(project):
    project.build(*GOOD)
    assert "no model is held" in refusal("promote", "--release", *project.options)
    assert "there are prior, ment-norm" in refusal("promote", "nobody", *project.options)
    assert "until" in kgel("promote", "prior", *project.options).stdout
    project.build(*GOOD)
    assert last_decision(project, "decision, model, is_held") == ("kept", "prior", True)
    assert linked(project, "Scotland lost by six wickets, with no runs.") == ["Scotland"]
    kgel("promote", "--release", *project.options)
    project.build(*GOOD)
    assert last_decision(project, "decision, model, is_held") == ("promoted", "ment-norm", False)


@pytest.mark.slow
def test_a_new_entity_is_linked_with_the_promoted_weights_and_no_training(project):
    project.build(*GOOD)
    [first] = last_decision(project, "model_run_id")
    assert linked(project, "Halley comet") == []
    project.append("entities.jsonl", COMET)
    built = project.build(*GOOD, target="graph")
    assert "refresh_default" in built
    assert not any(stage.startswith(("train", "transe", "word")) for stage in built)
    assert last_decision(project, "decision, model_run_id") == ("refreshed", first)
    assert linked(project, "Halley comet") == ["Halley_comet"]
    lineage = "SELECT DISTINCT upstream_run_id FROM lineage WHERE stage = 'refresh_default'"
    assert project.one(f"{lineage} AND upstream_stage = 'train_ment-norm'") == first
    assert project.build(*GOOD, target="graph") == set()


@pytest.mark.slow
def test_a_damaged_default_is_refused_and_then_replaced(project):
    project.build(*GOOD)
    weights = (
        project.root / "artifacts" / last_decision(project, "artifact")[0] / "weights.safetensors"
    )
    weights.unlink()
    assert "is damaged or gone" in refusal("link", *project.options, input="London")
    project.build(*BAD, target="prior")
    assert last_decision(project) == ("promoted", "prior")


@pytest.mark.slow
def test_the_key_of_a_score_covers_the_linker_of_the_model_that_it_scores(project):
    project.build(*BAD)
    run = make.build(project.load(*GOOD))
    [default] = run.journal.attempts(run.id, "gate_default")
    [challenger] = run.journal.attempts(run.id, "gate_challenger")
    del default.key_parts["input package"], challenger.key_parts["input package"]
    assert default.key_parts != challenger.key_parts
