from dataclasses import replace

import numpy as np
import pytest

from kgel_common.errors import ModelError
from modelling.evaluation import metrics
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.model import next_rate
from modelling.linkers.prior.config import PriorConfig
from modelling.training.curve import Epoch
from modelling.training.data import TrainingData
from tests.modelling.toy import corpus, knowledge

BY_WORDS = corpus(*["goal pitch [x|A|A .7 B .3]", "castle river [x|B|A .7 B .3]"] * 10)
BY_NEIGHBOUR = corpus(*["[x|A|A .7 E .3] [y|C|C 1]", "[x|E|A .7 E .3] [y|D|D 1]"] * 10)
QUICK = CrfConfig(learning_rate=0.003, diagonal_boost=10, epochs=25, drop_after=25, patience=25)


def accuracy(model, on):
    return metrics.measure(on, model.predict(on))["accuracy"]


@pytest.mark.parametrize(
    ("settings", "lesson", "expected"),
    [
        ({"kind": "ment-norm", "wiki": False}, BY_WORDS, 1),
        ({"kind": "ment-norm", "wiki": False}, BY_NEIGHBOUR, 0.75),
        ({"kind": "ment-norm"}, BY_NEIGHBOUR, 1),
        ({"kind": "rel-norm"}, BY_NEIGHBOUR, 1),
        ({"kind": "kgel", "wiki": False, "local": False}, BY_NEIGHBOUR, 1),
        ({"kind": "kgel", "wiki": False, "local": False}, BY_WORDS, 0.5),
    ],
)
def test_each_part_learns_from_its_own_evidence_and_no_other(settings, lesson, expected):
    config = replace(QUICK, **settings)
    fit = config.create(knowledge(), 1, "cpu").fit(TrainingData([lesson], [lesson]))
    loaded = config.create(knowledge(), 1, "cpu")
    loaded.load(fit.weights, fit.metadata)
    assert accuracy(loaded, lesson) == expected


def test_odd_mentions_get_an_answer_or_none():
    odd = corpus("", "[😀|A|]", "[x|Z|Y .5 Z .5][x|A|A 0]")
    chosen = QUICK.create(knowledge(), 1, "cpu").predict(odd).entity
    assert chosen.to_pylist() == [None, "Y", "A"]
    assert len(QUICK.create(knowledge(), 1, "cpu").predict(corpus("no mentions"))) == 0
    with pytest.raises(ModelError, match="no training mention"):
        QUICK.create(knowledge(), 1, "cpu").fit(TrainingData([corpus("[x|A|B 1]")], []))


class Killed(Exception):
    pass


def test_a_seed_fixes_the_weights_even_across_a_kill(tmp_path):
    config, seen = replace(QUICK, epochs=6), []

    def fit(seed, **more):
        return config.create(knowledge(), seed, "cpu").fit(TrainingData([BY_NEIGHBOUR], [], **more))

    def report(epoch, *_):
        seen.append(epoch)
        if epoch == 3:
            raise Killed

    with pytest.raises(Killed):
        fit(1, checkpoint=tmp_path / "state.npz", report=report)
    resumed = fit(1, checkpoint=tmp_path / "state.npz", report=report)
    assert seen == [1, 2, 3, 4, 5, 6]
    np.testing.assert_equal(resumed.weights, fit(1).weights)
    assert not np.array_equal(resumed.weights["wiki.r"], fit(2).weights["wiki.r"])


def rates(config, scores):
    curve = []
    while (rate := next_rate(config, curve)) is not None:
        curve.append(Epoch(len(curve) + 1, 0, scores[len(curve)], rate, 0))
    return [epoch.learning_rate for epoch in curve]


def test_the_rate_drops_once_and_training_stops():
    config = CrfConfig(learning_rate=1, drop_factor=0.5, drop_after=2, patience=3)
    assert rates(config, [0.5, 0.6, 0.6, 0.5, 0.7, 0.1, 0.1, 0.1]) == [
        1,
        1,
        1,
        1,
        0.5,
        0.5,
        0.5,
        0.5,
    ]
    assert rates(replace(config, drop_at=0.91, epochs=4), [0.5, 0.91, 0.92, 0.93]) == [
        1,
        1,
        0.5,
        0.5,
    ]


def test_metrics_by_hand():
    """One right, one outranked, one whose gold is not listed, and one with no candidates."""
    labelled = corpus("[a|A|A 1] [b|B|A .6 B .4]", "[c|C|A 1] [d|D|]")
    chosen = PriorConfig().create(knowledge(), 1, "cpu").predict(labelled)
    precision, recall = 1 / 3, 1 / 4
    assert metrics.measure(labelled, chosen) == pytest.approx(
        {
            "accuracy": recall,
            "micro_f1": 2 * precision * recall / (precision + recall),
            "candidate_recall": 0.5,
            "scored_recall": 0.5,
            "calibration_error": (0.6 + 1) / 3,
        }
    )
    values, counts = np.unique(
        metrics.bootstrap(labelled, chosen, 0)["accuracy"], return_counts=True
    )
    assert values.tolist() == [0, 0.25, 0.5]  # Whole documents are drawn, never single mentions.
    assert (counts / counts.sum()).tolist() == pytest.approx([0.25, 0.5, 0.25], abs=0.05)
