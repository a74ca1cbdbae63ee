"""The one tokeniser: where words and tokens begin and end.

A **word** is a run of letters and digits with their marks, and with any invisible characters inside
it, such as a soft hyphen. In a script that is written without spaces it is one character with its
marks and vowels. Names are compared word by word.

A **token** is a word, several words joined by a hyphen, a full stop or an underscore, or a sign.
A mention's context is counted in tokens. "U.S.-based" has three words, and the tokens "U.S", ".",
"-" and "based".
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from kgel_common.arrays import Ints
from modelling.data.indices import stable_order
from modelling.data.ragged import expand
from modelling.text.stop_words import STOP_WORDS
from modelling.text.stretches import code_points, numbered_stretches
from modelling.text.utf8 import IS_ALPHANUMERIC_BYTE, bytes_of, texts_of

UNSPACED = r"[\p{L}&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Yi}\p{Line_Break=SA}]--\u02bc]"
"""The letters that are written without spaces. SA is Unicode's class of Thai and its like."""
_MARK = r"[\p{M}\uff9e\uff9f--\p{Variation_Selector}]"
"""An accent or a vowel sign. Half-width kana have two that Unicode counts as letters."""
_INVISIBLE = r"[\p{Cf}\p{Variation_Selector}]"
_LETTERS = rf"[\p{{L}}\p{{N}}--{UNSPACED}][\p{{L}}\p{{N}}{_MARK}--{UNSPACED}]*+"
_SPACED_WORD = rf"{_LETTERS}(?:{_INVISIBLE}++(?:{_MARK}++(?:{_LETTERS})?|{_LETTERS}))*+"
_CLUSTER = (
    r"\p{Logical_Order_Exception}?"  # A vowel that is written before its consonant.
    rf"{UNSPACED}(?:\p{{InSC=Invisible_Stacker}}{UNSPACED}|{_MARK}|\p{{InPC=Right}})*+"
)
"""A character of an unspaced script, with all that no word boundary can part from it."""
WORD = regex.compile(rf"({_SPACED_WORD}|{_CLUSTER})", regex.V1)
TOKEN = regex.compile(rf"({_SPACED_WORD}(?:[-._]{_SPACED_WORD})*+|{_CLUSTER}|'s\b|\S|\n)", regex.V1)
"""Each pattern is one group, so that `split` keeps what it matches."""
SENTENCE_ENDS = frozenset("\n.!?\u3002\uff01\uff1f\u061f\u06d4\u0964\u0965\u0589\u1362\u104b\u17d4")
"""Those of Latin, Chinese, Arabic, Indic, Armenian, Ethiopic, Burmese and Khmer text."""

_LATIN = "".join(map(chr, [*range(0xAD), *range(0xAE, 0x250), *range(0x2010, 0x2028), 0x20AC]))
"""Latin letters and the usual signs. None is a mark or invisible, as the soft hyphen at AD is."""
_BEYOND_LATIN = re.compile(f"[^{re.escape(_LATIN)}]")


def _within_latin(character_class: str) -> str:
    """Return a class of Unicode's as a list of its Latin characters, which `re` can read."""
    return f"[{re.escape(''.join(regex.findall(character_class, _LATIN)))}]"


_LATIN_WORD = _within_latin(r"[\p{L}\p{N}]") + "++"
_LATIN_POSSESSIVE = "'s(?!" + _within_latin(r"\w") + ")"
_LATIN_SIGN = _within_latin(r"[\S\n]")
_FOR_LATIN = {
    WORD: re.compile(f"({_LATIN_WORD})"),
    TOKEN: re.compile(f"({_LATIN_WORD}(?:[-._]{_LATIN_WORD})*+|{_LATIN_POSSESSIVE}|{_LATIN_SIGN})"),
}
"""What each pattern comes to in a text of only those characters. These are much faster."""
_TABLE_SIZE = ord(max(_LATIN)) + 2
"""A table by code point has one last row for all the characters above these."""


def _table_of(character_class: str) -> np.ndarray:
    """Return whether each code point is a Latin character of a class."""
    table = np.zeros(_TABLE_SIZE, bool)
    table[code_points("".join(regex.findall(character_class, _LATIN)))] = True
    return table


_IS_LATIN = _table_of(r"[\s\S]")
_IS_LETTER = _table_of(r"[\p{L}\p{N}]")
_IS_JOINER = _table_of(r"[-._]")
_IS_VISIBLE = _table_of(r"[\S\n]")
_BLOCKS_POSSESSIVE = _table_of(r"\w")
_UNSPACED_CHARACTER = regex.compile(UNSPACED, regex.V1)
_BYTES = np.arange(256, dtype=np.uint8)
_SIGNS_AS_SPACES = np.where(IS_ALPHANUMERIC_BYTE | (_BYTES >= 0x80), _BYTES, np.uint8(ord(" ")))
"""For each byte of UTF-8: a space if it is an ASCII sign, and else the byte itself."""


def words(text: str) -> list[str]:
    """Return the words of a text."""
    return _fastest(WORD, text).findall(text)


def word_matches(text: str, start: int, stop: int) -> Sequence[regex.Match[str] | re.Match[str]]:
    """Return the words of a part of a text, with their offsets in the whole."""
    return [*_fastest(WORD, text[start:stop]).finditer(text, start, stop)]


def has_unspaced_script(text: str) -> bool:
    """Return whether a text has a character of a script that is written without spaces."""
    return bool(_UNSPACED_CHARACTER.search(text))


def is_content(token: str) -> bool:
    """Return whether a token can say something of a topic: it is no stop word, number or sign."""
    if len(token) == 1:
        return has_unspaced_script(token)
    return token.lower() not in STOP_WORDS and (token.isalpha() or any(map(str.isalpha, token)))


