"""The metrics, against counts made by hand."""

import numpy as np
import pytest

from modelling.evaluation import metrics
from modelling.linkers.prior.config import PriorConfig
from tests.modelling.toy import corpus, knowledge


def test_metrics_by_hand():
    """One right, one outranked, one whose gold is not listed, and one with no candidates."""
    labelled = corpus("[a|A|A 1] [b|B|A .6 B .4]", "[c|C|A 1] [d|D|]")
    predictions = PriorConfig().create(knowledge(), 1, "cpu").predict(labelled)
    precision = 1 / 3
    recall = 1 / 4
    assert metrics.measure(labelled, predictions) == pytest.approx(
        {
            "accuracy": recall,
            "micro_f1": 2 * precision * recall / (precision + recall),
            "candidate_recall": 0.5,
            "scored_recall": 0.5,
            "calibration_error": (0.6 + 1) / 3,
        }
    )
    resampled = metrics.bootstrap(labelled, predictions, 0)["accuracy"]
    values, counts = np.unique(resampled, return_counts=True)
    assert values.tolist() == [0, 0.25, 0.5]  # Whole documents are drawn, never single mentions.
    assert (counts / counts.sum()).tolist() == pytest.approx([0.25, 0.5, 0.25], abs=0.05)
