"""Pre-ranking: the few candidates that the model scores (KGEL, section 5.2)."""

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.corpus import CandidateLists
from modelling.data.ragged import ranks
from modelling.linkers.crf.config import CrfConfig

AT_ONCE = 512


def shortlist(
    lists: CandidateLists,
    vectors: Floats,
    row: Ints,
    contexts: Floats,
    config: CrfConfig,
    gold: Ints | None = None,
) -> np.ndarray:
    """Which candidates to keep: the best by context, then the best of the rest by prior.

    `vectors[row[entity]]` is an entity's vector, and `contexts` has each mention's. In training,
    a `gold` entity too far down its list takes the last place that is considered.
    """
    rank = ranks(lists.mention)
    considered = rank < config.considered
    if gold is not None:
        late = (lists.entity == gold[lists.mention]) & ~considered
        last = (rank == config.considered - 1) & np.isin(lists.mention, lists.mention[late])
        considered = (considered & ~last) | late

    which = np.flatnonzero(considered)
    mention, entity = lists.mention[which], row[lists.entity[which]]
    likeness = np.empty(len(which), np.float32)
    for at in range(0, len(which), AT_ONCE):
        part = slice(at, at + AT_ONCE)
        likeness[part] = np.einsum("ij,ij->i", vectors[entity[part]], contexts[mention[part]])
    by_context = ranks(mention, -likeness) < config.keep_by_context

    kept = np.zeros(len(lists.mention), bool)
    kept[which] = ranks(mention, ~by_context) < config.kept
    return kept
