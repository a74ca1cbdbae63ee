"""The group `name`: how well the candidate's title matches the mention."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from kgel_common.arrays import Ints
from modelling.data.columns import positions_in
from modelling.linkers.best.batch import Batch, once_per_batch
from modelling.text.normaliser import normalise_column
from modelling.text.short_forms import initials, short_forms

SPELLING_SCALE = 3
"""The shares of a list's candidates differ by a few tenths."""


@once_per_batch
def whole(batch: Batch) -> np.ndarray:
    """Return whether the mention is the title, apart from case, accents and signs."""
    return _is_mention(batch, batch.title_keys)


def short(batch: Batch) -> np.ndarray:
    """Return whether the mention is the title, with or without a qualifier such as "(planet)"."""
    return whole(batch) | _is_mention(batch, _short_title_keys(batch))


@once_per_batch
def covered(batch: Batch) -> np.ndarray:
    """Return the share of the mention's terms that the title has, or 1 if it is its initials."""
    terms = batch.terms
    share = terms.mention.share_in(batch.candidate_mention, terms.title, batch.candidate_entity)
    return np.maximum(share, _is_initials(batch))


def covering(batch: Batch) -> np.ndarray:
    """Return the share of the unqualified title's terms that the mention has, or 1 for initials."""
    short_title = batch.terms.short_title
    share = short_title.share_in(
        batch.candidate_entity, batch.terms.mention, batch.candidate_mention
    )
    return np.maximum(share, _is_initials(batch))


def spelling(batch: Batch) -> np.ndarray:
    """Return the squared share of letters that the mention and the unqualified title share.

    Unlike the terms, it is hardly lowered by an ending.
    """
    senses = batch.senses
    mentions = batch.mention_keys.take(senses.mention).to_pylist()
    titles = _short_title_keys(batch).take(senses.entity).to_pylist()
    shares = cpdist(mentions, titles, scorer=Indel.normalized_similarity, dtype=np.float32)
    return SPELLING_SCALE * np.maximum(shares[senses.of_candidate] ** 2, _is_initials(batch))


@once_per_batch
def _short_title_keys(batch: Batch) -> pa.ChunkedArray:
    return normalise_column(batch.short_titles)


@once_per_batch
def _is_initials(batch: Batch) -> np.ndarray:
    """Return whether each candidate's mention is the initials of its unqualified title."""
    # Splitting titles is slow, and few have as many capitals as their mention has letters.
    capitals = np.array(pc.count_substring_regex(batch.short_titles, "[^a-z ]"))
    letters = np.array(pc.utf8_length(batch.mention_keys))
    is_possible = capitals[batch.candidate_entity] >= letters[batch.candidate_mention]
    entities = np.unique(batch.candidate_entity[is_possible])

    keys = np.full(len(batch.titles), None)
    titles = batch.short_titles.take(entities).to_pylist()
    keys[entities] = [min(short_forms(title, [initials]), default=None) for title in titles]
    return _is_mention(batch, pa.chunked_array([keys], pa.string()))


def _is_mention(batch: Batch, entity_keys: pa.ChunkedArray) -> np.ndarray:
    """Return whether each candidate's mention normalises to its entity's key, [candidates]."""
    first_mention = positions_in(entity_keys, batch.mention_keys)[batch.candidate_entity]
    return first_mention == _first_mention_alike(batch)


@once_per_batch
def _first_mention_alike(batch: Batch) -> Ints:
    """Return the batch's first mention that is spelt as each candidate's is, [candidates]."""
    return positions_in(batch.mention_keys, batch.mention_keys)[batch.candidate_mention]
