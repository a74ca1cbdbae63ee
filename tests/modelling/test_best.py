from dataclasses import replace

import numpy as np
import pytest

from kgel_common.errors import ModelError
from modelling.evaluation import metrics
from modelling.linkers.best import formula
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.model import Best
from modelling.linkers.best.training.augmentation import Hardship, withheld
from modelling.training.data import TrainingData
from tests.modelling.toy import corpus, knowledge

BY_EDGE = corpus(*["[x|A|E .5 A .5] [y|C|C 1]", "[x|A|A .5 E .5] [y|D|D 1]"] * 20)
BY_TITLE = corpus(*[f"{w} [x|x_{w}|x_goal .5 x_wicket .5]" for w in ("goal", "wicket")] * 20)
QUICK = BestConfig(epochs=3, rounds=1)


def trained(lesson, seed=1, **settings):
    config = replace(QUICK, **settings)
    fit = Best(config, knowledge(), seed).fit(TrainingData([lesson], []))
    model = Best(config, knowledge(), seed)
    model.load(fit.weights, fit.metadata)
    return model


@pytest.fixture(scope="module")
def model():
    return trained(BY_EDGE)


def accuracy(model, on):
    return metrics.measure(on, model.predict(on))["accuracy"]


def test_edges_decide_and_nothing_else_could(model):
    assert accuracy(model, BY_EDGE) == 1
    assert accuracy(trained(BY_EDGE, without=("graph",)), BY_EDGE) == 0.75


def test_title_words_decide_also_between_entities_that_nobody_knows():
    unseen = corpus("castle [q|q_castle|q_river .5 q_castle .5]")
    assert accuracy(trained(BY_TITLE), unseen) == 1


def test_a_score_is_the_sum_of_its_evidence_and_probabilities_add_up(model):
    predictions = model.predict(BY_EDGE)
    np.testing.assert_allclose(sum(predictions.group_scores.values()), predictions.score, atol=1e-4)
    total = (
        np.bincount(predictions.lists.mention, predictions.probability)
        + predictions.nil_probability
    )
    np.testing.assert_allclose(total, 1)


def test_no_weight_is_negative_so_an_odd_candidate_is_never_favoured(model):
    situations = np.random.default_rng(0).normal(
        0, 5, (500, len(model.networks["round00"]["first"]))
    )
    assert formula.trust(model.networks["round00"], situations).min() >= 0


def test_having_a_description_is_no_evidence(model):
    bare = corpus("the goal [x|A|A .5 E .5]")
    described = replace(
        bare, candidates=bare.candidates.set_column(5, "description", [["goal", None]])
    )
    np.testing.assert_allclose(model.predict(described).score, model.predict(bare).score, atol=1e-6)


def test_a_document_is_linked_the_same_in_any_company(model):
    texts = [
        "goal [x|A|E .6 A .4] river [y|C|C 1]",
        "[y|D|D .5 B .5] castle [z|H|H .9 A .1]",
        "[x|A|]",
    ]
    alone = np.concatenate([model.predict(corpus(text)).probability for text in texts])
    np.testing.assert_allclose(model.predict(corpus(*texts)).probability, alone, atol=1e-5)


def test_odd_corpora(model):
    odd = corpus("", "[😀|A|]", "[the|Z|Z 0][ |A|A 0]", "[x|A|A .5 E .5] [y|C|C 1] " * 130)
    predictions = model.predict(odd)
    assert predictions.entity.to_pylist()[0] is None
    assert np.isfinite(predictions.confidence).all()
    assert predictions.entity.to_pylist()[3:] == ["A", "C"] * 130
    assert model.predict(corpus("[😀|A|]")).entity.to_pylist() == [None]
    assert len(model.predict(corpus("no mentions"))) == 0
    with pytest.raises(ModelError, match="no training mention"):
        trained(corpus("[x|A|A 1]"))


def test_a_seed_fixes_the_weights(model):
    np.testing.assert_equal(trained(BY_EDGE).networks, model.networks)
    assert not np.array_equal(
        trained(BY_EDGE, 2).networks["nil"]["first"], model.networks["nil"]["first"]
    )


def test_a_withheld_answer_is_nil_and_leaves_no_gap_in_the_priors():
    copy = withheld(BY_EDGE, Hardship(nil=0.5), np.random.default_rng(0))
    assert 0 < copy.is_nil.sum() < len(copy)
    assert (np.bincount(copy.lists.mention, copy.is_gold, len(copy)) == ~copy.is_nil).all()
    assert set(np.bincount(copy.lists.mention, copy.lists.prior).round(6)) <= {0, 1}
