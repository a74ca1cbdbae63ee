"""The character 3-grams of names.

Each word is normalised and padded with a space at both ends, so `Rio` has " ri", "rio" and "io ",
a word of one letter has a 3-gram too, and the order of words does not matter. In a script with
no spaces a word is a single character, which says little, so each two neighbours also count as a
word.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Ints
from modelling.data.indices import INDEX_BITS, pair_keys
from modelling.data.ragged import expand
from modelling.text.normaliser import normalise
from modelling.text.tokeniser import has_unspaced_script, words_of_column

CODE_POINT_BITS = 21
"""Holds any character, so a 3-gram fits in one 64-bit key."""


class GramCounts(NamedTuple):
    """How often each text has each 3-gram, ordered by 3-gram and then by text."""

    keys: Ints
    """The keys of the distinct 3-grams, sorted."""
    gram: Ints
    """An index in `keys`, [pairs]."""
    text: Ints
    count: Ints


def count_grams(texts: pa.Array | pa.ChunkedArray) -> GramCounts:
    """Count the 3-grams of each text."""
    column = texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])
    text_of_word, word, spellings = _with_unspaced_pairs(*words_of_column(column))
    keys, bounds = _grams_of_words(normalise(spellings))
    grams, gram = np.unique(keys, return_inverse=True)
    owner, position = expand(bounds[word], bounds[word + 1])
    pairs, count = np.unique(pair_keys(gram[position], text_of_word[owner]), return_counts=True)
    return GramCounts(grams, *np.divmod(pairs, 1 << INDEX_BITS), count)


def _with_unspaced_pairs(
    text: Ints, word: Ints, spellings: list[str]
) -> tuple[Ints, Ints, list[str]]:
    """Add a word for each two neighbouring words of a script with no spaces."""
    is_unspaced = np.fromiter(map(has_unspaced_script, spellings), bool, len(spellings))[word]
    first = np.flatnonzero(is_unspaced[:-1] & is_unspaced[1:] & (text[:-1] == text[1:]))
    pairs, pair = np.unique(pair_keys(word[first], word[first + 1]), return_inverse=True)
    halves = zip(*np.divmod(pairs, 1 << INDEX_BITS), strict=True)
    joined = [spellings[left] + spellings[right] for left, right in halves]
    return np.append(text, text[first]), np.append(word, len(spellings) + pair), spellings + joined


def _grams_of_words(words: list[str]) -> tuple[Ints, Ints]:
    """Return the keys of the words' 3-grams end to end, and the `offsets` of each word's."""
    padded = f" {' '.join(words)} "
    points = np.frombuffer(padded.encode("utf-32-le"), np.uint32).astype(np.int64)
    keys = (points[:-2] << CODE_POINT_BITS | points[1:-1]) << CODE_POINT_BITS | points[2:]
    # Each character of a word is the middle of one 3-gram.
    return keys[points[1:-1] != ord(" ")], np.cumsum([0, *map(len, words)])
