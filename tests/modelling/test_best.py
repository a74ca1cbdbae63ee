"""The `best` linker, scored on documents that share no name or entity with its training."""

import re
from dataclasses import replace

import numpy as np
import pytest

from kgel_common.errors import ModelError
from modelling.data.columns import with_columns
from modelling.evaluation import metrics
from modelling.linkers.best.calibration import recalibrated
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.formula import feature_weights
from modelling.linkers.best.model import MIN_TUNING_LABELS, Best
from modelling.linkers.best.registry import group_of
from modelling.linkers.best.training.augmentation import Augmentation, augment
from modelling.training.data import Start, TrainingData
from tests.modelling.puzzles import (
    HELD_OUT,
    HELD_OUT_TEXTS,
    KNOWLEDGE,
    PUZZLES,
    QUICK,
    TRAINING,
    load,
    train,
    usual_training,
)
from tests.modelling.toy import corpus

MIN_LEAD = 0.5
"""In log odds. A group that is broken, or always zero, has none."""


@pytest.fixture(scope="module")
def model():
    return load(usual_training())


def accuracy(model, texts):
    held_out = corpus(*texts)
    return metrics.measure(held_out, model.predict(held_out))["accuracy"]


@pytest.mark.parametrize("group", PUZZLES)
def test_each_group_speaks_for_the_right_candidate_of_its_puzzle(model, group):
    """A puzzle is built for one group, but a new feature may help with it too."""
    held_out = corpus(*HELD_OUT_TEXTS[group])
    predictions = model.predict(held_out)
    has_choice = np.diff(held_out.offsets)[held_out.lists.mention] > 1
    right = has_choice & held_out.is_gold
    wrong = has_choice & ~held_out.is_gold
    assert predictions.probability[right].min() > 0.75

    scores = predictions.group_scores[group_of(group)]
    assert (scores[right] - scores[wrong]).min() > MIN_LEAD


def test_without_the_graph_neither_edges_nor_transe_decide():
    model = load(train(without=("graph",)), without=("graph",))
    for group in ("graph", "transe"):  # Half of the mentions have only one candidate.
        assert accuracy(model, HELD_OUT_TEXTS[group]) == 0.5
    assert accuracy(model, HELD_OUT_TEXTS["title"]) == 1
    assert "graph" not in model.predict(HELD_OUT).group_scores


def test_without_takes_only_the_groups_that_a_model_can_do_without():
    for group in ("prior", "titles"):
        with pytest.raises(ValueError, match=f"without takes name, .*, and not '{group}'"):
            BestConfig(without=("name", group))


def test_title_words_decide_also_between_entities_that_nobody_knows(model):
    assert accuracy(model, ["castle [q|q_castle|q_river .5 q_castle .5]"]) == 1


def test_a_list_that_has_nothing_to_do_with_its_mention_is_nil():
    model = load(usual_training(), nil_share=0.3)
    fitting = HELD_OUT_TEXTS["prior"]
    unrelated = [re.sub(r"\[\w+", "[Oslo", text) for text in fitting]
    assert accuracy(model, fitting) == 1
    assert model.predict(corpus(*unrelated)).entity.null_count == len(unrelated)


def test_a_score_is_the_sum_of_its_groups_and_probabilities_add_up(model):
    predictions = model.predict(HELD_OUT)
    np.testing.assert_allclose(sum(predictions.group_scores.values()), predictions.score, atol=1e-4)
    linked = np.bincount(predictions.lists.mention, predictions.probability)
    np.testing.assert_allclose(linked + predictions.nil_probability, 1)


def test_no_weight_is_negative_so_an_odd_candidate_is_never_favoured(model):
    for gate in model.networks.gates:
        gate_inputs = np.random.default_rng(0).normal(0, 5, (500, len(gate.inputs)))
        assert feature_weights(gate.mlp, gate_inputs).min() >= 0


def test_having_a_description_is_no_evidence(model):
    bare = corpus("the team [x|A|A .5 E .5]")
    candidates = with_columns(bare.candidates, description=["team", None])
    described = replace(bare, candidates=candidates)
    np.testing.assert_allclose(model.predict(described).score, model.predict(bare).score, atol=1e-6)


def test_a_document_is_linked_the_same_in_any_company(model):
    texts = [*(texts[0] for texts in HELD_OUT_TEXTS.values()), "[x|A|]"]
    alone = np.concatenate([model.predict(corpus(text)).probability for text in texts])
    np.testing.assert_allclose(model.predict(corpus(*texts)).probability, alone, atol=1e-5)


def test_odd_corpora(model):
    long_text = f"{HELD_OUT_TEXTS['graph'][0]} " * 130
    odd = corpus("", "[😀|A|]", "[the|Z|Z 0][ |A|A 0]", long_text)
    predictions = model.predict(odd)
    assert predictions.entity.to_pylist()[0] is None
    assert np.isfinite(predictions.confidence).all()
    assert predictions.entity.to_pylist()[3:] == odd.mentions["gold"].to_pylist()[3:]
    assert model.predict(corpus("[😀|A|]")).entity.to_pylist() == [None]
    assert len(model.predict(corpus("no mentions"))) == 0
    with pytest.raises(ModelError, match="no training mention"):
        train(training=corpus("[x|A|A 1]"))


@pytest.mark.slow
def test_a_seed_fixes_the_weights():
    weights = usual_training().weights
    np.testing.assert_equal(train(seed=1).weights, weights)
    name = "nil:hidden_weight:top_prior"
    assert not np.array_equal(train(seed=2).weights[name], weights[name])


def test_a_removed_answer_is_nil_and_leaves_no_gap_in_the_priors():
    copy = augment(TRAINING, Augmentation(nil_share=0.5), np.random.default_rng(0))
    assert 0 < copy.is_nil.sum() < len(copy)
    assert (np.bincount(copy.lists.mention, copy.is_gold, len(copy)) == ~copy.is_nil).all()
    assert set(np.bincount(copy.lists.mention, copy.lists.prior).round(6)) <= {0, 1}


def test_a_correction_changes_confidences_but_no_link(model):
    before = model.predict(HELD_OUT)
    correction = np.random.default_rng(0).normal(0, 5, len(before))
    after = recalibrated(before, correction)
    assert after.entity == before.entity
    assert (
        (after.confidence < before.confidence) <= (correction < 0) | (before.confidence > 0.99)
    ).all()
    linked = np.bincount(after.lists.mention, after.probability)
    np.testing.assert_allclose(linked + after.nil_probability, 1)


@pytest.mark.slow
def test_fine_tuning_on_one_kind_of_puzzle_forgets_no_other(model):
    start = usual_training()
    few_labels = corpus(*HELD_OUT_TEXTS["title"] * (MIN_TUNING_LABELS // 6))
    tuned = Best(QUICK, KNOWLEDGE, seed=1)
    tuned.fit(TrainingData([few_labels], [], start=Start(start.weights, start.metadata)))
    assert not np.array_equal(
        tuned.networks.gates[0].mlp.hidden_weight, model.networks.gates[0].mlp.hidden_weight
    )
    afresh = load(train(training=few_labels))
    texts = HELD_OUT_TEXTS["kind.types"]
    assert accuracy(tuned, texts) == 1 > accuracy(afresh, texts)
