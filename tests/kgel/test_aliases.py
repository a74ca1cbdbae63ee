"""The aliases are made of a given table, the entities' names and the training corpora's labels."""

import json

import numpy as np
import pytest

from kgel.linker import Linker
from kgel.opening import open_workspace
from modelling.data.corpus import Corpus
from modelling.knowledge.arrow_store import ArrowStore
from modelling.knowledge.priors import look_up_priors
from tests.projects import Project
from warehouse import catalog

ENTITIES = 'id,name\nfr,Paris\ntx,Paris\nny,New York\nml,"Leukemia, Myeloid"\n'
POPULATIONS = "alias,entity,count\nParis,fr,900000\nParis,tx,100000\n"
LABELS = [("Paris", "tx"), ("Paris", "tx"), ("Gotham", "ny"), ("Paris", "tx"), ("New York", "ny")]


def built(folder, labels, aliases=None, entities=ENTITIES):
    """Return a project with a training document for each label, after its candidates are made."""
    folder.mkdir(exist_ok=True)
    documents = (
        {"id": number, "text": name, "mentions": [{"start": 0, "end": len(name), "entity": entity}]}
        for number, (name, entity) in enumerate(labels)
    )
    (folder / "train.jsonl").write_text("\n".join(map(json.dumps, documents)))
    (folder / "entities.csv").write_text(entities)
    settings = 'name = "p"\n[models.prior]\n[corpora.train]\nrole = "train"\npath = "train.jsonl"\n'
    settings += '[knowledge_base]\nentities = "entities.csv"\n'
    if aliases:
        (folder / "aliases.csv").write_text(aliases)
        settings += 'aliases = "aliases.csv"\n'
    (folder / "kgel.toml").write_text(settings)
    project = Project(folder / "kgel.toml")
    project.build(target="candidates_train")
    return project


def tables(project, *views):
    with catalog.connect(open_workspace(project.location())) as db:
        return {view: db.sql(f"FROM {view}").to_arrow_table() for view in views}


def priors_in(store):
    return look_up_priors(["Paris", "Gotham", "New York", "Leukemia"], store)


@pytest.mark.parametrize("aliases", [None, POPULATIONS], ids=["learnt", "given"])
def test_without_some_documents_the_names_are_as_if_they_had_no_labels(tmp_path, aliases):
    whole = built(tmp_path / "whole", LABELS, aliases)
    store = ArrowStore(tables(whole, "entities", "aliases"))
    corpus = Corpus(*tables(whole, "documents", "mentions", "candidates").values())
    less = store.without(corpus.of_documents(np.arange(len(LABELS)) >= 2))
    assert priors_in(store)["Gotham"] == {"ny": 1}
    assert priors_in(less)["Gotham"] == {}

    part = built(tmp_path / "part", LABELS[:2], aliases)
    expected = priors_in(ArrowStore(tables(part, "entities", "aliases")))
    for name, priors in priors_in(less).items():
        assert priors == pytest.approx(expected[name])


def test_a_table_counts_for_more_where_the_labels_bear_it_out(tmp_path):
    query = "SELECT sum(weight) FROM aliases WHERE alias = 'Paris'"
    against = built(tmp_path / "against", [("Paris", "tx")] * 10, POPULATIONS)
    assert against.one(query) == pytest.approx(11)
    agreeing = built(tmp_path / "for", [("Paris", "fr")] * 9 + [("Paris", "tx")], POPULATIONS)
    assert agreeing.one(query) > 100


def test_popularity_tells_namesakes_apart(tmp_path):
    entities = "id,name,popularity\nfr,Paris,300\ntx,Paris,100\nny,New York,\n"
    project = built(tmp_path, [("Gotham", "ny")], entities=entities)
    priors = project.sql("SELECT entity, prior FROM aliases WHERE alias = 'Paris' ORDER BY entity")
    assert priors == [("fr", 0.75), ("tx", 0.25)]


def test_words_that_stand_for_each_other_in_several_entities_names_are_synonyms(tmp_path):
    kinds = ["failure", "stone", "cyst"]
    rows = [f"{kind},renal {kind},kidney {kind}" for kind in kinds]
    rows += ["pain,renal pain,", "liver,liver pain,"]
    labels = [("renal cyst", "cyst")]
    project = built(tmp_path, labels, entities="\n".join(["id,name,aliases", *rows]))
    project.build()
    request = {"text": "kidney pain", "mentions": [{"start": 0, "end": 11}]}
    [reply] = Linker.load(project.root).link([request])
    assert reply["mentions"][0]["entity"] == "pain"


def meanings(folder, names_by_entity, *mentions):
    """Return what some mentions are linked to, in a vocabulary that has these names."""
    rows = (
        f"{entity},{names[0]},{'|'.join(names[1:])}" for entity, names in names_by_entity.items()
    )
    entities = "\n".join(["id,name,aliases", "other,other,", *rows])
    project = built(folder, [("other", "other")], entities=entities)
    project.build()
    requests = [{"text": name, "mentions": [{"start": 0, "end": len(name)}]} for name in mentions]
    return [reply["mentions"][0]["entity"] for reply in Linker.load(project.root).link(requests)]


def test_numerals_can_be_synonyms_but_not_words_that_mostly_tell_entities_apart(tmp_path):
    names = {kind: [f"{kind} 2", f"{kind} II"] for kind in ("gout", "acne", "palsy")}
    names |= {"one": ["ataxia I"], "two": ["ataxia II"]}
    names |= {kind: [f"early {kind}", f"late {kind}"] for kind in ("flu", "pox", "rash")}
    for kind in ("cough", "fever", "colic"):
        names |= {f"early-{kind}": [f"early {kind}"], f"late-{kind}": [f"late {kind}"]}
    names |= {"late-mumps": ["late mumps"], "mumps": ["mumps"]}
    assert meanings(tmp_path, names, "ataxia 2", "early mumps") == ["two", "mumps"]


def test_a_word_that_names_often_do_without_counts_for_little(tmp_path):
    names = {"right": ["anaemia disorder"], "wrong": ["anaemia major"]}
    for kind in ("gout", "acne", "palsy", "colic"):
        names |= {kind: [kind, f"{kind} disorder"], f"major-{kind}": [f"{kind} major"]}
    assert meanings(tmp_path, names, "anaemia") == ["right"]


@pytest.mark.parametrize(("synonym", "added"), [("Brain Abscess", ["Myeloid Leukemia"]), ("", [])])
def test_names_are_uninverted_only_in_a_vocabulary_that_shows_the_custom(tmp_path, synonym, added):
    entities = f'id,name,aliases\nml,"Leukemia, Myeloid",\nba,"Abscess, Brain",{synonym}\n'
    project = built(tmp_path, [("Abscess, Brain", "ba")], entities=entities)
    aliases = project.sql("SELECT alias FROM aliases WHERE entity = 'ml' ORDER BY alias")
    assert [alias for (alias,) in aliases] == ["Leukemia, Myeloid", *added]
