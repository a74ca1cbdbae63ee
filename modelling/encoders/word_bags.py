"""Texts as bags of words, which are ragged arrays of rows of the word vectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.vectors import unit
from modelling.knowledge.vector_table import VectorTable
from modelling.text.tokeniser import content_words


class Bags(NamedTuple):
    """The words of several bags, in any order. Both arrays are [words]."""

    owner: Ints
    """The bag that each word is in."""
    word: Ints
    """Each word's row in the word vectors."""

    @classmethod
    def of(cls, texts: Sequence[str], words: VectorTable) -> "Bags":
        """Make a bag of each text's content words that have a vector."""
        split = [content_words(text) for text in texts]
        owner = np.repeat(np.arange(len(split)), [len(text) for text in split])
        rows = words.find_words(word for text in split for word in text)
        return cls(owner, rows).filter(rows >= 0)

    @classmethod
    def merged(cls, parts: Sequence["Bags"]) -> "Bags":
        """Put the words of several sets of the same bags together."""
        owner = np.concatenate([part.owner for part in parts])
        return cls(owner, np.concatenate([part.word for part in parts]))

    def filter(self, is_kept: np.ndarray) -> "Bags":
        """Return the same bags with only the words that a mask picks."""
        return Bags(self.owner[is_kept], self.word[is_kept])

    def directions(self, count: int, words: VectorTable) -> Floats:
        """Return the unit mean vector of each of `count` bags, or zero, [count, dim]."""
        return unit(words.sums(self.owner, self.word, count))
