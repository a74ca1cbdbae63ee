"""The examples of docs/extending.md each take one new file and one line, in a copy of the code."""

import json
import re
import subprocess
import sys

import pytest

from tests.projects import ROOT, Project, copy_of_the_code, kgel

PAGE = (ROOT / "docs/extending.md").read_text()
EXAMPLE = re.compile(r"as\s`(\S+\.py)`.*?```python\n(.*?)```\s+Add `(.*?)` to `(\w+)`", re.DOTALL)
REGISTRY_FILES = {
    "GENERATORS": "modelling/candidates/registry.py",
    "LINKERS": "modelling/linkers/registry.py",
}


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    code = copy_of_the_code(tmp_path_factory.mktemp("code"))
    examples = EXAMPLE.findall(PAGE)
    assert [registry for *_, registry in examples] == list(REGISTRY_FILES)
    for file, source, line, registry in examples:
        (code / file).write_text(source)
        text = (code / REGISTRY_FILES[registry]).read_text()
        (code / REGISTRY_FILES[registry]).write_text(text.replace("\n}", f"\n{line}\n}}", 1))
    return code


def test_the_examples_pass_the_linter(code):
    files = [file for file, *_ in EXAMPLE.findall(PAGE)]
    command = [sys.executable, "-m", "ruff", "check", "--config", ROOT / "pyproject.toml", *files]
    done = subprocess.run(command, cwd=code, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def link(project, code, request):
    printed = kgel("link", *project.options, input=json.dumps(request), cwd=code).stdout
    return json.loads(printed)["mentions"]


@pytest.mark.slow
def test_the_plan_gives_a_new_linker_words_entity_vectors_and_transe(code, tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior",))
    project.append("kgel.toml", "[models.likeness]\ntranse.dim = 8\n")
    kgel("build", *project.build_options, cwd=code)

    upstream = kgel("lineage", "train_likeness", *project.options, cwd=code).stdout.split()
    assert {"word_vectors", "entity_vectors", "transe_likeness"} <= set(upstream)
    scores = dict(project.sql("SELECT model, sum(correct::INT) FROM predictions GROUP BY model"))
    assert scores["likeness"] > scores["prior"]
    assert project.one("SELECT model FROM promotions WHERE is_current") == "likeness"
    [mention] = link(project, code, {"text": "Edinburgh"})
    assert mention["entity"] == "Edinburgh"


@pytest.mark.slow
def test_a_new_generator_is_chosen_in_the_project_and_goes_with_the_model(code, tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior",))
    reverse = {"text": "nodnoL", "mentions": [{"start": 0, "end": 6}]}
    kgel("build", *project.build_options, cwd=code)
    assert link(project, code, reverse)[0]["entity"] is None

    project.append("kgel.toml", '[candidates]\nkind = "backwards"\n')
    kgel("build", *project.build_options, cwd=code)
    assert link(project, code, reverse)[0]["entity"] == "London"

    refused = kgel("link", "--workspace", project.root, input="London", status=2).stderr
    assert "lacks the kind 'backwards'" in refused