def content_words(text: str) -> list[str]:
    """Return the tokens of a text that can say something of its topic."""
    return [token for token in _fastest(TOKEN, text).findall(text) if is_content(token)]


def words_of_column(texts: pa.ChunkedArray) -> tuple[Ints, Ints, list[str]]:
    """Return what `words` gives for each text of a column, many times as fast.

    The result is each word's text, [words]; each word's index among the distinct words, [words];
    and the distinct words. Arrow splits at ASCII's signs, so Python sees each piece only once.
    """
    data, offsets = bytes_of(texts.combine_chunks())
    split = pc.ascii_split_whitespace(texts_of(_SIGNS_AS_SPACES[data], offsets))
    text_of_piece = pc.list_parent_indices(split).to_numpy().astype(np.int64)
    pieces = split.flatten().dictionary_encode()

    of_piece = [
        (piece,) if piece and piece.isascii() else words(piece)
        for piece in pieces.dictionary.to_pylist()
    ]
    distinct = pa.array(list(chain.from_iterable(of_piece)), pa.string()).dictionary_encode()
    bounds = np.cumsum([0, *map(len, of_piece)])

    which = pieces.indices.to_numpy()
    piece, position = expand(bounds[which], bounds[which + 1])
    word = distinct.indices.to_numpy().astype(np.int64)[position]
    return text_of_piece[piece], word, distinct.dictionary.to_pylist()


def _fastest(pattern: regex.Pattern[str], text: str) -> regex.Pattern[str] | re.Pattern[str]:
    """Return `pattern`, or a faster one that splits this text alike."""
    is_latin = text.isascii() or not _BEYOND_LATIN.search(text)
    return _FOR_LATIN[pattern] if is_latin else pattern


def _spans(text: str, pattern: regex.Pattern[str]) -> tuple[Ints, Ints]:
    """Return where each match of WORD or TOKEN begins and ends.

    numpy finds those of the Latin lines, and the pattern itself only those of the others.
    """
    points = code_points(text).clip(max=_TABLE_SIZE - 1).astype(np.int64)
    is_inside, goes_on = _latin_words(points) if pattern is WORD else _latin_tokens(points)
    line_bounds = np.concatenate([[-1], np.flatnonzero(points == ord("\n")), [len(text)]])
    other_lines = np.unique(np.searchsorted(line_bounds, np.flatnonzero(~_IS_LATIN[points])))
    spans = []
    for line in other_lines.tolist():
        start = line_bounds[line - 1] + 1
        stop = line_bounds[line]
        is_inside[start:stop] = False
        # The pieces are gaps and matches in turn, so their lengths give the offsets.
        lengths = np.fromiter(map(len, pattern.split(text[start:stop])), np.int64)
        spans.append(start + lengths.cumsum()[:-1].reshape(-1, 2))

    starts = np.flatnonzero(is_inside & ~goes_on)
    ends = np.flatnonzero(is_inside & ~_of_next(goes_on)) + 1
    if not spans:
        return starts, ends
    all_spans = np.vstack([np.column_stack([starts, ends]), *spans])
    order = stable_order(all_spans[:, 0])
    return all_spans[order, 0], all_spans[order, 1]


def _latin_words(points: Ints) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each character is in a word, and whether in that of the character before."""
    is_letter = _IS_LETTER[points]
    return is_letter, is_letter & _of_previous(is_letter)


def _latin_tokens(points: Ints) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each character is in a token, and whether in that of the character before."""
    is_possessive = (points == ord("s")) & _of_previous(points == ord("'"))
    is_possessive &= ~_of_next(_BLOCKS_POSSESSIVE[points])
    is_letter = _IS_LETTER[points] & ~is_possessive
    is_joined = is_letter | (_IS_JOINER[points] & _of_previous(is_letter) & _of_next(is_letter))
    return _IS_VISIBLE[points], is_possessive | (is_joined & _of_previous(is_joined))


def _of_previous(flags: np.ndarray) -> np.ndarray:
    return np.append(False, flags)[:-1]


def _of_next(flags: np.ndarray) -> np.ndarray:
    return np.append(flags, False)[1:]


@dataclass(frozen=True)
class Tokens:
    """The tokens, or the words, of several texts that are joined by line ends."""

    text: str
    """The joined texts, which `start` and `end` point into."""
    words: list[str]
    """The distinct tokens."""
    word: Ints
    """Each token's index in `words`, [tokens]."""
    start: Ints
    """Each token's first character, [tokens]."""
    end: Ints
    """The character after each token's last, [tokens]."""
    text_start: Ints
    """Where each text begins, and where one after the last would, [texts + 1]."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Tokens":
        """Split texts into tokens."""
        return cls._split(texts, TOKEN)

    @classmethod
    def words_of(cls, texts: Sequence[str]) -> "Tokens":
        """Split texts into words."""
        return cls._split(texts, WORD)

    @classmethod
    def _split(cls, texts: Sequence[str], pattern: regex.Pattern[str]) -> "Tokens":
        joined = "\n".join(texts)
        start, end = _spans(joined, pattern)
        distinct, word = numbered_stretches(joined, start, end)
        text_start = np.cumsum([0, *(len(text) + 1 for text in texts)])
        return cls(joined, distinct, word, start, end, text_start)

    def where(self, test: Callable[[str], bool]) -> np.ndarray:
        """Return whether each token passes a test, [tokens]. It is run once on each spelling."""
        return np.fromiter(map(test, self.words), bool, len(self.words))[self.word]

    @property
    def ends_sentence(self) -> np.ndarray:
        """Whether each token ends a sentence, [tokens]."""
        return self.where(SENTENCE_ENDS.__contains__)
