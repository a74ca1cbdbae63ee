"""Which stages a change to the code rebuilds, and that no stage uses code outside its key."""

import ast
import json
import re
from functools import cache

import numpy as np
import pytest

from kg import training
from kg.graph import without_leaks
from kgel.pipeline.fingerprint import code_fingerprint, entry_points
from kgel.pipeline.fingerprint.definitions import Codebase
from kgel.pipeline.fingerprint.exemptions import DESCRIPTION, EXEMPT
from kgel.pipeline.fingerprint.reach import Reach
from kgel.pipeline.fingerprint.source import Source, read_source
from kgel.pipeline.plan import plan_of
from tests.dumps import DumpSite, dump_files, item, json_dump, small_wiki
from tests.modelling.tiny_encoder import tiny_model
from tests.projects import ROOT, Project, copy_of_the_code, kgel
from tests.tracing import Tracer, stage_modules
from tests.wiki import serving

MODELS = ("prior", "ment-norm", "kgel", "best", "rsvn")
SOURCE = read_source()
CODE = Codebase(SOURCE)


def wiki_project(folder, *changes):
    folder.mkdir(exist_ok=True)
    kgel("init", "--wiki", "testwiki", cwd=folder)
    return Project(folder / "testwiki/kgel.toml", changes=changes)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """The stages of the sample project, and those that only a wiki with Wikidata has."""
    folder = tmp_path_factory.mktemp("plans")
    wiki = wiki_project(folder, f"wikidata.dump={folder}")
    sample = Project.sample(folder / "sample", MODELS)
    return plan_of(wiki.load()).stages | plan_of(sample.load()).stages


@cache
def fingerprint(codebase, entries):
    return Reach(codebase, entries).fingerprint()


@pytest.fixture
def changed_by(stages):
    """Return the stages whose fingerprints change if some files get new text."""

    def changed_by(texts):
        files = {path: text.encode() for path, text in texts.items()}
        assert any(SOURCE.files.get(path) != content for path, content in files.items())
        edited = Codebase(Source({**SOURCE.files, **files}))
        return {
            name
            for name, stage in stages.items()
            if fingerprint(edited, entry_points(stage)) != fingerprint(CODE, entry_points(stage))
        }

    return changed_by


def texts_of(pattern):
    """Return the text of each file whose whole path matches."""
    paths = [path for path in SOURCE.files if re.fullmatch(pattern, path)]
    return {path: SOURCE.files[path].decode() for path in paths}


def substituted(path_pattern, old, new):
    return {path: re.sub(old, new, text) for path, text in texts_of(path_pattern).items()}


def rewritten(path_pattern, edit):
    """Return Python files as they are printed from their trees, after `edit` of each node."""
    texts = {}
    for path, text in texts_of(path_pattern).items():
        tree = ast.parse(text)
        for node in list(ast.walk(tree)):
            edit(node)
        texts[path] = ast.unparse(tree)
    return texts


def add_a_statement(node):
    if isinstance(node, ast.FunctionDef):
        node.body += ast.parse("print()").body


def test_comments_docstrings_layout_annotations_and_order_rebuild_nothing(changed_by):
    def edit(node):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant("Other words.")
        if isinstance(node, ast.FunctionDef):
            node.returns = ast.Name("object")
            node.body.insert(0, ast.Expr(ast.Constant("One more docstring.")))
        if isinstance(node, ast.arg) and not (node.annotation and node.arg.isupper()):
            node.annotation = None  # Those in capitals are Triton's constants.
        if isinstance(node, ast.Module | ast.ClassDef):
            node.body.sort(key=lambda line: line.name if is_plain_function(line) else "")

    def is_plain_function(statement):
        return isinstance(statement, ast.FunctionDef) and not statement.decorator_list

    python = {path: f"# A comment.\n{text}" for path, text in rewritten(r".*\.py", edit).items()}
    sql = substituted(r".*\.sql", r"\n", " -- A comment.\n\n  ")
    assert changed_by(python | sql) == set()


