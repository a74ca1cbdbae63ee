"""The group `coreference`: whether other mentions of the block are taken to mean the candidate."""

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import grouped, pair_keys, stable_order
from modelling.data.ragged import expand, offsets_of
from modelling.linkers.best.batch import Batch, Posterior, once_per_batch
from modelling.linkers.best.features.prior import LOG_PRIOR_SCALE, MIN_PRIOR
from modelling.text.short_forms import initials, last_word, short_forms

SHORTENINGS = (last_word, initials)
"""How a text refers back to a name: "Jordan" for "Michael Jordan", and "UN"."""

SensePairs = tuple[Ints, Ints]


def same(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the posterior of the same entity under the block's other names, up to 1."""
    return _posterior_of_partners(batch, posterior, _same_entity(batch))


def longer(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return its posterior under the names whose last word or initials the mention is, up to 1."""
    return _posterior_of_partners(batch, posterior, _short_and_long(batch))


def against_prior(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of how far `coreference.longer` exceeds the prior, which it can so cancel.

    It is squared first, so that a longer name which is itself in doubt does little.
    """
    ratio = longer(batch, posterior) ** 2 / (batch.prior + MIN_PRIOR)
    return np.log1p(ratio) / LOG_PRIOR_SCALE


def again(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the posterior of the same entity at the other mentions of the same name."""
    return posterior.of_sense[batch.senses.of_candidate] - posterior.votes


def _posterior_of_partners(batch: Batch, posterior: Posterior, pairs: SensePairs) -> np.ndarray:
    """Return the total posterior of the senses that each candidate's is paired with, up to 1."""
    sense, partner = pairs
    totals = np.bincount(sense, posterior.of_sense[partner], len(batch.senses))
    return np.minimum(totals, 1)[batch.senses.of_candidate]


@once_per_batch
def _same_entity(batch: Batch) -> SensePairs:
    """Return the pairs of senses of one block that have the same entity, in both orders."""
    keys = pair_keys(batch.senses.block, batch.senses.identity)
    first, group = grouped(keys)
    offsets = offsets_of(group, len(first))
    sense, position = expand(offsets[group], offsets[group + 1])
    partner = stable_order(group)[position]
    is_pair = sense != partner
    return sense[is_pair], partner[is_pair]


@once_per_batch
def _short_and_long(batch: Batch) -> SensePairs:
    """Return the pairs of `_same_entity` whose first name is a short form of the second."""
    sense, partner = _same_entity(batch)
    short = batch.senses.mention[sense]
    long = batch.senses.mention[partner]
    # Two mentions may share many entities, and are compared only once.
    first, pair = grouped(pair_keys(short, long))
    keys = batch.mention_keys.take(short[first]).to_pylist()
    names = batch.mention_texts.take(long[first]).to_pylist()
    forms = {name: short_forms(name, SHORTENINGS) for name in set(names)}
    is_short = np.array([key in forms[name] for key, name in zip(keys, names, strict=True)], bool)
    return sense[is_short[pair]], partner[is_short[pair]]
