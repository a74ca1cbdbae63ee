"""The group `transe`: how like the candidate's TransE vector is to those of the other names."""

import numpy as np

from modelling.linkers.best.batch import Batch, Posterior
from modelling.linkers.best.features.adjacency import similarity_to_adjacent
from modelling.linkers.best.features.similarity import similarity_to_block


def block(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the cosine of its TransE vector with the mean of those of the block's other names."""
    return similarity_to_block(batch, posterior, batch.transe_vectors)


def adjacent(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the cosine of its TransE vector with the mean of those of the adjacent mentions."""
    return similarity_to_adjacent(batch, posterior, batch.transe_vectors)
