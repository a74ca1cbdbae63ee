"""Nothing reaches the default model unscored, and what is published never goes back in time."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest

from kgel import Linker
from kgel.airflow import tasks
from kgel.airflow.calls import Call
from kgel.cli.commands.build import run_build
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs import promotion
from kgel.pipeline.runs.run import Run
from tests.projects import Project, kgel

ABLATED = 'models.best.without=["description","kind","title","coherence","graph"]'
QUOKKA = "0099,Quokka Lounge,room,A lounge with sofas.\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    company = Project.company(tmp_path_factory.mktemp("gate"))
    company.changes = ()
    company.build()
    return company


@pytest.fixture
def company(built, tmp_path):
    folder = shutil.copytree(built.folder, tmp_path / "copy", symlinks=True)
    return Project(folder / built.file.name, folder / "workspace")


def accuracy(project):
    """Return the default model's accuracy, on the test set that no decision looks at."""
    lines = (project.folder / "company/dev.jsonl").read_text().splitlines()
    documents = list(map(json.loads, lines))
    pairs = zip(documents, Linker.load(project.root).link(documents), strict=True)
    right = [
        label["entity"] == answer["entity"]
        for document, reply in pairs
        for label, answer in zip(document["mentions"], reply["mentions"], strict=True)
    ]
    return sum(right) / len(right)


def knows_quokka(project):
    [reply] = Linker.load(project.root).link("We met in Quokka Lounge.")
    return [mention["entity"] for mention in reply["mentions"]] == ["0099"]


def last_decision(project, columns="decision"):
    [row] = project.sql(f"SELECT {columns} FROM promotions WHERE is_current")
    return row


def spoil_counts(project):
    """Give each name's first meaning nearly all its uses."""
    file = project.folder / "company/aliases.csv"
    file.write_text(
        re.sub(r"(?m)^(\w+),(\w+),\d+\n(?=\1,.*\n\1,)", r"\1,\2,9999\n", file.read_text())
    )


def test_with_no_validation_corpus_some_documents_are_held_out(built):
    assert 30 < built.notes("corpus_notes")["documents_held_out"] < 70
    assert last_decision(built, "challenger_score")[0] > 0.8


@pytest.mark.parametrize("role", [pytest.param("test", marks=pytest.mark.slow), "validation"])
@pytest.mark.parametrize("target", ["graph", None])
def test_a_worse_knowledge_base_is_refused_until_it_is_accepted(company, role, target):
    company.changes = (f"corpora.dev.role={role}",)
    before = accuracy(company)
    spoil_counts(company)
    company.build(target=target)
    assert last_decision(company) == ("kept",)
    assert "the new knowledge base is refused" in last_decision(company, "reason")[0]
    assert accuracy(company) == before

    [first_run] = last_decision(company, "model_run_id")
    kgel("promote", "best", "--run", first_run, *company.options)
    assert "keeps the default's knowledge base" in last_decision(company, "reason")[0]
    company.build("promotion.tolerance=1", target="graph")
    assert last_decision(company) == ("refreshed",)
    assert accuracy(company) < before - 0.05


def test_an_entity_may_come_or_go_but_half_of_them_may_not(company):
    entities = company.folder / "company/entities.csv"
    aliases = company.folder / "company/aliases.csv"
    company.append("company/entities.csv", QUOKKA)
    company.build(target="graph")
    assert knows_quokka(company)
    assert "in end_to_end_recall from plain text" in last_decision(company, "reason")[0]
    for file in (entities, aliases):
        file.write_text(re.sub(r".*T-06.*\n", "", file.read_text()))
    company.build(target="graph")
    assert last_decision(company) == ("refreshed",)
    for file in (entities, aliases):
        file.write_text(re.sub(r".*00[12]\d,.*\n", "", file.read_text()))
    company.build("checks.candidate_recall=warn", target="graph")
    assert last_decision(company) == ("kept",)


def test_spoilt_aliases_show_even_if_the_validation_corpus_brings_its_own_lists(company):
    dev = company.folder / "company/dev.jsonl"
    documents = list(map(json.loads, dev.read_text().splitlines()))
    for document in documents:
        for mention in document["mentions"]:
            mention["candidates"] = [mention["entity"]]
    dev.write_text("".join(json.dumps(document) + "\n" for document in documents))
    spoil_counts(company)
    company.build("corpora.dev.role=validation", target="graph")
    assert last_decision(company) == ("kept",)
    assert "with candidates from the aliases" in last_decision(company, "reason")[0]


