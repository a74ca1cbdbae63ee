"""Topic vectors of terms, and of entities by the contexts of their incoming links.

A text's topic is the sum of its terms' vectors, which come from latent semantic analysis of a
wiki's pages. An entity's link vector is the mean topic of the pages that link to it, and of the
words round those links. So an entity that has no page of its own still has a vector.
"""

from collections.abc import Iterable, Sequence
from itertools import batched

import numpy as np
import pyarrow as pa
from scipy import sparse

from kgel_common.arrays import Floats, Ints
from modelling.data.indices import numbered
from modelling.data.ragged import expand, owners
from modelling.data.vectors import MIN_LENGTH, unit
from modelling.encoders.word_vectors import leading_directions
from modelling.knowledge.vector_table import VectorTable
from modelling.text.normaliser import stems
from modelling.text.privacy import MIN_TEXTS
from modelling.text.tokeniser import Tokens, is_content, words_of_column

DIM = 128
"""Twice as many add a fifth of a point of accuracy."""
MIN_SINGULAR_SHARE = 0.01
"""Of the largest singular value. A tiny wiki has fewer topics than DIM, and the rest are noise."""
NEAR_WORDS = 12
"""So many words on each side of a link are round it: about its sentence."""
TEXTS_AT_ONCE = 1000
"""Bounds the memory that the words of the texts take."""


def learn_terms(texts: Sequence[str]) -> tuple[list[str], Floats]:
    """Return the terms of several texts, and their vectors, [terms, dim], weighted by IDF."""
    terms, counts = _term_counts(texts)
    text_counts = np.diff(counts.indptr)
    common = np.flatnonzero(text_counts >= MIN_TEXTS)
    if not len(common):
        return [], np.zeros((0, 1), np.float32)
    idf = np.log((len(texts) + 1) / text_counts[common]).astype(np.float32)
    weights = sparse.diags_array(idf) @ counts[common].log1p()
    lengths = np.sqrt(weights.power(2).sum(axis=0)).clip(MIN_LENGTH)
    directions, values = leading_directions(weights @ sparse.diags_array(1 / lengths), DIM + 1)
    directions[:, values < MIN_SINGULAR_SHARE * values[0]] = 0
    directions[:, 0] = 0  # The first is what all texts have in common, and tells none apart.
    return [terms[term] for term in common], (idf[:, None] * directions)[:, -DIM:]


def link_topics(
    terms: VectorTable, texts: Sequence[str], page: Ints, start: Ints, end: Ints
) -> Floats:
    """Return the topic of each link's page plus that of the words round it, [links, dim].

    `page` is each link's index in `texts`, and `start` and `end` are its offsets there.
    """
    words = Tokens.words_of(texts)
    row = np.where(words.where(is_content), terms.find(stems(words.words))[words.word], -1)
    first_word = np.searchsorted(words.start, words.text_start)
    of_page = _topics(terms, owners(first_word), row, len(texts))

    first = np.searchsorted(words.end, words.text_start[page] + start, "right")
    after = np.searchsorted(words.start, words.text_start[page] + end)
    before_link = expand(np.maximum(first - NEAR_WORDS, first_word[page]), first)
    after_link = expand(after, np.minimum(after + NEAR_WORDS, first_word[page + 1]))
    link, position = np.hstack([before_link, after_link])
    return of_page[page] + _topics(terms, link, row[position], len(page))


def _topics(terms: VectorTable, owner: Ints, row: Ints, count: int) -> Floats:
    """Return the unit topic of each of `count` ragged lists of terms. A repeat adds ever less."""
    is_known = row >= 0
    cells = (np.ones(is_known.sum(), np.float32), (owner[is_known], row[is_known]))
    return unit(terms.weighted_sums(sparse.csr_array(cells, (count, len(terms))).log1p()))


def _term_counts(texts: Iterable[str]) -> tuple[list[str], sparse.csr_array]:
    """Return the distinct terms, and how often each text has each, [terms, texts]."""
    spellings: list[str] = []
    blocks = []
    for batch in batched(texts, TEXTS_AT_ONCE):
        text, word, distinct = words_of_column(pa.chunked_array([batch], pa.string()))
        cells = (np.ones(len(word), np.float32), (word, text))
        blocks.append(sparse.csr_array(cells, (len(distinct), len(batch))))
        spellings += distinct
    if not spellings:
        return [], sparse.csr_array((0, 0))
    terms, term = numbered(stems(spellings))
    is_counted = np.array(list(map(is_content, spellings)), np.float32)
    of_spelling = sparse.csr_array((is_counted, (term, np.arange(len(term)))))
    return terms, of_spelling @ sparse.block_diag(blocks, "csr")
