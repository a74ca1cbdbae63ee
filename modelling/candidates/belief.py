"""How far a link can be believed, given only how like its entity's name is to its mention."""

from dataclasses import replace

import numpy as np

from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import maxima

EVEN_LIKENESS = 0.55
"""The nearest entity is as often wrong as right at about this likeness."""
SLOPE = 10.0
"""How steeply the log odds of its being right rise with the likeness."""


def doubted(predictions: Predictions, corpus: Corpus, least_belief: float) -> Predictions:
    """Return predictions that allow for a list's having been found by accident.

    The belief in a list is 1 if it has an alias, and falls with its highest likeness. Its
    probabilities fall with that, and below `least_belief` its mention is NIL.
    """
    mention = corpus.lists.mention
    likeness = maxima(corpus.likeness, mention, len(corpus), floor=0.0)
    belief = _sigmoid(likeness) / _sigmoid(np.ones(1))
    nil = predictions.nil_probability
    threshold = nil if predictions.threshold is None else predictions.threshold
    return replace(
        predictions,
        probability=predictions.probability * belief[mention],
        nil_probability=nil + (1 - nil) * (1 - belief) * (likeness > 0),
        threshold=np.where(belief < least_belief, np.inf, threshold * belief),
    )


def _sigmoid(likeness: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(SLOPE * (EVEN_LIKENESS - likeness)))