@pytest.mark.slow
def test_a_function_that_is_moved_and_renamed_rebuilds_nothing(changed_by):
    [text] = texts_of("kg/graph.py").values()
    [function] = [node for node in ast.parse(text).body if getattr(node, "name", "") == "hold_out"]
    code = ast.get_source_segment(text, function)
    moved = {
        "kg/graph.py": text.replace(code, "from kg.splits import hold_out"),
        "kg/splits.py": f"import numpy as np\nfrom kg.graph import *\n{code}",
    }
    assert changed_by(moved) == set()
    renamed = {path: text.replace("hold_out", "split_off") for path, text in moved.items()}
    assert changed_by(renamed) == set()


@pytest.mark.parametrize(
    ("folder", "models"), [("best", ["best"]), ("rsvn", ["rsvn"]), ("crf", ["kgel", "ment-norm"])]
)
@pytest.mark.slow
def test_a_change_to_a_linker_rebuilds_only_its_own_stages(changed_by, folder, models):
    edited = rewritten(rf"modelling/linkers/{folder}/.*\.py", add_a_statement)
    own = {f"{kind}_{model}" for kind in ("train", "package", "evaluate") for model in models}
    assert changed_by(edited) == own


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("kg/ranking.py", r"np\.mean\(1 / ranks\)", "np.median(1 / ranks)"),
        ("kg/graph.py", r"(?m)^(\w+_HELD_OUT = )", r"\g<1>1"),
        ("kg/training.py", r"(checkpoint_seconds: float = )", r"\1 1 + "),
        ("kg/config.py", r"min\(self\.negatives", "max(self.negatives"),
    ],
    ids=["function", "constant", "default", "property"],
)
@pytest.mark.slow
def test_a_change_to_transe_rebuilds_it_alone(changed_by, path, old, new):
    assert changed_by(substituted(path, old, new)) == {"transe"}


def test_a_change_to_how_tables_are_written_rebuilds_every_stage(changed_by, stages):
    assert changed_by(rewritten(r"warehouse/store/.*\.py", add_a_statement)) == set(stages)


def test_a_data_file_rebuilds_the_stages_that_read_it(changed_by):
    assert changed_by(substituted(r"etl/triples/.*\.sql", r"\Z", ";SELECT 1")) == {"triples"}
    changed = changed_by(substituted(r".*/stop_words\.txt", r"\Z", " word"))
    assert "word_vectors" in changed
    assert not changed & {"download", "pages", "transe"}


@pytest.mark.slow
def test_a_table_rebuilds_only_the_stages_that_use_it(changed_by, stages):
    schema = r"warehouse/schema/.*\.py"
    column = 'Column("extra", "VARCHAR", "More.")'
    assert changed_by(substituted(schema, r'(Column\("sha1")', rf"{column}, \1")) == {"download"}
    new_table = rf'EXTRA = table("extra", "More.", {column})\n\1'
    assert changed_by(substituted(schema, r"(?m)^(DUMPS =)", new_table)) == set()

    def reword(node):
        if isinstance(node, ast.Constant) and str(node.value).endswith("."):
            node.value = "Other words."

    assert changed_by(rewritten(schema, reword)) == set()
    for stage in stages.values():
        assert DESCRIPTION not in Reach(CODE, entry_points(stage)).attributes, stage.name


def test_bookkeeping_rebuilds_nothing(changed_by):
    paths = r"(kgel/(progress|pipeline/|cli/|airflow/)|warehouse/(runs/|catalog/|store/work)).*py"
    assert changed_by(rewritten(paths, add_a_statement)) == set()


def test_every_name_that_is_exempt_or_an_entry_point_exists(stages):
    names = set(EXEMPT)
    for entries in map(entry_points, stages.values()):
        names |= {entries.functions[0], *entries.components, *entries.handed}
    for name in names:
        module, _, member = name.partition(":")
        assert CODE.module(module), name
        assert not member or member in CODE.module(module).definitions, name


def test_the_installed_fingerprint_is_that_of_its_source(stages):
    for stage in stages.values():
        assert code_fingerprint(stage) == fingerprint(CODE, entry_points(stage))


