"""The terms of a batch's texts. A term is the stem of a content word, a number or an acronym."""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from kgel_common.arrays import Floats, Ints
from modelling.data.ragged import expand, offsets_of
from modelling.data.vectors import unit
from modelling.encoders.context import Context
from modelling.knowledge.vector_table import VectorTable
from modelling.linkers.best.batch.bags import Bags
from modelling.text.normaliser import stems
from modelling.text.tokeniser import is_content, words_of_column

TEXT_MARGIN = 300
"""A block's text reaches so many tokens beyond its mentions, which takes in most news articles."""
NEAR_TOKENS = 12
"""So many tokens on each side of a mention are near it: about its sentence."""
MAX_TOKEN_WORDS = 16
"""Words of one hyphenated token that count. Without a limit, a long one takes quadratic memory."""
DESCRIPTION_LENGTH = 300
"""Characters of a description that count. Its first sentences say what the entity is."""
MAX_IDF = 8.0
"""The IDF of a term that was rare in training, or absent: that of one text in 3,000."""


class _Words(NamedTuple):
    """The words of a column of texts, end to end."""

    owner: Ints
    """Each word's text, [words]."""
    word: Ints
    """Each word's index among the batch's distinct words, [words]."""


class Terms:
    """Bags of terms for each kind of text in a batch. A term has the same number in all of them."""

    stems: list[str]
    """How each term is spelt, [terms]."""
    idf: Floats
    """Each term's inverse document frequency, up to MAX_IDF, [terms]."""
    mention: Bags
    """A bag for each mention."""
    near: Bags
    """For each mention, a bag of the tokens near it."""
    text: Bags
    """A bag for each block's text."""
    title: Bags
    """A bag for each entity's title."""
    short_title: Bags
    """A bag for each entity's title without its qualifier."""
    description: Bags
    """A bag for each entity's description."""

    def __init__(
        self,
        mentions: pa.ChunkedArray,
        titles: pa.ChunkedArray,
        short_titles: pa.ChunkedArray,
        descriptions: pa.ChunkedArray,
        context: Context,
        mention_block: Ints,
        word_vectors: VectorTable,
        idf: Mapping[str, float],
    ) -> None:
        descriptions = pc.utf8_slice_codeunits(descriptions.fill_null(""), 0, DESCRIPTION_LENGTH)
        tokens = pa.chunked_array([context.tokens.words], pa.string())
        self._words, in_column = _split(mentions, titles, short_titles, descriptions, tokens)
        in_mentions, in_titles, in_short_titles, in_descriptions, in_tokens = in_column
        self._word_vectors = word_vectors

        terms = pa.array(stems(self._words), pa.string()).dictionary_encode()
        is_counted = [is_content(word) or word.isdigit() or word.isupper() for word in self._words]
        word_term = np.where(is_counted, terms.indices.to_numpy(), -1).astype(np.int64)
        self.stems = terms.dictionary.to_pylist()
        self.idf = np.array([idf.get(stem, MAX_IDF) for stem in self.stems], np.float32)

        self.mention = Bags.of(*in_mentions, word_term, len(mentions))
        self.title = Bags.of(*in_titles, word_term, len(titles))
        self.short_title = Bags.of(*in_short_titles, word_term, len(titles))
        self.description = Bags.of(*in_descriptions, word_term, len(titles))

        text = _text_span(context, mention_block)
        self.text = Bags.of(*_words_in([text], context, in_tokens), word_term, len(text[0]))
        near = _words_in(_near_spans(context), context, in_tokens)
        self.near = Bags.of(*near, word_term, len(mentions))

    @cached_property
    def weight(self) -> Floats:
        """Each term's IDF on a scale from 0 to 1, [terms]."""
        return self.idf / MAX_IDF

    @cached_property
    def text_vectors(self) -> Floats:
        """The `vectors` of each block's text, [blocks, dim]."""
        return self.vectors(self.text)

    def vectors(self, bags: Bags) -> Floats:
        """Return the IDF-weighted mean of each bag's word vectors, of length 1, [bags, dim]."""
        return unit(self.weighted_sums(bags, self.idf[bags.term]))

    def weighted_sums(
        self, bags: Bags, weights: np.ndarray, projection: Floats | None = None
    ) -> Floats:
        """Return the sum of each bag's word vectors, with a weight for each item, [bags, dim].

        With a `projection` of shape [dim, n], return the sums times that, which saves time.
        """
        word_row, table = self._vector_table
        cells = (weights.astype(np.float32), word_row[bags.word], bags.offsets)
        matrix = sparse.csr_array(cells, (len(bags.sizes), len(table)))
        return matrix @ (table if projection is None else table @ projection)

    @cached_property
    def _vector_table(self) -> tuple[Ints, Floats]:
        """Each word's row in a table of only the vectors that the batch uses, and that table."""
        rows = self._word_vectors.find_words(self._words)
        used_rows, word_row = np.unique(rows, return_inverse=True)
        return word_row, self._word_vectors.centred(used_rows)


def _split(*columns: pa.ChunkedArray) -> tuple[list[str], list[_Words]]:
    """Return the distinct words of all the columns, and the words of each column.

    Full stops are dropped first, so that `U.S.` is the one word `US`.
    """
    texts = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string())
    text, word, distinct_words = words_of_column(pc.replace_substring(texts, ".", ""))
    first_texts = np.cumsum([0, *map(len, columns)])
    in_column = []
    for first_text, next_first_text in pairwise(first_texts):
        start, stop = np.searchsorted(text, [first_text, next_first_text])
        in_column.append(_Words(text[start:stop] - first_text, word[start:stop]))
    return distinct_words, in_column


def _text_span(context: Context, mention_block: Ints) -> tuple[Ints, Ints]:
    """Return the first token of each block's text, and the one after its last."""
    document_start, document_stop = context.document
    opens_block = np.diff(mention_block, prepend=-1) != 0
    closes_block = np.diff(mention_block, append=-1) != 0
    start = np.maximum(context.first - TEXT_MARGIN, document_start)
    stop = np.minimum(context.after + TEXT_MARGIN, document_stop)
    return start[opens_block], stop[closes_block]


def _near_spans(context: Context) -> list[tuple[Ints, Ints]]:
    """Return the span of tokens before each mention, and that after it."""
    document_start, document_stop = context.document
    before = (np.maximum(context.first - NEAR_TOKENS, document_start), context.first)
    after = (context.after, np.minimum(context.after + NEAR_TOKENS, document_stop))
    return [before, after]


def _words_in(spans: list[tuple[Ints, Ints]], context: Context, in_tokens: _Words) -> _Words:
    """Return the words in spans of tokens. The i-th span of each of `spans` is part of text i.

    `in_tokens` has the words of each distinct token, which are several if it has a hyphen.
    """
    owner, position = np.hstack([expand(start, stop) for start, stop in spans])
    token = context.tokens.word[position]
    offsets = offsets_of(in_tokens.owner, len(context.tokens.words))
    start = offsets[token]
    stop = np.minimum(offsets[token + 1], start + MAX_TOKEN_WORDS)
    occurrence, item = expand(start, stop)
    return _Words(owner[occurrence], in_tokens.word[item])
