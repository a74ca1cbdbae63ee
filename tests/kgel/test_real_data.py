"""The example projects, against the answers that come with the data."""

import re

import pytest

from tests import mulrel_layout
from tests.projects import ROOT, Project, kgel, refusal
from tests.results import links, percent

MENTIONS = {"aida-a": 4791, "aida-b": 4485, "msnbc": 656, "aquaint": 727, "ace2004": 257}
PRIOR = {"aida-a": 81.4, "aida-b": 80.2, "msnbc": 89.3, "aquaint": 83.1, "ace2004": 84.4}
RECALL = {"aida-a": 100, "aida-b": 100, "msnbc": 98.6, "aquaint": 95.3, "ace2004": 90.7}
SEED_NOISE = 0.6
"""Points by which one seed may fall below a headline figure."""


def least_gain(project, model, baseline, dataset, metric="accuracy"):
    """Return the lower end of the 95% interval of one model's gain over another, in points."""
    return 100 * project.one(
        f"SELECT low FROM comparisons WHERE model = '{model}' AND baseline = '{baseline}' "
        f"AND dataset = '{dataset}' AND metric = '{metric}'"
    )


def headline(pattern):
    """Return the figure that stands in the README where `pattern` has its `#`."""
    text = " ".join((ROOT / "README.md").read_text().split())
    return float(re.search(re.escape(pattern).replace(r"\#", r"([\d.]+)"), text)[1])


@pytest.fixture
def aida(data, tmp_path):
    return Project(ROOT / "examples/aida.toml", tmp_path / "workspace")


@pytest.mark.slow
def test_aida_gives_the_known_counts_and_a_short_training_beats_the_prior(aida):
    aida.build("transe.epochs=10", "linker.epochs=3", "models.best.most_mentions=6000")
    assert aida.sql("SELECT count(*), count(qid) FROM mappings") == [(42_074, 4805)]
    assert aida.sql(
        "SELECT count(*), count(DISTINCT relation), count_if(head = tail) FROM triples "
        "WHERE source = 'wikidata'"
    ) == [(25_222, 201, 216)]
    assert aida.one("SELECT count(*) FROM node_vectors WHERE embedding = 'transe'") == 4156
    assert aida.notes("entity_vectors") == {"entities_without_a_vector": 624}
    assert dict(aida.sql("SELECT dataset, count(*) FROM mentions GROUP BY ALL")) == MENTIONS | {
        "aida-train": 18_540
    }
    assert aida.one("SELECT count(*) FROM rejects") == 0
    assert percent(aida, "prior") == PRIOR
    assert percent(aida, "kgel", "candidate_recall") == RECALL
    assert all(
        percent(aida, model)["aida-b"] >= PRIOR["aida-b"] + 3 for model in ("ment-norm", "kgel")
    )
    assert percent(aida, "best")["aida-a"] >= 91
    assert percent(aida, "best", "calibration_error")["aida-a"] <= 3


@pytest.mark.slow
def test_aida_through_the_dags_reaches_mulrel_nels_score(aida):
    for dag in ("kgel_graph", "kgel_embeddings", "kgel_linking"):
        kgel("airflow", *aida.options, "dags", "test", dag)
    assert percent(aida, "kgel").keys() == MENTIONS.keys()
    assert percent(aida, "ment-norm", "micro_f1")["aida-b"] >= 89.6 - 0.5
    assert least_gain(aida, "ment-norm", "prior", "aida-b") > 5
    assert aida.build() == set()


@pytest.mark.slow
def test_best_has_the_readmes_scores(data, tmp_path):
    project = Project(ROOT / "examples/aida-best.toml", tmp_path / "workspace")
    for model in ("prior", "best"):
        project.build("models.best.seeds=[1]", target=model)
    best = percent(project, "best")
    prior = percent(project, "prior")
    assert prior["aida-b"] == headline("the prior has #.")
    assert best["aida-b"] >= headline("accuracy of # on AIDA-B") - SEED_NOISE
    assert prior["out-of-domain"] == headline("the prior's #.")
    assert best["out-of-domain"] >= headline("it scores # against") - SEED_NOISE
    assert least_gain(project, "best", "prior", "aida-b") > 10
    from_plain_text = percent(project, "best", "end_to_end_f1")["aida-b"]
    assert from_plain_text >= headline("AIDA-B, links | #") - SEED_NOISE


@pytest.mark.slow
def test_places_have_the_readmes_scores_and_their_usual_meanings(data, tmp_path):
    project = Project(ROOT / "examples/places.toml", tmp_path / "workspace")
    project.build(target="best")
    accuracy = percent(project, "best")
    assert accuracy["test"] >= headline("it scores # on LGL") - SEED_NOISE
    assert accuracy["trnews"] >= headline("and # on TR-News") - SEED_NOISE
    recall = percent(project, "best", "end_to_end_recall")
    assert recall["test"] >= 75
    assert recall["trnews"] >= 79

    paris, dublin, berlin, paris_in_texas = "2988507", "2964574", "2950159", "4717560"
    assert links(project, "I flew from Paris to Dublin.") == {"Paris": paris, "Dublin": dublin}
    assert links(project, "Berlin is cold in January.") == {"Berlin": berlin}
    assert links(project, "She grew up in Paris, Texas.")["Paris"] == paris_in_texas
    assert links(project, "We had turkey for dinner and broke the best china.") == {}


