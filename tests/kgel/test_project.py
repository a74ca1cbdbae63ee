import subprocess
import sys

import pytest

from kgel.config.loading import freeze, load_project, thaw
from kgel.config.location import Location
from kgel.errors import ProjectError
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs.keys import source_paths
from tests.projects import ROOT


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("dim=3", "did you mean transe.dim or word_vectors.dim?"),
        ("models.kgel.seed=3", "did you mean seeds or transe.seed"),
        ("models.kgel.seeds=1,2", "expected a list in"),
        ("a" + ".a" * 30 + "=1", "has over 20 parts"),
        ("transe.dims=3", "transe.dims: no such setting here; did you mean dim?"),
        ("transe.dim=0", "transe: dim must be above 0"),
        ("transe.dim=many", "transe.dim: input should be a valid integer.*'many'"),
        ("transe.gamma=nan", "transe.gamma: input should be a finite number"),
        ("transe.recipe=mine", "recipe must be one of default, paper"),
        ('transe.sources=["web"]', r"transe.sources names \['web'\]"),
        ("linker.damping=2", "damping must be between 0 and 1"),
        ("models.mine.epochs=2", "models.mine needs a `kind`"),
        ("models.a/b.kind=prior", "a name may hold only"),
        ("corpora.train.role=test", 'needs a corpus with role = "train"'),
        ("mapping.api=http://localhost", "only one of api, site, pages and dumps"),
        ("corpora.test.path=$NOT_SET/x", r"corpora.test.path: \$NOT_SET is not set"),
        ("models.prior.transe.dim=3", "models.prior.transe: no such setting"),
        ("mentions.kind=regex", "mentions: kind must be one of aliases, ner"),
        ("models.rsvn.encoder=3", "models.rsvn.encoder: expected a model's name or a folder"),
        ("models.rsvn.encoder=$NOT_SET/x", r"models.rsvn.encoder: \$NOT_SET is not set"),
        ('models.kgel.sweep.kind=["mine"]', "models.kgel_kind-mine: kind must be one of"),
        ("candidates.limit=3", "candidates.limit: no such setting"),
        ("best.rounds=1", "did you mean models.best?"),
        ("schedule=often", "schedule"),
        ("transe", "--set takes section.key=value"),
    ],
)
def test_a_wrong_setting_is_named(project, change, message):
    with pytest.raises(ProjectError, match=message):
        project.load(change)


def test_recipes_and_shared_sections_yield_to_what_is_more_specific(project):
    loaded = project.load(
        "transe.recipe=paper",
        "transe.gamma=12",
        "transe.norm=L2",
        "models.kgel.transe.dim=7",
        "models.kgel.epochs=9",
    )
    transe = loaded.models["kgel"].transe
    assert (transe.loss, transe.gamma, transe.norm, transe.dim) == ("margin", 12, 2, 7)
    assert [loaded.models[name].linker.epochs for name in ("kgel", "ment-norm")] == [9, 2]
    assert thaw(freeze(loaded)) == loaded


@pytest.mark.parametrize("name", ["prior", "kgel"])
def test_each_kind_of_a_sweep_takes_its_own_shared_settings(project, name):
    models = project.load(
        f'models.{name}.sweep.kind=["prior", "kgel"]', "linker.rounds=7", "transe.dim=9"
    ).models
    assert models[f"{name}_kind-prior"].linker.kind == "prior"
    assert models[f"{name}_kind-kgel"].linker.rounds == 7
    assert models[f"{name}_kind-kgel"].transe.dim == 9


def test_paths_start_from_the_file_unless_they_were_typed_in_a_shell(
    project, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HERE", "data")
    project.file.write_text(
        "\ufeff" + project.file.read_text().replace('"test.jsonl"', '"$HERE/t"')
    )
    corpora = project.load("corpora.train.path=mine.jsonl").corpora
    assert [corpus.path for corpus in corpora.values()] == [
        tmp_path / "mine.jsonl",
        project.folder / "validation.jsonl",
        tmp_path / "data/t",
    ]


@pytest.mark.parametrize(
    "file", sorted((ROOT / "examples").glob("*.toml")), ids=lambda path: path.name
)
def test_examples_plan_without_reading_data_and_ask_for_it_by_name(file, monkeypatch):
    monkeypatch.setenv("KGEL_DATA", "/nowhere")
    assert plan_of(load_project(Location(file))).dags[0] in ("graph", "short_text")
    monkeypatch.delenv("KGEL_DATA")
    if file.stem != "company":  # Its data comes with it.
        with pytest.raises(ProjectError, match=r"\$KGEL_DATA is not set"):
            load_project(Location(file))


def test_planning_and_the_command_line_import_nothing_heavy():
    script = "import sys, kgel.cli, kgel.pipeline.plan, kgel.config.loading; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"airflow", "duckdb", "numba", "numpy", "pyarrow", "torch"} & set(loaded)


def test_an_encoders_folder_is_a_source_and_its_name_is_not(project):
    for encoder, sources in (
        ("org/model", []),
        (project.folder / "pages", [project.folder / "pages"]),
    ):
        frozen = freeze(project.load(f"word_vectors.encoder={encoder}"))
        assert list(source_paths(plan_of(thaw(frozen)).stages["word_vectors"].settings)) == sources


def test_related_entities_follow_transes_sources(project):
    loaded = project.load('transe.sources=["facts"]', "models.ment-norm.related=fixed")
    assert plan_of(loaded).stages["train_ment-norm"].settings["config"].related_sources == (
        "facts",
    )
