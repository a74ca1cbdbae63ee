"""The character 3-grams of names.

Each word is normalised and padded with a space at both ends, so `Rio` has " ri", "rio" and "io ",
a word of one letter has a 3-gram too, and the order of words does not matter. In a script with
no spaces a word is a single character, which says little, so each two neighbours also count as a
word.
"""

import numpy as np
import pyarrow as pa
from scipy import sparse

from kgel_common.arrays import Ints
from modelling.data.indices import INDEX_BITS, pair_keys
from modelling.text.normaliser import normalise
from modelling.text.stretches import code_points
from modelling.text.tokeniser import has_unspaced_script, words_of_column

CODE_POINT_BITS = 21
"""Holds any character, so a 3-gram fits in one 64-bit key."""


def count_grams(texts: pa.Array | pa.ChunkedArray) -> tuple[Ints, sparse.csc_array]:
    """Return the sorted keys of the texts' 3-grams, and how often each has each, [texts, grams]."""
    column = texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])
    text, word, spellings = _with_unspaced_pairs(*words_of_column(column))
    keys, word_of_key = _grams_of_words(normalise(spellings))
    encoded = pa.array(keys).dictionary_encode()  # Hashing is much faster than sorting them all.
    distinct, rank = np.unique(encoded.dictionary.to_numpy(), return_inverse=True)
    gram = rank[encoded.indices.to_numpy()]

    words_in_texts = _counts(text, word, (len(texts), len(spellings)))
    grams_in_words = _counts(word_of_key, gram, (len(spellings), len(distinct)))
    return distinct, (words_in_texts @ grams_in_words).tocsc()


def idf(name_counts: Ints, total: int) -> np.ndarray:
    """Return the inverse document frequency, smoothed as scikit-learn's is."""
    return np.log((1 + total) / (1 + name_counts)) + 1


def _counts(row: Ints, column: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """Return how often each pair of a row and a column occurs."""
    pairs = row.astype(np.int32), column.astype(np.int32)
    return sparse.csr_array((np.ones(len(row), np.int32), pairs), shape)


def _with_unspaced_pairs(
    text: Ints, word: Ints, spellings: list[str]
) -> tuple[Ints, Ints, list[str]]:
    """Add a word for each two neighbouring words of a script with no spaces."""
    tested = [not spelling.isascii() and has_unspaced_script(spelling) for spelling in spellings]
    is_unspaced = np.array(tested, bool)[word]
    first = np.flatnonzero(is_unspaced[:-1] & is_unspaced[1:] & (text[:-1] == text[1:]))
    pairs, pair = np.unique(pair_keys(word[first], word[first + 1]), return_inverse=True)
    halves = zip(*np.divmod(pairs, 1 << INDEX_BITS), strict=True)
    joined = [spellings[left] + spellings[right] for left, right in halves]
    return np.append(text, text[first]), np.append(word, len(spellings) + pair), spellings + joined


def _grams_of_words(words: list[str]) -> tuple[Ints, Ints]:
    """Return the keys of the words' 3-grams end to end, and each one's word."""
    padded = f" {' '.join(words)} "
    points = code_points(padded).astype(np.int64)
    keys = (points[:-2] << CODE_POINT_BITS | points[1:-1]) << CODE_POINT_BITS | points[2:]
    # Each character of a word is the middle of one 3-gram.
    is_space = points[1:-1] == ord(" ")
    return keys[~is_space], is_space.cumsum()[~is_space]
