"""Propose names that are no alias, from words that the labels often have inside a mention."""

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.ragged import expand
from modelling.mentions.word_evidence import WordEvidence
from modelling.text.layout import Gap

MAX_WORDS = 7
"""Hardly any labelled mention is longer."""
MIN_BEGIN_RATE = 0.02
MIN_END_RATE = 0.05
"""A run's first word must begin a mention so often, and its last word end one."""
MIN_INSIDE_RATE = 0.25
MAX_FILLERS = 2
"""So many of its words may be inside a mention more seldom than MIN_INSIDE_RATE, as `of the`.
At least one must not be."""


def name_like_runs(words: WordEvidence) -> tuple[Ints, Ints]:
    """Return the first and last word of each run that could be a name. With no labels, none is."""
    layout = words.layout
    begins = np.flatnonzero(words.rates["begins"] >= MIN_BEGIN_RATE)
    run, last = expand(begins, np.minimum(begins + MAX_WORDS, len(layout)))
    first = begins[run]

    breaks = (layout.gap >= Gap.COMMA).cumsum()
    fillers = np.append(0, (words.rates["inside"] < MIN_INSIDE_RATE).cumsum())
    is_kept = words.rates["ends"][last] >= MIN_END_RATE
    is_kept &= breaks[last] == breaks[first]
    is_kept &= fillers[last + 1] - fillers[first] <= np.minimum(last - first, MAX_FILLERS)
    return first[is_kept], last[is_kept]
