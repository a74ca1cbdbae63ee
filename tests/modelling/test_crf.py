"""The CRF as a whole: what each of its parts learns, and how it trains."""

from dataclasses import replace

import numpy as np
import pytest

from kgel_common.errors import ModelError
from modelling.evaluation import metrics
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.training import next_learning_rate
from modelling.training.curve import Epoch
from modelling.training.data import TrainingData
from modelling.training.loop import Schedule
from tests.modelling.toy import corpus, knowledge

# Each pair is a corpus to train on, and one of other documents to score on.
BY_WORDS = (
    corpus(*["goal pitch [x|A|A .7 B .3]", "castle river [x|B|A .7 B .3]"] * 10),
    corpus("the pitch [z|A|A .65 B .35] and its goal", "river [z|B|A .65 B .35] by the castle"),
)
BY_NEIGHBOUR = (
    corpus(*["[x|A|A .7 E .3] [y|C|C 1]", "[x|E|A .7 E .3] [y|D|D 1]"] * 10),
    corpus("[w|C|C 1] met [z|A|A .65 E .35]", "[w|D|D 1] met [z|E|A .65 E .35]"),
)
QUICK = CrfConfig(learning_rate=0.003, diagonal_boost=10, epochs=25, drop_after=25, patience=25)


def new_model(config=QUICK, seed=1):
    return config.create(knowledge(), seed, "cpu")


@pytest.mark.parametrize(
    ("settings", "corpora", "expected"),
    [
        ({"kind": "ment-norm", "wiki": False}, BY_WORDS, 1),
        ({"kind": "ment-norm", "wiki": False}, BY_NEIGHBOUR, 0.75),
        ({"kind": "ment-norm"}, BY_NEIGHBOUR, 1),
        ({"kind": "rel-norm"}, BY_NEIGHBOUR, 1),
        ({"kind": "kgel", "wiki": False, "local": False}, BY_NEIGHBOUR, 1),
        ({"kind": "kgel", "wiki": False, "local": False}, BY_WORDS, 0.5),
    ],
)
def test_each_part_learns_from_its_own_evidence_and_no_other(settings, corpora, expected):
    training, held_out = corpora
    config = replace(QUICK, **settings)
    result = new_model(config).fit(TrainingData([training], []))
    loaded = new_model(config)
    loaded.load(result.weights, result.metadata)
    assert metrics.measure(held_out, loaded.predict(held_out))["accuracy"] == expected


def test_validation_picks_the_epoch_and_a_temperature_that_fits_it_better():
    training, validation = BY_WORDS
    model = new_model(replace(QUICK, kind="ment-norm", wiki=False, patience=8))
    result = model.fit(TrainingData([training], [validation]))
    assert len(result.curve) == result.best_epoch + 8
    assert result.curve[result.best_epoch - 1].micro_f1 == 1

    calibrated = model.predict(validation).confidence
    model.load(result.weights, {"temperature": QUICK.margin})
    assert (calibrated > model.predict(validation).confidence).all()


def test_odd_mentions_get_an_answer_or_none():
    odd = corpus("", "[😀|A|]", "[x|Z|Y .5 Z .5][x|A|A 0]")
    assert new_model().predict(odd).entity.to_pylist() == [None, "Y", "A"]
    assert len(new_model().predict(corpus("no mentions"))) == 0
    with pytest.raises(ModelError, match="no training mention"):
        new_model().fit(TrainingData([corpus("[x|A|B 1]")], []))


def test_scores_do_not_depend_on_which_blocks_share_their_vectors(monkeypatch):
    texts = ["goal [x|A|A .7 B .3] [y|C|C 1]", "river [x|E|Z .7 E .3] [y|D|D .5 H .5]"]
    model = new_model(replace(QUICK, related="fixed"))
    model.network.f_global.data.fill_(1)
    together = model.predict(corpus(*texts)).score
    monkeypatch.setattr("modelling.linkers.crf.preparation.MAX_BATCH_MENTIONS", 1)
    np.testing.assert_array_equal(model.predict(corpus(*texts)).score, together)


def test_a_seed_fixes_the_weights_even_across_a_kill(tmp_path):
    training, _ = BY_NEIGHBOUR
    reported = []

    def fit(seed, **options):
        model = new_model(replace(QUICK, epochs=6), seed)
        return model.fit(TrainingData([training], [], **options))

    def report(epoch, *_):
        reported.append(epoch)
        if epoch == 3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fit(1, checkpoint=tmp_path / "state.npz", report=report)
    resumed = fit(1, checkpoint=tmp_path / "state.npz", report=report)
    assert reported == [1, 2, 3, 4, 5, 6]
    np.testing.assert_equal(resumed.weights, fit(1).weights)
    assert not np.array_equal(resumed.weights["wiki.r"], fit(2).weights["wiki.r"])


def learning_rates(config, scores):
    """Return each epoch's rate in a training whose validation gives these scores."""
    schedule = Schedule(config.epochs, config.patience, config.learning_rate)
    curve = []
    while not schedule.is_over(curve):
        rate = next_learning_rate(config, curve)
        curve.append(Epoch(len(curve) + 1, 0, scores[len(curve)], rate, 0))
    return [epoch.learning_rate for epoch in curve]


def test_the_rate_drops_once_and_training_stops():
    config = CrfConfig(learning_rate=1, drop_factor=0.5, drop_after=2, patience=3)
    stalling = [0.5, 0.6, 0.6, 0.5, 0.7, 0.1, 0.1, 0.1]
    assert learning_rates(config, stalling) == [1] * 4 + [0.5] * 4
    rising = [0.5, 0.91, 0.92, 0.93]
    assert learning_rates(replace(config, drop_at=0.91, epochs=4), rising) == [1, 1, 0.5, 0.5]
