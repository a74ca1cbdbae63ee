"""The example `diseases`: a vocabulary that is not Wikipedia, with and without labels."""

import pytest

from tests.projects import ROOT, Project
from tests.results import links, percent

pytestmark = pytest.mark.slow

EVERYDAY_TEXTS = {
    "Two schools closed after an outbreak of measles.": {"measles": "D008457"},
    "Epilepsy affects about fifty million people.": {"Epilepsy": "D004827"},
    "Hi Tom,\n\nMy mother was told she has coeliac disease.": {"coeliac disease": "D002446"},
    "does anyone know, is shingles contagious": {"shingles": "D006562"},
    "Malaria Vaccine Rolled Out In Flood-Hit Region": {"Malaria": "D008288"},
    "The board will meet in May, and all staff can attend as usual.": {},
}
"""Texts unlike the corpus's abstracts, with their links."""


@pytest.fixture
def diseases(data, tmp_path):
    return Project(ROOT / "examples/diseases.toml", tmp_path / "workspace")


def test_with_labels_it_has_the_manuals_scores_and_links_everyday_texts(diseases):
    diseases.build(target="best")
    assert percent(diseases, "best")["test"] >= 88.7
    assert percent(diseases, "best", "end_to_end_f1")["test"] >= 78.3
    assert {text: links(diseases, text) for text in EVERYDAY_TEXTS} == EVERYDAY_TEXTS


def test_with_no_labels_best_is_still_better_than_the_prior(diseases):
    diseases.build("corpora.train.role=unlabelled")
    for metric, least in (("accuracy", 81.0), ("end_to_end_f1", 62.6)):
        best = percent(diseases, "best", metric)["test"]
        assert best >= least
        assert best > percent(diseases, "prior", metric)["test"]
    assert {text: links(diseases, text) for text in EVERYDAY_TEXTS} == EVERYDAY_TEXTS


def test_the_encoder_adds_to_the_accuracy(diseases):
    diseases.build("candidates.kind=encoder", target="best")
    assert percent(diseases, "best")["test"] >= 90.4
