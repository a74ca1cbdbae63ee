"""The words around each mention, as rows of a vector table."""

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.corpus import Corpus
from modelling.data.ragged import windows
from modelling.knowledge.vector_table import VectorTable
from modelling.text.tokeniser import Tokens, is_content

NEAR_TOKENS = 3
"""The tokens on each side that go into a mention's vector f: enough for its phrase."""
MAX_MENTION_TOKENS = 16
"""Only so many of a mention's tokens go into its vector, so that one long span costs no memory."""


class Context:
    """A corpus's tokens, and where each mention stands among them."""

    def __init__(self, corpus: Corpus) -> None:
        tokens = Tokens.of(corpus.documents["text"].to_pylist())
        text_start = tokens.text_start[corpus.document]
        start = text_start + corpus.mentions["start_offset"].to_numpy()
        end = text_start + corpus.mentions["end_offset"].to_numpy()
        token_offsets = np.searchsorted(tokens.start, tokens.text_start)

        self.tokens = tokens
        self.first = np.searchsorted(tokens.end, start, "right")
        """Each mention's first token, [mentions]."""
        self.after = np.searchsorted(tokens.start, end)
        """The token after each mention's last, [mentions]."""
        self.document = (token_offsets[corpus.document], token_offsets[corpus.document + 1])
        """The first token of each mention's document, and the one after its last, [mentions]."""

    def content(self, words: VectorTable, side: int) -> Ints:
        """Return the rows of the known content words around each mention, [mentions, 2 * side].

        Up to `side` words before it and as many after meet in the middle, with -1 at the ends.
        """
        rows = self._rows_in(words)
        kept = np.flatnonzero(self.tokens.where(is_content) & (rows >= 0))
        rows = rows[kept]
        document_start = np.searchsorted(kept, self.document[0])
        document_stop = np.searchsorted(kept, self.document[1])
        mention_start = np.searchsorted(kept, self.first)
        mention_stop = np.searchsorted(kept, self.after)

        count = len(rows)
        backwards = windows(rows[::-1], count - mention_start, count - document_start, side)
        forwards = windows(rows, mention_stop, document_stop, side)
        return np.hstack([backwards[:, ::-1], forwards])

    def surroundings(self, words: VectorTable) -> Floats:
        """Return the mean vectors before, in and after each mention, [mentions, 3 * dim].

        They stay within the sentence, and keep stop words.
        """
        rows = self._rows_in(words)
        sentence_ends = np.flatnonzero(self.tokens.ends_sentence) + 1
        bounds = np.concatenate([[0], sentence_ends, [len(rows)]])
        sentence_start = bounds[np.searchsorted(sentence_ends, self.first, "right")]
        sentence_stop = bounds[np.searchsorted(sentence_ends, self.after, "right") + 1]

        near_start = np.maximum(self.first - NEAR_TOKENS, sentence_start)
        spans = (
            windows(rows, near_start, self.first, NEAR_TOKENS),
            windows(rows, self.first, self.after, MAX_MENTION_TOKENS),
            windows(rows, self.after, sentence_stop, NEAR_TOKENS),
        )
        return np.hstack([words.means(span) for span in spans])

    def _rows_in(self, words: VectorTable) -> Ints:
        """Return each token's row in a table, or -1, [tokens]."""
        return words.find_words(self.tokens.words)[self.tokens.word]
