"""A project with `[candidates] kind = "encoder"`."""

import json
import shutil
import subprocess
import sys

import pytest

from kgel import Linker
from tests.modelling.tiny_encoder import tiny_model
from tests.projects import Project, kgel


@pytest.fixture
def project(tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior",))
    tiny_model(project.folder / "private-folder" / "tiny")
    project.append("kgel.toml", '\n[candidates]\nkind = "encoder"\nmodel = "private-folder/tiny"\n')
    return project


def request(name):
    return {"text": name, "mentions": [{"start": 0, "end": len(name)}]}


def entity_of(name, folder):
    return Linker.load(folder).link([request(name)])[0]["mentions"][0]["entity"]


@pytest.mark.slow
def test_the_model_holds_its_encoder_and_follows_the_knowledge_base(project, tmp_path):
    assert "name_encoder" in project.build()
    assert project.build() == set()
    assert entity_of("Halleys comets", project.root) != "Halley_comet"

    project.append("entities.jsonl", '{"title": "Halley_comet"}\n')
    built = project.build(target="graph")
    assert "refresh_default" in built
    assert "package_prior" not in built

    exported = tmp_path / "exported"
    kgel("export", "model", "--out", exported, *project.options)
    shutil.rmtree(project.folder)
    assert entity_of("Halleys comets", exported) == "Halley_comet"
    assert "private-folder" not in (exported / "model.json").read_text()


def test_without_the_transformer_linking_needs_no_torch(project):
    project.append("kgel.toml", "transformer = false\n")
    project.build()
    program = (
        f"import sys, kgel; linker = kgel.Linker.load({str(project.root)!r});"
        f"print(linker.link([{request('Scotlands')}])[0]['mentions'][0]['entity']);"
        "sys.exit('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout.strip() == b"Scotland"


def test_a_name_that_few_training_documents_have_is_not_tuned_on(project):
    def synonyms_after_labelling(documents):
        label = {"start": 0, "end": 4, "entity": "Scotland"}
        lines = (json.dumps({"text": f"Alba {n}", "mentions": [label]}) for n in documents)
        project.append("train.jsonl", "".join(f"{line}\n" for line in lines))
        project.build(target="name_encoder")
        return project.notes("name_encoder")["synonyms"]

    before = synonyms_after_labelling([])
    assert synonyms_after_labelling([1, 2, 3]) == before
    assert synonyms_after_labelling([4]) == before + 1