def test_a_dry_run_of_edited_code_in_another_folder_names_what_changed(project, tmp_path):
    def to_build():
        plan = kgel("build", "triples", "--dry-run", *project.options, cwd=code).stdout
        return [line.split(None, 1) for line in plan.splitlines() if "reuse" not in line]

    def append(texts, ending):
        for path in texts:
            with (code / path).open("a") as file:
                file.write(ending)

    project.build(target="triples")
    code = copy_of_the_code(tmp_path / "code")
    append(texts_of(r".*\.py"), "# A comment.\n")
    append(texts_of(r".*\.sql"), "-- A comment.\n")
    assert to_build() == []
    append(texts_of(r"etl/triples/.*\.sql"), ";SELECT 1\n")
    assert to_build() == [["triples", "build (changed: code)"]]


def build_from_files(folder):
    """Build the sample project, then variants that take in the other kinds of stage."""
    project = Project.sample(folder, MODELS)
    project.changes += ("models.best.epochs=1", "models.rsvn.epochs=1")
    (folder / "texts.jsonl").write_text(json.dumps({"text": "Scotland and the NBA."}))
    project.append(
        "kgel.toml",
        """
        [corpora.texts]
        path = "texts.jsonl"
        role = "unlabelled"
        [models.typed]
        kind = "rel-norm"
        type_words = { source = "classes" }
        """,
    )
    project.build()
    project.append("entities.jsonl", '{"title": "Mars", "description": "A planet."}\n')
    project.build(target="best")

    (folder / "words.txt").write_text("goal 1 0\n")
    project.build(f"word_vectors.path={folder / 'words.txt'}", target="word_vectors")

    vectors = folder / "vectors"
    vectors.mkdir()
    for kind, name in (("entity", project.one("SELECT min(head) FROM triples")), ("relation", "r")):
        (vectors / f"{kind}2id.txt").write_text(f"1\n{name}\t0\n")
        np.ones(32, "<f4").tofile(vectors / f"{kind}2vec.bin")
    project.build(f"transe.pretrained={vectors}", target="transe")

    encoder = ("candidates.kind=encoder", f"candidates.model={tiny_model(folder / 'tiny')}")
    project.build(*encoder, "candidates.steps=1", target="candidates_validation")


def build_from_a_start(folder, source):
    """Build a knowledge base from the model that the project in `source` exports."""
    kgel("export", "model", "--out", folder / "start", "-p", source)
    (folder / "kgel.toml").write_text('name = "tuned"\nstart_from = "start"\n')
    Project(folder / "kgel.toml").build()


def build_from_a_wiki(folder):
    """Build a knowledge base from a dump, with Wikidata's API and then with its dump."""
    with serving(DumpSite({"20261101": dump_files(small_wiki(), "20261101")})) as site:
        project = wiki_project(folder, f"wiki.server={site.url}", "wikidata.language=en")
        town = item(2, [(31, 900, "normal"), (47, 500, "normal")])
        site.items = {"Q2": town, "Q4": item(500)}
        api = f"wikidata.api={site.url}/w/api.php"
        project.build(api, "models.best.kind=best", "models.best.epochs=1")
        dump = folder / "wikidata.json"
        dump.write_text(json_dump(town))
        project.build(f"wikidata.dump={dump}", target="graph")


@pytest.mark.slow
def test_whatever_a_stage_uses_is_in_its_fingerprint(tmp_path, monkeypatch):
    """If this fails, refer to the code by name, or list it in the stage's `components`."""
    tracer = Tracer(monkeypatch)
    build_from_files(tmp_path / "files")
    build_from_a_start(tmp_path / "tuned", source=tmp_path / "files")
    build_from_a_wiki(tmp_path / "wiki")
    uncovered = tracer.uncovered()
    assert not uncovered, "\n".join(uncovered)
    untraced = {module.rpartition(".")[2] for module in stage_modules() - tracer.modules}
    assert untraced == {"annotate"}  # It is never cached.


def test_code_and_files_that_no_name_leads_to_are_caught(project, monkeypatch):
    def with_validation(graph, *arguments, original=training.with_validation):
        (ROOT / "kgel/sample/triples.tsv").read_text()
        return original(without_leaks(graph), *arguments)

    monkeypatch.setattr(training, "with_validation", with_validation)
    tracer = Tracer(monkeypatch)
    project.build(target="transe")
    assert tracer.uncovered() == [
        "kgel.stages.embeddings.transe:build calls kg.graph:without_leaks",
        "kgel.stages.embeddings.transe:build reads kgel/sample/triples.tsv",
    ]
