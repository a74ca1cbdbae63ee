"""Correct the confidence of each link, and leave the links as they are."""

from dataclasses import replace

import numpy as np

from modelling.data.indices import take_or
from modelling.data.mlp import sigmoid
from modelling.data.predictions import Predictions

MIN_DOUBT = 1e-4
"""No link is surer than 1 less this, nor less sure than this, so that its log odds are finite."""


def top_log_odds(predictions: Predictions) -> np.ndarray:
    """Return the log odds that each mention's top candidate is right, [mentions]."""
    probability = _top_probability(predictions)
    return np.log(probability / (1 - probability))


def recalibrated(predictions: Predictions, correction: np.ndarray) -> Predictions:
    """Return predictions in which the log odds of each link have changed by its `correction`.

    What a link loses goes to NIL, and its rivals lose in proportion. What it gains comes from both.
    """
    is_linked = predictions.winner >= 0
    old = _top_probability(predictions)
    new = np.where(is_linked, sigmoid(top_log_odds(predictions) + correction), old)
    mention = predictions.lists.mention
    probability = predictions.probability * np.minimum(new / old, (1 - new) / (1 - old))[mention]
    probability[predictions.winner[is_linked]] = new[is_linked]
    rest = 1 - np.bincount(mention, probability, len(predictions))
    return replace(
        predictions,
        probability=probability,
        nil_probability=np.where(is_linked, rest.clip(0), predictions.nil_probability),
        threshold=np.where(is_linked, 0, np.inf),
    )


def _top_probability(predictions: Predictions) -> np.ndarray:
    return take_or(predictions.probability, predictions.top, 0).clip(MIN_DOUBT, 1 - MIN_DOUBT)
