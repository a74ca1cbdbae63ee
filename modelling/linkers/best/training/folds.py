"""Folds by topic, for the out-of-fold stacking of the entity type network."""

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.vectors import unit
from modelling.linkers.best.batch import Batch

FOLDS = 3
"""Each fold costs one more training of the network, which then sees two thirds of the data."""
TOPICS = 12
"""Several topics to a fold make the folds about equally large."""
K_MEANS_STEPS = 10
"""Rough topics are enough."""


def topic_folds(batch: Batch, seed: int) -> Ints:
    """Return each mention's fold, [mentions]. The texts of one topic are in one fold.

    The topics are clusters of the texts' vectors, by spherical k-means. A small corpus leaves some
    of them empty.
    """
    texts = batch.terms.text_vectors
    centres = texts[np.random.default_rng(seed).permutation(len(texts))[:TOPICS]]
    for _ in range(K_MEANS_STEPS):
        topic = (texts @ centres.T).argmax(axis=1)
        is_in_topic = np.eye(len(centres), dtype=np.float32)[topic]
        centres = unit(is_in_topic.T @ texts)
    return topic[batch.mention_block] % FOLDS
