"""Pre-ranking: the few candidates that the model scores (KGEL, section 5.2)."""

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.corpus import CandidateLists
from modelling.data.ragged import ranks
from modelling.data.vectors import ROWS_AT_ONCE
from modelling.knowledge.vector_table import VectorTable
from modelling.linkers.crf.config import CrfConfig


def shortlist(
    lists: CandidateLists,
    vectors: VectorTable,
    vector_row: Ints,
    contexts: Floats,
    config: CrfConfig,
    gold: Ints | None = None,
) -> np.ndarray:
    """Return whether to keep each candidate: the best by context, then of the rest by prior.

    `vector_row` is each entity's row in `vectors`, and `contexts` is [mentions, dim]. In training,
    a `gold` entity too far down its list takes the last place that is considered.
    """
    rank = ranks(lists.mention)
    is_considered = rank < config.considered
    if gold is not None:
        is_late_gold = (lists.entity == gold[lists.mention]) & ~is_considered
        has_late_gold = np.isin(lists.mention, lists.mention[is_late_gold])
        is_displaced = has_late_gold & (rank == config.considered - 1)
        is_considered = (is_considered & ~is_displaced) | is_late_gold

    considered = np.flatnonzero(is_considered)
    mention = lists.mention[considered]
    rows = vector_row[lists.entity[considered]]
    similarity = np.empty(len(considered), np.float32)
    for start in range(0, len(considered), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        similarity[part] = np.einsum("ij,ij->i", vectors.take(rows[part]), contexts[mention[part]])
    fits_context = ranks(mention, -similarity) < config.keep_by_context

    is_kept = np.zeros(len(lists.mention), bool)
    is_kept[considered] = ranks(mention, ~fits_context) < config.kept
    return is_kept
