"""How the words of some texts are laid out: their case, and what stands between them."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import numbered
from modelling.text.normaliser import normalise
from modelling.text.stretches import numbered_stretches
from modelling.text.tokeniser import SENTENCE_ENDS, Tokens

MAX_SIGNS = 3
"""More signs than this between two words are a rule or a table's border, and in no name."""
MIN_TITLE_WORDS = 3
LONG_WORD = 4
"""A headline capitalises each word of so many letters, and has at least MIN_TITLE_WORDS of them."""
HYPHENS = "-\xad\u2010\u2011\u2013"
APOSTROPHES = "'\u2019"
COMMAS = ",;:\u060c\u061b\u3001\uff0c\uff1a\uff1b"
_LINE_END = re.compile(r"(?:\r\n|[\n\r\v\x85\u2028])[> ]*")
"""With the marks by which an email quotes the next line."""


class Gap(IntEnum):
    """What stands between two words."""

    NOTHING = 0
    SPACE = 1
    LINE_END = 2
    BROKEN_WORD = 3
    """A hyphen at the end of a line, between the two parts of one word."""
    HYPHEN = 4
    APOSTROPHE = 5
    DOT = 6
    """A full stop with no space, as in `U.S` or a web address."""
    SYMBOL = 7
    """A sign that ends the word before, as in `C++`."""
    OTHER = 8
    COMMA = 9
    OPENING = 10
    CLOSING = 11
    FULL_STOP = 12
    PARAGRAPH = 13
    """An empty line, or the edge of a text. No name runs across it."""


class Case(IntEnum):
    """A word's letter case."""

    NONE = 0
    """A number, or a word of a script that has no case."""
    LOWER = 1
    CAPITAL = 2
    UPPER = 3
    UNKNOWN = 4
    """Its place decides its case: it opens a sentence, or is in a headline or a lower-case text."""


class Layout:
    """The words of several texts. Each array is [words], unless it says otherwise."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.tokens = Tokens.words_of(texts)
        self.text: Ints = np.searchsorted(self.tokens.text_start, self.tokens.start, "right") - 1
        """Each word's text."""
        keys, key_of_spelling = numbered(normalise(self.tokens.words))
        self.keys: list[str] = keys
        """The distinct words, normalised."""
        self.key: Ints = key_of_spelling[self.tokens.word]
        """Each word's index in `keys`."""

    def __len__(self) -> int:
        return len(self.key)

    @cached_property
    def gap(self) -> Ints:
        """The `Gap` before each word, and that after the last, [words + 1]."""
        tokens = self.tokens
        gap = np.full(len(self) + 1, Gap.PARAGRAPH)
        inner = gap[1:-1]
        distinct, between = numbered_stretches(tokens.text, tokens.end[:-1], tokens.start[1:])
        inner[:] = np.fromiter(map(_gap_of, distinct), np.int64)[between]
        is_letters = tokens.where(str.isalpha)
        goes_on = is_letters[:-1] & is_letters[1:] & (self.case[1:] != Case.CAPITAL)
        inner[(inner == Gap.BROKEN_WORD) & ~goes_on] = Gap.HYPHEN
        inner[np.diff(self.text) != 0] = Gap.PARAGRAPH
        return gap

    @cached_property
    def case(self) -> Ints:
        """Each word's `Case` as it is written, which is never UNKNOWN."""
        return np.fromiter(map(case_of, self.tokens.words), np.int64)[self.tokens.word]

    @cached_property
    def chosen_case(self) -> Ints:
        """Each word's `Case` where the writer chose it for the word's sake, and else UNKNOWN."""
        is_forced = (self.case == Case.CAPITAL) & (self.opens_sentence | self.is_in_headline)
        is_forced |= (self.case != Case.NONE) & self.is_in_one_case
        return np.where(is_forced, Case.UNKNOWN, self.case)

    @cached_property
    def opens_sentence(self) -> np.ndarray:
        """Whether each word may be the first of a sentence."""
        return np.isin(self.gap[:-1], (Gap.LINE_END, Gap.FULL_STOP, Gap.PARAGRAPH))

    @cached_property
    def is_in_one_case(self) -> np.ndarray:
        """Whether each word's text has no capitals, or its sentence has nothing else."""
        has_capital = self.case >= Case.CAPITAL
        is_lower_text = np.bincount(self.text, has_capital)[self.text] == 0
        has_small_letter = self.tokens.where(lambda word: word != word.upper())
        is_upper = self._per_sentence(has_small_letter) == 0
        return is_lower_text | (is_upper & (self._per_sentence(has_capital) > 1))

    @cached_property
    def is_in_headline(self) -> np.ndarray:
        """Whether each word's sentence capitalises most of its words, and all the long ones."""
        is_long = self.tokens.end - self.tokens.start >= LONG_WORD
        has_no_lower = self._per_sentence(is_long & (self.case == Case.LOWER)) == 0
        capitals = self._per_sentence(is_long & (self.case == Case.CAPITAL))
        lower = self._per_sentence(self.case == Case.LOWER)
        return has_no_lower & (capitals >= MIN_TITLE_WORDS) & (lower < capitals)

    def _per_sentence(self, is_counted: np.ndarray) -> np.ndarray:
        """Return, for each word, how many words of its sentence are counted."""
        sentence = self.opens_sentence.cumsum()
        return np.bincount(sentence, is_counted)[sentence]


def case_of(name: str) -> Case:
    """Return the case of a word or a name. One with some capitals, such as `iPhone`, is CAPITAL."""
    if name.islower():
        return Case.LOWER
    if name == name.lower():
        return Case.NONE
    return Case.UPPER if name.isupper() and len(name) > 1 else Case.CAPITAL


def _gap_of(between: str) -> Gap:
    lines = _LINE_END.split(between)
    signs = [sign for sign in "".join(lines) if unicodedata.category(sign)[0] not in "ZCM"]
    if len(lines) > 2 or len(signs) > MAX_SIGNS or "\u2029" in between:
        return Gap.PARAGRAPH
    if len(lines) == 2 and len(signs) < 2 and lines[0].rstrip() in set(HYPHENS):
        return Gap.BROKEN_WORD
    if not signs:
        if len(lines) == 2:
            return Gap.LINE_END
        return Gap.SPACE if any(map(str.isspace, between)) else Gap.NOTHING
    if len(between) == 1:
        for gap, members in ((Gap.HYPHEN, HYPHENS), (Gap.APOSTROPHE, APOSTROPHES), (Gap.DOT, ".")):
            if between in members:
                return gap
    return _gap_with(signs, between)


def _gap_with(signs: list[str], between: str) -> Gap:
    """Return the kind of a gap that has signs, by the one that parts the words most."""
    categories = set(map(unicodedata.category, signs))
    if between[0] in "+#" and len(between) > 1:
        return Gap.SYMBOL
    if not SENTENCE_ENDS.isdisjoint(signs):
        return Gap.FULL_STOP
    if "Pe" in categories:
        return Gap.CLOSING
    if "Ps" in categories:
        return Gap.OPENING
    return Gap.COMMA if any(sign in COMMAS for sign in signs) else Gap.OTHER
