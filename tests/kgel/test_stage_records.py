"""A stage's record says what the stage is, also in a workspace of format 1."""

import json
import shutil
import tarfile

import pytest

from kgel import Linker, stages
from kgel.airflow.dag_specs import dag_specs
from kgel.config.loading import freeze, load_project
from kgel.config.location import Location
from kgel.model_lookup import package_stages
from kgel.opening import open_workspace
from kgel.pipeline.plan import plan_of
from kgel.pipeline.stage import Stage
from kgel.upgrades import format_2
from tests.projects import ROOT, Project
from warehouse import catalog
from warehouse.runs import format_1
from warehouse.store.files import read_json, write_json
from warehouse.store.workspace import Workspace

DESCRIPTIONS = """
    SELECT DISTINCT stage, stage_kind, dataset, model, seed, is_for_promotion FROM stage_runs
    WHERE stage IN ('candidates_test', 'package_old', 'evaluate_prior', 'evaluate_default')
    ORDER BY stage
"""
NOT_IN_FORMAT_1 = ("other_pages", "corpus_wiki-varied", "link_vectors", "context_encoder")
RELEASED_DESCRIPTIONS = [
    ("candidates_test", "candidates", "test", None, None, False),
    ("evaluate_default", "evaluate", None, None, None, True),
    ("evaluate_prior", "evaluate", None, "prior", 1, False),
    ("package_old", "package", None, "old", 1, False),
]


@pytest.fixture
def released(tmp_path):
    """A project whose workspace has format 1."""
    project = Project.sample(tmp_path / "sample", ("prior",))
    with tarfile.open(ROOT / "tests/released/0.3.0.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    return project


def stored_stages(project):
    """Every attempt and every published stage, as the files have them."""
    records = [read_json(file) for file in project.root.glob("runs/*/stages/*.json")]
    for file in project.root.glob("runs/*/endings/*.json"):
        records += read_json(file)["published"].values()
    return records


def test_the_views_say_what_each_stage_is_and_each_seed_is_a_model(tmp_path):
    project = Project.sample(tmp_path / "sample", ("ment-norm",))
    project.changes += ("models.ment-norm.seeds=[7,3]",)
    project.build(target="package_ment-norm_seed3")
    project.build()

    planned = [(s.name, s.kind, s.dataset, s.model, s.seed) for s in plan_of(project.load())]
    columns = "SELECT DISTINCT stage, stage_kind, dataset, model, seed"
    assert set(project.sql(f"{columns} FROM publications")) == set(planned)
    assert set(project.sql(f"{columns} FROM stage_runs WHERE NOT is_for_promotion")) == set(planned)
    timed = "SELECT seed FROM models WHERE epoch_seconds > 0 ORDER BY seed"
    assert project.column(timed) == [3, 7]

    packages = package_stages(open_workspace(project.location()))
    assert {model: stage for model, (stage, _) in packages.items()} == {
        "ment-norm": "package_ment-norm",
        "ment-norm_seed3": "package_ment-norm_seed3",
    }
    assert project.column("SELECT model FROM promotions") == ["ment-norm"]


def test_the_upgrade_stores_what_each_stage_is_even_if_it_is_cut_short(released, monkeypatch):
    written = []

    def write_a_few(file, record):
        if len(written) == 5:
            raise KeyboardInterrupt
        written.append(file)
        write_json(file, record)

    assert not any("kind" in stage for stage in stored_stages(released))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(format_2, "write_json", write_a_few)
        open_workspace(released.location())
    assert Workspace(released.root).format == 1

    assert released.sql(DESCRIPTIONS) == RELEASED_DESCRIPTIONS
    assert Workspace(released.root).format == 2
    assert all("kind" in stage for stage in stored_stages(released))


def test_a_workspace_that_is_not_upgraded_links_and_answers_as_one_that_is(released, tmp_path):
    as_it_is = Workspace.open(shutil.copytree(released.root, tmp_path / "copy", symlinks=True))
    old_run, new_run = released.column("SELECT run_id FROM runs ORDER BY started_at")
    queries = [
        DESCRIPTIONS,
        "FROM mistakes WHERE mention IS NOT NULL ORDER BY ALL",
        f"FROM run_differences('{old_run}', '{new_run}')",
    ]
    with catalog.connect(as_it_is) as db:
        for query in queries:
            assert db.sql(query).fetchall() == released.sql(query) != []
    for model in (None, "prior"):
        [reply] = Linker.load(as_it_is.root, model).link("Mars")
        assert reply["mentions"][0]["entity"] == "Mars"
    assert as_it_is.format == 1


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/*.toml")), ids=lambda file: file.stem)
def test_a_name_of_format_1_is_read_as_the_plan_describes_it(file, tmp_path, monkeypatch):
    monkeypatch.setenv("KGEL_DATA", str(tmp_path))
    monkeypatch.setenv("KGEL_CONTACT", "ops@example.org")
    project = load_project(Location(file))
    plan = plan_of(project)
    (tmp_path / "run.json").write_text(json.dumps({"settings": freeze(project)}))
    for stage in plan:
        if stage.name in NOT_IN_FORMAT_1:
            continue
        stored = {"stage": stage.name}
        upgraded = format_1.upgraded_attempt(stored, tmp_path / "stages/attempt.json")
        assert upgraded == stored | plan.describe(stage)


def test_the_inboxs_dag_has_its_own_schedule_and_timeout_and_no_report(project):
    overrides = ("annotate.inbox=pages", "annotate.schedule=@daily", "timeouts.training=99")
    specs = {spec["name"]: spec for spec in dag_specs(project.location(*overrides))}
    assert {name: (spec["after"], spec["tasks"][-1]["id"]) for name, spec in specs.items()} == {
        "graph": (None, "publish"),
        "embeddings": ("graph", "publish"),
        "linking": ("embeddings", "report"),
        "annotate": (None, "publish"),
    }
    assert [specs[name]["schedule"] for name in ("graph", "annotate")] == ["0 3 * * 1", "@daily"]
    hours = {task["id"]: task["hours"] for spec in specs.values() for task in spec["tasks"]}
    tasks = ("check", "titles", "transe", "train_kgel", "annotate")
    assert [hours[task] for task in tasks] == [4, 24, 99, 99, 6]


def test_a_kind_of_stage_must_name_exactly_one_module(tmp_path, monkeypatch):
    for folder in ("sources", "wiki"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "twin.py").touch()
    monkeypatch.setattr(stages, "__file__", str(tmp_path / "__init__.py"))
    for kind, count in (("twin", 2), ("absent", 0)):
        with pytest.raises(LookupError, match=f"{count} files named {kind}.py"):
            _ = Stage(kind, kind, "graph", "A stage.").module
