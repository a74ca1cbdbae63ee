"""How alike two names are, from 0 to 1."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Indel, Postfix, Prefix
from rapidfuzz.process import cpdist

from kgel_common.arrays import Ints
from modelling.data.indices import INDEX_BITS, pair_keys
from modelling.data.ragged import expand, maxima, offsets_of
from modelling.knowledge.store import KnowledgeStore
from modelling.text.inflection import MAX_BASE_ENDING, MAX_ENDING, MAX_PREFIX, MIN_STEM
from modelling.text.normaliser import normalise
from modelling.text.tokeniser import words_of_column

COSINE_WEIGHT = 0.35
ALIAS_COVER_WEIGHT = 0.45
MENTION_COVER_WEIGHT = 0.2
"""The three parts of a likeness. A mention more often adds words to its alias than drops some."""
CONFLICT_WEIGHT = 0.3
"""What is lost where each name has words that the other lacks: `heart failure`, `renal failure`."""
MAX_LIKENESS = 0.99
"""Only an alias itself has 1, and not its words in another order."""
MIN_WORD_LIKENESS = 0.7
"""Two words that share less of their letters are different words, and not a typo."""
INFLECTED_WORD_LIKENESS = 0.9
INFLECTED_NAME_LIKENESS = 0.65
"""The least likeness of two words, or of two names, that differ only by inflection."""
MIN_STEM_BYTES = 3
"""In UTF-8, since a letter of a larger script says more. A stem also has two letters or more."""


class _Words(NamedTuple):
    """The words of one name of each pair, end to end. Each array is [words]."""

    pair: Ints
    word: Ints


def likenesses(
    mentions: Sequence[str], aliases: Sequence[str], cosines: np.ndarray, knowledge: KnowledgeStore
) -> np.ndarray:
    """Return the likeness of each mention to its alias, given the cosine of their 3-grams.

    It adds to the cosine how much of each name's words the other has, in any order or form. A
    word counts for little if many entities have it or names do without it, as with `disease`.
    """
    count = len(mentions)
    name, word, spellings = words_of_column(pa.chunked_array([[*mentions, *aliases]], pa.string()))
    normalised = normalise(spellings)
    weights = knowledge.word_weights(normalised)
    keys = np.array([composed(key) for key in normalised], object)
    lengths = np.fromiter(map(len, keys), np.int64, len(keys))
    of_mention = _Words(name[name < count], word[name < count])
    of_alias = _Words(name[name >= count] - count, word[name >= count])

    # Each word of a mention meets each word of its alias.
    offsets = offsets_of(of_alias.pair, count)
    left, right = expand(offsets[of_mention.pair], offsets[of_mention.pair + 1])
    meetings = pair_keys(of_mention.word[left], of_alias.word[right])
    distinct, meeting = np.unique(meetings, return_inverse=True)
    alike = _word_likenesses(keys, lengths, *np.divmod(distinct, 1 << INDEX_BITS))[meeting]

    mention_cover, mention_misses = _cover(
        of_mention, maxima(alike, left, len(of_mention.word), 0.0), weights, count
    )
    alias_cover, alias_misses = _cover(
        of_alias, maxima(alike, right, len(of_alias.word), 0.0), weights, count
    )
    likeness = COSINE_WEIGHT * cosines
    likeness += ALIAS_COVER_WEIGHT * alias_cover + MENTION_COVER_WEIGHT * mention_cover
    likeness *= 1 - CONFLICT_WEIGHT * (1 - np.maximum(mention_cover, alias_cover))
    floor = INFLECTED_NAME_LIKENESS * (mention_misses + alias_misses == 0)
    return np.minimum(floor + (1 - floor) * likeness, MAX_LIKENESS)


def composed(key: str) -> str:
    """Return a key with its letters put together again, so that a Korean syllable is one."""
    return unicodedata.normalize("NFC", key)


def stems_of(key: str) -> list[str]:
    """Return the keys that would give this one with a short ending or prefix."""
    letters = composed(key)
    stems = [letters[:-cut] for cut in range(1, MAX_ENDING + 1)]
    stems += [letters[cut:] for cut in range(1, MAX_PREFIX + 1)]
    return normalise(stem for stem in stems if len(stem) > 1)


def _cover(
    words: _Words, best: np.ndarray, weights: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of each name's words that its pair's other name has, and the words missed.

    `best` is each word's highest likeness to a word of the other name.
    """
    total = np.bincount(words.pair, weights[words.word], count)
    covered = np.bincount(words.pair, best * weights[words.word], count)
    misses = np.bincount(words.pair, best < INFLECTED_WORD_LIKENESS, count) + (total == 0)
    return covered / np.where(total > 0, total, 1), misses


def _word_likenesses(keys: np.ndarray, lengths: Ints, used: Ints, listed: Ints) -> np.ndarray:
    """Return the likeness of each word of a mention, `used`, to a word of an alias, `listed`."""
    pairs = keys[used].tolist(), keys[listed].tolist()
    shared = cpdist(*pairs, scorer=Indel.normalized_similarity, dtype=np.float64)
    stem = cpdist(*pairs, scorer=Prefix.similarity, dtype=np.int64)
    tail = cpdist(*pairs, scorer=Postfix.similarity, dtype=np.int64)
    letter_bytes = np.array([len(key[:1].encode()) for key in keys], np.int64)[listed]
    has_no_case = np.array([key == key.upper() for key in keys], bool)[listed]
    has_digit = np.array([any(map(str.isdigit, key)) for key in keys], bool)

    added = lengths[used] - stem
    lost = lengths[listed] - stem
    is_stem = (stem > 1) & (stem * letter_bytes >= MIN_STEM_BYTES)
    most_lost = np.where(stem >= MIN_STEM, MAX_BASE_ENDING, 1)
    has_ending = is_stem & (added <= MAX_ENDING) & (lost <= most_lost)
    # Scripts with capitals keep a name's first letter first.
    has_prefix = has_no_case & (tail > 1) & (tail == lengths[listed])
    has_prefix &= lengths[used] - tail <= MAX_PREFIX

    alike = np.where(shared >= MIN_WORD_LIKENESS, shared, 0.0)
    alike = np.maximum(alike, INFLECTED_WORD_LIKENESS * (has_ending | has_prefix))
    # A number that differs at all is another number.
    return np.where(has_digit[used] | has_digit[listed], shared == 1, alike)
