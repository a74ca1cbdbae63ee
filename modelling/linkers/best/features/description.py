"""The group `description`: how well the candidate's description fits the text.

Each feature is measured against the mean of the block's candidates that have a description.
"""

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import grouped, pair_keys
from modelling.data.vectors import dots
from modelling.linkers.best.averages import centred
from modelling.linkers.best.batch import Batch, once_per_batch
from modelling.linkers.best.batch.bags import Bags
from modelling.linkers.best.features.similarity import COSINE_SCALE

FOUND_SCALE = 2
NEAR_SCALE = 4
"""Fewer terms are near a mention than are in its text, so their sum is scaled up further."""
LENGTH_SMOOTHING = 4
"""Terms added to a description's length, so that one match in a tiny one is not decisive."""


def found(batch: Batch) -> np.ndarray:
    """Return the IDF of the description's terms in the text, over the root of its length."""
    matches = _matches(batch)
    return FOUND_SCALE * _for_its_length(batch, matches.sums(batch.terms.weight[matches.term]))


def near(batch: Batch) -> np.ndarray:
    """Return the IDF of the description's terms near the mention, over the root of its length."""
    matches = _matches(batch)
    is_near = batch.terms.near.has(batch.candidate_mention[matches.owner], matches.term)
    weights = batch.terms.weight[matches.term] * is_near
    return NEAR_SCALE * _for_its_length(batch, matches.sums(weights))


def like_text(batch: Batch) -> np.ndarray:
    """Return the cosine between the mean word vectors of the description and of the text."""
    descriptions = batch.description_vectors.rows
    texts = batch.terms.text_vectors
    entity, block, of_candidate = _entities_in_blocks(batch)
    cosine = dots(descriptions, entity, texts, block)[of_candidate]
    return COSINE_SCALE * centred(cosine, batch.candidate_block, _lengths(batch) > 0)


@once_per_batch
def _matches(batch: Batch) -> Bags:
    """Return each candidate's terms that its description and its text have, but not its mention."""
    terms = batch.terms
    entity, block, of_candidate = _entities_in_blocks(batch)
    pair, item = terms.description.items_of(entity)
    is_in_text = terms.text.has(block[pair], terms.description.term[item])
    in_text = terms.description.regrouped(item[is_in_text], pair[is_in_text], len(entity))

    candidate, item = in_text.items_of(of_candidate)
    is_new = ~terms.mention.has(batch.candidate_mention[candidate], in_text.term[item])
    return in_text.regrouped(item[is_new], candidate[is_new], batch.candidate_count)


@once_per_batch
def _entities_in_blocks(batch: Batch) -> tuple[Ints, Ints, Ints]:
    """Return the distinct pairs of an entity and a block, and each candidate's pair."""
    first, pair = grouped(pair_keys(batch.candidate_block, batch.candidate_entity))
    return batch.candidate_entity[first], batch.candidate_block[first], pair


def _for_its_length(batch: Batch, overlap: np.ndarray) -> np.ndarray:
    """Return each candidate's overlap over the root of its description's length, centred."""
    lengths = _lengths(batch)
    scaled = overlap / np.sqrt(lengths + LENGTH_SMOOTHING)
    return centred(scaled, batch.candidate_block, lengths > 0)


def _lengths(batch: Batch) -> np.ndarray:
    """Return how many terms each candidate's description has, [candidates]."""
    return batch.terms.description.sizes[batch.candidate_entity]
