"""The group `links`: how like the contexts of the candidate's incoming links the text is.

Only a wiki's entities have these. `modelling/encoders/link_vectors.py` says how they are made.
"""

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.vectors import dots, unit
from modelling.linkers.best.averages import centred
from modelling.linkers.best.batch import Batch, EntityVectors, Posterior, once_per_batch
from modelling.linkers.best.batch.bags import Bags
from modelling.linkers.best.features import similarity
from modelling.linkers.best.features.adjacency import similarity_to_adjacent


def text(batch: Batch) -> np.ndarray:
    """Return the cosine between the contexts of its links and the text."""
    return _like(batch, _topics(batch, batch.terms.text), batch.candidate_block)


def near(batch: Batch) -> np.ndarray:
    """Return the cosine between the contexts of its links and the terms near the mention."""
    return _like(batch, _topics(batch, batch.terms.near), batch.candidate_mention)


def block(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the cosine between the contexts of its links and those of the block's other names."""
    return similarity.similarity_to_block(batch, posterior, _vectors(batch))


def adjacent(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the cosine between the contexts of its links and those of the adjacent mentions."""
    return similarity_to_adjacent(batch, posterior, _vectors(batch))


def _like(batch: Batch, topics: Floats, topic_of_candidate: Ints) -> np.ndarray:
    vectors = _vectors(batch)
    entity = batch.candidate_entity
    cosine = dots(vectors.rows, entity, topics, topic_of_candidate)
    is_known = vectors.is_known[entity]
    return similarity.COSINE_SCALE * centred(cosine, batch.candidate_block, is_known)


def _topics(batch: Batch, bags: Bags) -> Floats:
    """Return the unit topic vector of each bag of terms, [bags, dim]."""
    table = batch.knowledge.links.terms
    row = _term_rows(batch)[bags.term]
    is_known = row >= 0
    return unit(table.sums(bags.owner[is_known], row[is_known], len(bags.sizes)))


@once_per_batch
def _term_rows(batch: Batch) -> Ints:
    return batch.knowledge.links.terms.find(batch.terms.stems)


@once_per_batch
def _vectors(batch: Batch) -> EntityVectors:
    return EntityVectors(batch.knowledge.links.of(batch.entities.rows))
