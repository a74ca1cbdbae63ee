"""Which words may be inflected forms of one another, in any language.

Two words may be if they share a stem and differ in a short ending: `Berlins` and `Berlin`,
`anomalies` and `anomaly`, or a Korean name with and without a particle. The scripts of Arabic and
Hebrew also join prepositions to the front of a word. Whether a pair really is one is left to the
caller, which can learn that for each pair of endings.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

MIN_STEM = 4
"""Letters. Shorter stems are shared by chance. A Korean syllable counts as its two or three."""
MAX_ENDING = 3
"""Letters that inflection adds to a stem, or syllables in Korean."""
MAX_BASE_ENDING = 2
"""Letters that the base form has in their place."""
MAX_PREFIX = 2
"""Letters that are joined to the front, such as a conjunction and a preposition."""
MIN_ROOT = 3
"""Letters after such a prefix. Those scripts leave vowels out, so their words are short."""
MAX_BASES = 3
"""Base forms that are tried for one word, which bounds the search for names of several words."""
MIN_RESPELT = 6
"""Letters. A shorter word that loses one is too often another word, as `pain` is `pin`."""
RESPELT = "~"
"""The change of a word that is one of another's `shorter_spellings`."""
_PAIRED_VOWEL = re.compile(r"[aeiou](?=[aeiou])|(?<=[aeiou])[aeiou](?=.)")


class BaseForm(NamedTuple):
    """A word that another may be a form of."""

    word: str
    change: str
    """What turns it into the other, such as `y>ies`, `>s`, or `b<` for a prefix."""


class BaseForms:
    """Finds the base forms of a word among some normalised words."""

    def __init__(self, words: Iterable[str]) -> None:
        """`words` has the commonest first, and those are preferred."""
        self._by_opening: dict[str, list[str]] = defaultdict(list)
        for word in words:
            self._by_opening[word[:MIN_STEM]].append(word)
        self._indexed: dict[str, dict[str, list[str]]] = {}

    def of(self, word: str) -> list[BaseForm]:
        """Return the likeliest base forms of a normalised word: those that differ least."""
        if len(word) < MIN_STEM or word[-1].isdigit():
            return []
        found: dict[str, str] = {}
        if unicodedata.bidirectional(word[0]) in ("R", "AL"):
            for size in range(1, MAX_PREFIX + 1):
                if self._has(word[size:]):
                    found[word[size:]] = f"{word[:size]}<"
        for shorter in shorter_spellings(word):
            if self._has(shorter):
                found[shorter] = RESPELT
        by_stem = self._by_stem(word)
        for stem in _stems(word):
            for base in by_stem.get(stem, ()):
                if base != word and base not in found:
                    found[base] = f"{base[len(stem) :]}>{word[len(stem) :]}"
                    if len(found) >= MAX_BASES:
                        return list(map(BaseForm._make, found.items()))
        return list(map(BaseForm._make, found.items()))

    def _has(self, word: str) -> bool:
        return word in self._by_stem(word).get(word, ())

    def _by_stem(self, word: str) -> dict[str, list[str]]:
        """Return, by stem, the words that open as this one does: the shortest ending first.

        They are indexed when first asked for, so a short text does not wait for a large vocabulary.
        """
        opening = word[:MIN_STEM]
        if opening not in self._by_opening:
            return {}
        if opening not in self._indexed:
            self._indexed[opening] = _by_stem(self._by_opening[opening])
        return self._indexed[opening]


def _by_stem(words: list[str]) -> dict[str, list[str]]:
    words = [word for word in words if len(word) >= MIN_ROOT and not word[-1].isdigit()]
    by_stem = {word: [word] for word in words}
    for cut in range(1, MAX_BASE_ENDING + 1):
        for word in words:
            by_stem.setdefault(_without_last(word, cut), []).append(word)
    return by_stem


def _without_last(word: str, letters: int) -> str:
    """Return a word without its last letters. The mark of a final `й` is no letter of its own."""
    has_mark = unicodedata.combining(word[-1]) > 0
    return word[: len(word) - letters - has_mark]


def shorter_spellings(word: str) -> list[str]:
    """Return a long word without either vowel of a pair: `tumor` is one of `tumour`."""
    if len(word) < MIN_RESPELT:
        return []
    return [word[: vowel.start()] + word[vowel.end() :] for vowel in _PAIRED_VOWEL.finditer(word)]


def _stems(word: str) -> list[str]:
    """Return the word and then the word without each possible ending."""
    if word.isascii():
        return [word[:size] for size in range(len(word), MIN_STEM - 1, -1)][: MAX_ENDING + 1]
    letters = unicodedata.normalize("NFC", word)
    stems = (unicodedata.normalize("NFD", letters[:-cut]) for cut in range(1, MAX_ENDING + 1))
    return [stem for stem in (word, *stems) if len(stem) >= MIN_STEM]