@pytest.mark.slow
def test_an_experiment_can_be_compared_and_changes_nothing_unless_it_is_published(company):
    views = ["metrics", "models", "promotions", "publications WHERE is_current"]
    before = [company.sql(f"FROM {view} ORDER BY ALL") for view in views]
    assert "is an experiment" in kgel("build", *company.options, "--set", ABLATED).stdout
    assert [company.sql(f"FROM {view} ORDER BY ALL") for view in views] == before

    first, experiment = company.column("SELECT run_id FROM runs ORDER BY is_experiment")
    changed = company.column(f"SELECT item FROM run_differences('{first}', '{experiment}')")
    assert {"models.best.without", "best dev accuracy"} <= set(changed)
    assert first in kgel("report", *company.options).stdout

    kgel("build", *company.options, "--set", ABLATED, "--publish")
    assert company.sql("FROM metrics ORDER BY ALL") != before[0]
    assert last_decision(company, "decision, model_run_id") == ("kept", first)
    kgel("promote", "--run", experiment, *company.options)
    assert last_decision(company, "decision, model_run_id") == ("held", experiment)


@pytest.mark.parametrize(
    ("target", "change", "is_experiment"),
    [
        ("graph", "checks.known_aliases=warn", False),
        ("graph", "transe.dim=8", False),
        ("transe", "transe.dim=32", False),
        ("transe", "device=cpu", False),
        ("annotate", "annotate.relink=true", False),
        ("transe", "transe.dim=8", True),
        ("graph", "knowledge_base.aliases=", True),
        ("graph", "corpora.dev.role=validation", True),
        ("other", "models.other.kind=prior", True),
    ],
)
@pytest.mark.slow
def test_only_a_change_to_a_stage_of_the_run_is_an_experiment(
    company, target, change, is_experiment
):
    run_build(company.location(change), target, force=False, publish=False)
    assert company.one("SELECT arg_max(is_experiment, started_at) FROM runs") == is_experiment


def test_a_dag_runs_param_makes_an_experiment_and_so_does_building_on_one(company):
    def start(dag, **params):
        return tasks.start(Call(company.location(), dag, **params)).value

    experiment = start("graph", overrides=["graph.keep=either"])
    for stage in plan_of(company.load()).of_dag("graph"):
        tasks.execute(Call(company.location(), "graph", experiment, stage.name))
    tasks.publish(Call(company.location(), "graph", experiment))
    follower = start("embeddings", from_run=experiment)
    start("graph", overrides=["graph.keep=either"], publish=True)
    assert set(company.column("SELECT run_id FROM runs WHERE is_experiment")) == {
        experiment,
        follower,
    }
    assert experiment not in company.column("SELECT run_id FROM publications WHERE is_current")


@pytest.mark.slow
def test_a_rollback_takes_the_old_weights_and_todays_knowledge_base(company):
    [first] = last_decision(company, "model_run_id")
    company.append("company/entities.csv", QUOKKA)
    company.build("promotion.tolerance=1")
    assert last_decision(company, "model_run_id") != (first,)
    kgel("promote", "best", "--run", first, "--workspace", company.root)
    assert last_decision(company, "model_run_id, is_held") == (first, True)
    assert knows_quokka(company)


@contextmanager
def overtaken_build(company):
    """A build of another model, which has done its stages and publishes after the block."""
    project = company.load("promotion.tolerance=1", "models.best.seeds=[2]")
    stages = plan_of(project).needed_for(None)
    slow = Run.prepare(project, "build", stages)
    with slow.in_this_process():
        for stage in stages:
            slow.execute(stage)
        yield slow
        promotion.publish(slow, stages)


@pytest.mark.parametrize("target", ["graph", None])
@pytest.mark.slow
def test_a_build_that_began_earlier_and_ends_later_undoes_nothing(company, target):
    with overtaken_build(company) as slow:
        company.append("company/entities.csv", QUOKKA)
        company.build("promotion.tolerance=1", target=target)

    assert company.sql("FROM entities WHERE entity = '0099'")
    assert knows_quokka(company)
    has_the_newest_weights = target == "graph"
    assert (last_decision(company, "model_run_id") == (slow.id,)) == has_the_newest_weights
    assert (slow.id in company.column("SELECT run_id FROM metrics")) == has_the_newest_weights


@pytest.mark.slow
def test_an_older_build_yields_even_if_the_newer_one_made_the_default_again(company):
    [first] = last_decision(company, "model_run_id")
    with overtaken_build(company):
        company.build()
    assert last_decision(company, "decision, model_run_id") == ("kept", first)


@pytest.mark.slow
def test_a_default_that_trained_on_every_document_is_not_scored_on_the_held_out_ones(company):
    held_out = company.notes("gate_corpus")["mentions"]
    company.build("corpora.dev.role=validation", "promotion.tolerance=1")
    company.build("models.best.seeds=[2]")
    assert company.notes("gate_corpus")["mentions"] > 5 * held_out
