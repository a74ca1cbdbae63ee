"""The inputs of the gating network, which tell it how far each feature can be relied on.

Each function returns a number for each mention, [mentions], mostly between 0 and 2.
"""

import numpy as np
import pyarrow.compute as pc

from modelling.linkers.best.averages import means
from modelling.linkers.best.batch import Batch, Posterior, once_per_batch
from modelling.linkers.best.features.likeness import LIKENESS_SCALE

MAX_MENTION_TERMS = 3
"""A name of more terms is hardly less ambiguous."""
MENTION_TERMS_SCALE = 2
NAME_COUNT_SCALE = 2
TEXT_LENGTH_SCALE = 4
"""Each scale is about the value for a news article, by which its input is divided."""
DEVIATION_SCALE = 4
"""Priors whose two estimates of the exponent differ by a quarter follow no power law."""
PSEUDO_COUNT = 0.2
"""The weight, in lists, of a guess of one half. It decides for a block with no list of three."""


def top_prior(batch: Batch) -> np.ndarray:
    """Return the highest prior in the mention's list."""
    return batch.max_by_mention(batch.prior)


def informative_prior(batch: Batch) -> np.ndarray:
    """Return how much the block's priors say beyond their order: 0 if they are a power of the rank.

    Lists from another system often have such priors. For a power of the rank, the second and the
    third candidate give the same estimate of the exponent.
    """
    offsets = batch.corpus.offsets
    has_three = np.flatnonzero(np.diff(offsets) >= 3)
    first, second, third = np.log(batch.prior[offsets[has_three] + np.arange(3)[:, None]])
    deviation = abs((first - third) / np.log(3) - (first - second) / np.log(2))
    deviation = np.minimum(DEVIATION_SCALE * deviation, 1)

    block = batch.mention_block[has_three]
    totals = np.bincount(block, deviation, batch.block_count)
    counts = np.bincount(block, minlength=batch.block_count)
    return ((totals + PSEUDO_COUNT / 2) / (counts + PSEUDO_COUNT))[batch.mention_block]


def is_listed(batch: Batch) -> np.ndarray:
    """Return whether the mention came with its candidates."""
    return np.array(batch.corpus.mentions["listed"])


def top_likeness(batch: Batch) -> np.ndarray:
    """Return the highest likeness in the mention's list, from 0 down."""
    return LIKENESS_SCALE * (batch.max_by_mention(batch.corpus.likeness) - 1)


def name_uses(batch: Batch) -> np.ndarray:
    """Return the log of how many labelled uses of the name its priors are worth."""
    uses = np.array(batch.corpus.candidates["uses"].fill_null(0.0))
    return np.log1p(batch.max_by_mention(uses)) / NAME_COUNT_SCALE


def mention_terms(batch: Batch) -> np.ndarray:
    """Return how many terms the mention has, up to a small limit."""
    return np.minimum(batch.terms.mention.sizes, MAX_MENTION_TERMS) / MENTION_TERMS_SCALE


def upper_case(batch: Batch) -> np.ndarray:
    """Return whether the mention is in capitals, as an acronym or a headline is."""
    return np.array(pc.utf8_is_upper(batch.mention_texts))


def other_names(batch: Batch) -> np.ndarray:
    """Return the log of the number of other names in the block."""
    return np.log1p(_other_name_count(batch)) / NAME_COUNT_SCALE


def text_length(batch: Batch) -> np.ndarray:
    """Return the log of the number of distinct terms in the text."""
    return np.log1p(batch.terms.text.sizes)[batch.mention_block] / TEXT_LENGTH_SCALE


def graph_support(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of the highest support that any candidate of the mention has."""
    return np.log1p(batch.max_by_mention(posterior.support))


def graph_coverage(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the share of the block's mentions that have a candidate with support.

    Where it is low, the graph knows little of the subject, and a lack of edges means little.
    """
    return _mean_in_block(batch, np.minimum(batch.max_by_mention(posterior.support), 1))


def graph_density(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the block's mean share of other names that support a mention's best-linked entity."""
    top_support = batch.max_by_mention(posterior.support)
    return _mean_in_block(batch, top_support / np.maximum(_other_name_count(batch), 1))


@once_per_batch
def _other_name_count(batch: Batch) -> np.ndarray:
    """Return how many names each mention's block has besides its own, [mentions]."""
    return np.bincount(batch.name_block)[batch.mention_block] - 1


def _mean_in_block(batch: Batch, values: np.ndarray) -> np.ndarray:
    """Return, for each mention, the mean value of its block's mentions, [mentions]."""
    return means(values, batch.mention_block, batch.block_count)[batch.mention_block]