@pytest.mark.slow
def test_a_wiki_has_the_readmes_score_and_links_no_word_of_grammar(data, tmp_path):
    project = Project(ROOT / "examples/wiki-pt.toml", tmp_path / "workspace")
    project.build(target="best")
    score = percent(project, "best", "document_f1")["wiki-test"]
    assert score >= headline("each page's entities | #") - SEED_NOISE
    assert project.one("SELECT avg((length(mention) = 1)::INTEGER) FROM plain_text_links") < 0.005

    found = links(project, "A seleção de Portugal chegou a Lisboa e viajou para o Brasil")
    assert found == {"Portugal": "Portugal", "Lisboa": "Lisboa", "Brasil": "Brasil"}
    in_lower_case = links(project, "alguém sabe se o flamengo joga hoje?")
    assert in_lower_case == {"flamengo": "Clube_de_Regatas_do_Flamengo"}


@pytest.mark.slow
def test_a_wikis_links_alone_give_the_readmes_score_on_other_text(data, tmp_path):
    project = Project(ROOT / "examples/wiki-en.toml", tmp_path / "workspace")
    project.build(target="best")
    assert percent(project, "best")["five-sets"] >= headline("a mean of # on five") - SEED_NOISE
    found = links(project, "Apple unveiled a new iPhone while Amazon cut jobs in Seattle.")
    assert (found["Apple"], found["Amazon"]) == ("Apple_Inc.", "Amazon.com")


@pytest.mark.slow
def test_the_papers_linkers_have_the_readmes_scores(data, tmp_path):
    project = Project(ROOT / "examples/aida-paper.toml", tmp_path / "workspace")
    figures = {
        "ment-norm": headline("Ment-Norm scores #"),
        "kgel": headline("KGEL scores #"),
        "kgel-all": headline("and # with page links"),
    }
    one_seed = [f"models.{model}.seeds=[1]" for model in figures]
    for model, figure in figures.items():
        project.build(*one_seed, target=model)
        assert percent(project, model)["aida-b"] >= figure - SEED_NOISE, model
    assert least_gain(project, "kgel-all", "ment-norm", "aida-b") > 2


@pytest.mark.slow
def test_a_project_from_mulrel_nels_download(data, tmp_path):
    assert "it has no basic_data" in refusal("init", tmp_path / "mine", "--mulrel", tmp_path)
    mulrel_layout.rebuild(data / "english", tmp_path / "download/data")
    kgel("init", tmp_path / "mine", "--mulrel", tmp_path / "download")
    project = Project(tmp_path / "mine/kgel.toml")
    project.build("linker.epochs=2")

    scores = percent(project, "prior")
    average = scores.pop("out-of-domain")
    assert scores == PRIOR | {"cweb": PRIOR["aquaint"], "wiki": PRIOR["ace2004"]}
    assert average == pytest.approx((89.3 + 2 * 83.1 + 2 * 84.4) / 5, abs=0.1)
    assert project.one("SELECT count(*) FROM entities WHERE 'PER' IN types") == 4429
    # With no file of entities, the two training labels that no list has are entities too.
    assert project.one("SELECT count(*) FROM entities") == 42_074 + 2
    assert project.notes("entity_vectors") == {"entities_without_a_vector": 624 + 2}
    assert "ment-norm" in project.column(
        "SELECT model FROM lineage WHERE file LIKE '%glove/dict.word'"
    )
    assert percent(project, "ment-norm")["aida-b"] >= PRIOR["aida-b"] + 3


@pytest.mark.parametrize(
    ("name", "mentions", "most_frequent"),
    [("finance", 1988, 83.1), ("typing", 611, 69.4), ("nel", 992, 31.4)],
)
@pytest.mark.slow
def test_the_prior_is_no_worse_than_the_most_frequent_answer_of_the_short_texts(
    data, tmp_path, name, mentions, most_frequent
):
    project = Project(ROOT / f"examples/{name}.toml", tmp_path / "workspace")
    project.build(target="prior")
    assert project.one("SELECT count(*) FROM mentions WHERE dataset = 'dev'") == mentions
    assert project.one("SELECT count(*) FROM rejects") == 0
    assert percent(project, "prior", "micro_f1")["dev"] >= most_frequent


@pytest.mark.slow
def test_rsvn_types_real_text_better_than_the_prior_after_a_short_training(data, tmp_path):
    project = Project(ROOT / "examples/typing.toml", tmp_path / "workspace")
    project.build('corpora.train.select="*0"', "models.rsvn.epochs=1")
    assert percent(project, "rsvn")["dev"] >= percent(project, "prior")["dev"] + 5
