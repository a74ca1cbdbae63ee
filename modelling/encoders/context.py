"""The words around each mention, as rows of a vector table."""

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.corpus import Corpus
from modelling.data.ragged import windows
from modelling.knowledge.vector_table import VectorTable
from modelling.text.tokeniser import Tokens, is_content

NEAR = 3
"""Tokens on each side that go into the mention's vector f."""
LONGEST_MENTION = 16


class Context:
    def __init__(self, corpus: Corpus) -> None:
        self.tokens = tokens = Tokens.of(corpus.documents["text"].to_pylist())
        base = tokens.text_start[corpus.document]
        starts, ends = (
            base + corpus.mentions[n].to_numpy() for n in ("start_offset", "end_offset")
        )
        self.first = np.searchsorted(tokens.end, starts, "right")
        """Each mention's first token."""
        self.after = np.searchsorted(tokens.start, ends)
        """The token after its last."""
        edges = np.searchsorted(tokens.start, tokens.text_start)
        self.document = edges[corpus.document], edges[corpus.document + 1]
        """The first token of each mention's document, and the one after its last."""

    def content(self, words: VectorTable, side: int) -> Ints:
        """Up to `side` known content words before each mention, then as many after.

        The two halves meet in the middle of the row, with -1 as padding at its ends.
        """
        tokens = self.tokens
        rows = words.find_words(tokens.words)[tokens.word]
        kept = np.flatnonzero(tokens.where(is_content) & (rows >= 0))
        low, first, after, high = (
            np.searchsorted(kept, at)
            for at in (self.document[0], self.first, self.after, self.document[1])
        )
        backwards = windows(rows[kept][::-1], len(kept) - first, len(kept) - low, side)
        return np.hstack([backwards[:, ::-1], windows(rows[kept], after, high, side)])

    def surroundings(self, words: VectorTable) -> Floats:
        """Three mean vectors side by side: the tokens before, the mention, the tokens after.

        They stay within the sentence, and keep stop words.
        """
        tokens = self.tokens
        rows = words.find_words(tokens.words)[tokens.word]
        stops = np.concatenate([[-1], np.flatnonzero(tokens.ends_sentence), [len(rows) - 1]])
        begins = stops[np.searchsorted(stops[:-1], self.first) - 1] + 1
        ends = stops[np.searchsorted(stops[:-1], self.after)] + 1
        spans = (
            windows(rows, np.maximum(self.first - NEAR, begins), self.first, NEAR),
            windows(rows, self.first, self.after, LONGEST_MENTION),
            windows(rows, self.after, ends, NEAR),
        )
        return np.hstack([words.means(span) for span in spans])
