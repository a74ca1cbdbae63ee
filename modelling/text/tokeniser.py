"""Tokens, and the words that count as context."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kgel_common.arrays import Ints
from modelling.text.normaliser import MARKS, UNSPACED
from modelling.text.stop_words import STOP_WORDS

_LETTERS = rf"(?:[^\W{UNSPACED}]++|[{MARKS}])++"
TOKEN = re.compile(rf"{_LETTERS}(?:[-.]{_LETTERS})*+|'s\b|\S|\n")
"""A word, one character of a script written without spaces, a sign, or a line's end."""
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_SENTENCE_ENDS = frozenset("\n.!?\u3002\uff01\uff1f")


def is_content(token: str) -> bool:
    """Not a stop word, a number or a lone sign."""
    if len(token) == 1:
        return bool(_IS_UNSPACED(token))
    return token.lower() not in STOP_WORDS and (token.isalpha() or any(map(str.isalpha, token)))


def content_words(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if is_content(token)]


@dataclass(frozen=True)
class Tokens:
    """The tokens of several texts, as if joined by line ends."""

    words: list[str]
    """The distinct tokens."""
    word: Ints
    """Each token's place in `words`."""
    start: Ints
    end: Ints
    text_start: Ints
    """Where each text begins, in characters, and where one after the last would."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Tokens":
        # Splitting keeps the gaps too, so the pieces' lengths give the offsets.
        pieces = re.split(f"({TOKEN.pattern})", "\n".join(texts))
        ends = np.fromiter(map(len, pieces), np.int64, len(pieces)).cumsum()
        tokens = pieces[1::2]
        place = {word: at for at, word in enumerate(dict.fromkeys(tokens))}
        word = np.fromiter(map(place.__getitem__, tokens), np.int64, len(tokens))
        text_start = np.cumsum([0, *(len(text) + 1 for text in texts)])
        return cls(list(place), word, ends[:-1:2], ends[1::2], text_start)

    def where(self, test: Iterable[bool]) -> np.ndarray:
        """Spread one answer for each distinct token over all the tokens."""
        return np.fromiter(test, bool, len(self.words))[self.word]

    @property
    def ends_sentence(self) -> np.ndarray:
        return self.where(word in _SENTENCE_ENDS for word in self.words)
