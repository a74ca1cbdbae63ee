"""The group `title`: whether the text has the title's extra terms, which the mention lacks.

For "Scotland", those of `Scotland national cricket team` are "national", "cricket" and "team".
Each counts by its IDF, on a scale from 0 to 1.
"""

import numpy as np

from modelling.linkers.best.batch import Batch, once_per_batch
from modelling.linkers.best.batch.terms import MAX_IDF

SHORT_TEXT_TERMS = 40
"""In a text of up to so many terms, which is a few sentences, no term is put down to chance."""
MIN_TOTAL_WEIGHT = 1e-6
"""Stands in for the weight of no extra terms, which must not be divided by."""


@once_per_batch
def found(batch: Batch) -> np.ndarray:
    """Return the IDF of the extra terms in the text, less what a long text has by chance."""
    extra = batch.extra_terms
    length = np.maximum(batch.terms.text.sizes / SHORT_TEXT_TERMS, 1)
    chance = np.log(length)[batch.candidate_block[extra.owner]] / MAX_IDF
    return extra.sums(np.maximum(_weights(batch) - chance, 0) * _is_in_text(batch))


def whole(batch: Batch) -> np.ndarray:
    """Return the root of `title.found`, times the share of the extra terms' IDF in the text."""
    weights = _weights(batch)
    in_text = batch.extra_terms.sums(weights * _is_in_text(batch))
    total = batch.extra_terms.sums(weights)
    return np.sqrt(found(batch)) * in_text / np.maximum(total, MIN_TOTAL_WEIGHT)


def missing(batch: Batch) -> np.ndarray:
    """Return minus the root of the IDF of the extra terms that the text lacks."""
    return -np.sqrt(batch.extra_terms.sums(_weights(batch) * ~_is_in_text(batch)))


def near(batch: Batch) -> np.ndarray:
    """Return the IDF of the extra terms that are near the mention."""
    extra = batch.extra_terms
    is_near = batch.terms.near.has(batch.candidate_mention[extra.owner], extra.term)
    return extra.sums(_weights(batch) * is_near)


def _weights(batch: Batch) -> np.ndarray:
    """Return the weight of each item of `extra_terms`."""
    return batch.terms.weight[batch.extra_terms.term]


@once_per_batch
def _is_in_text(batch: Batch) -> np.ndarray:
    """Return whether each item of `extra_terms` is in its candidate's text."""
    extra = batch.extra_terms
    return batch.terms.text.has(batch.candidate_block[extra.owner], extra.term)
