"""A vocabulary's ids, old ids and parents, from its files to a link."""

import json

import pytest

from kgel import Linker
from kgel_common.errors import ModelError
from tests.projects import Project

IDS = ["red oak", "red_oak", "Elm", "elm", "a%20b", "http://a.example/wiki/T#1", "e\u0301", "\xe9"]
SETTINGS = """
name = "trees"
knowledge_base = { entities = "entities.jsonl", aliases = "aliases.tsv" }
corpora.test.path = "test.jsonl"
transe = { dim = 4, epochs = 1 }
[models.prior]
"""


def project_of(folder, records, labels, settings=SETTINGS):
    """Return a project in which each of `labels` is a mention's label and an alias's entity."""
    mentions = [[{"start": 0, "end": 4, "entity": label}] for label in labels]
    documents = [{"text": "tree", "mentions": mention} for mention in mentions]
    aliases = "".join(f"alias {number}\t{label}\n" for number, label in enumerate(labels))
    (folder / "entities.jsonl").write_text("\n".join(map(json.dumps, records)))
    (folder / "test.jsonl").write_text("\n".join(map(json.dumps, documents)))
    (folder / "aliases.tsv").write_text(f"alias\tentity\n{aliases}")
    (folder / "kgel.toml").write_text(settings)
    return Project(folder / "kgel.toml")


@pytest.mark.parametrize("mapping", ["", 'mapping.file = "mappings.tsv"'])
def test_ids_stay_as_they_are_and_old_ones_resolve(tmp_path, mapping):
    records = [{"id": entity, "name": "tree", "parents": ["old root"]} for entity in IDS]
    records.append({"id": "MESH:D1", "name": "root", "alt_ids": ["old root", "elm"]})
    records.append({"title": "Ash tree", "parents": ["no such id"]})
    labels = [*IDS, "old root", "D1", "Ash tree"]
    expected = [*IDS, "MESH:D1", "MESH:D1", "Ash_tree"]
    settings = f'graph.sources.near = "near.tsv"\n{mapping}{SETTINGS}'
    project = project_of(tmp_path, records, labels, settings)
    triples = "".join(f"{label}\tnear\tAsh tree\n" for label in [*labels, "Red oak", "mESH:D1"])
    (tmp_path / "near.tsv").write_text(f"head\trelation\ttail\n{triples}")
    (tmp_path / "mappings.tsv").write_text("title\tqid\nBirch\tQ1\n")
    project.build()

    assert set(project.column("SELECT entity FROM entities")) == set(expected)
    assert project.column("SELECT gold FROM mentions ORDER BY mention_id") == expected
    aliases = dict(project.sql("SELECT alias, entity FROM aliases"))
    assert [aliases[f"alias {number}"] for number in range(len(labels))] == expected
    assert "old root" not in aliases
    assert set(project.column("SELECT head FROM triples WHERE source = 'near'")) == set(expected)
    parents = project.sql("SELECT head, tail FROM triples WHERE source = 'parents'")
    assert set(parents) == {(entity, "MESH:D1") for entity in IDS}

    mentions = [{"start": 0, "end": 4, "candidates": [label]} for label in labels]
    linker = Linker.load(project.root)
    replies = linker.stream([{"text": "tree", "mentions": [mention]} for mention in mentions])
    assert [reply["mentions"][0]["entity"] for reply in replies] == expected


@pytest.mark.parametrize(("parents", "nodes"), [([], []), (["Q2"], [":Q1", ":Q2"])])
def test_transe_learns_from_parents_if_there_are_any(tmp_path, parents, nodes):
    records = [{"id": "Q1", "name": "ash", "parents": parents}, {"id": "Q2", "name": "tree"}]
    project = project_of(tmp_path, records, ["Q2"])
    project.build()
    assert project.column("SELECT node FROM node_vectors ORDER BY node") == nodes


def test_a_model_that_needs_triples_says_so_when_there_are_no_parents(tmp_path):
    settings = f'corpora.train = {{ role = "train", path = "test.jsonl" }}{SETTINGS}[models.kgel]'
    project = project_of(tmp_path, [{"id": "A", "name": "ash"}], ["A"], settings)
    with pytest.raises(ModelError, match=r"Give triples in \[graph.sources\], or `parents`"):
        project.build(target="transe")
