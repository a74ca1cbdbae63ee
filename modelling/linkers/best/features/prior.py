"""The group `prior`: how often the mention's name means the candidate."""

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.ragged import ranks
from modelling.linkers.best.batch import Batch, once_per_batch

MIN_PRIOR = 1e-4
"""Added to a prior before its log is taken. Priors below this are too noisy to tell apart."""
LOG_PRIOR_SCALE = 4
"""The log of a prior spans about 9, from that of MIN_PRIOR to 0."""


def log(batch: Batch) -> np.ndarray:
    """Return the log of the candidate's prior."""
    return np.log(batch.prior + MIN_PRIOR) / LOG_PRIOR_SCALE


def share(batch: Batch) -> np.ndarray:
    """Return the candidate's prior."""
    return batch.prior


def rank(batch: Batch) -> np.ndarray:
    """Return minus the log of the candidate's rank by prior."""
    return -np.log1p(_ranks(batch))


def first(batch: Batch) -> np.ndarray:
    """Return whether no candidate of the list has a higher prior."""
    return _ranks(batch) == 0


def popularity(batch: Batch) -> np.ndarray:
    """Return the log of its popularity over the highest in its list, whatever the labels say."""
    logs = np.log(batch.knowledge.popularity(batch.entities.rows))[batch.candidate_entity]
    return (logs - batch.max_by_mention(logs)[batch.candidate_mention]) / LOG_PRIOR_SCALE


@once_per_batch
def _ranks(batch: Batch) -> Ints:
    """Return each candidate's rank by prior, from 0. Equal priors share the best of their ranks."""
    untied = ranks(batch.candidate_mention, -batch.prior)
    starts_tie = (np.diff(batch.prior, prepend=0) != 0) | (untied == 0)
    tie_starts = np.flatnonzero(starts_tie)
    return np.repeat(untied[tie_starts], np.diff(tie_starts, append=len(untied)))
