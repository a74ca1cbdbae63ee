"""The one normaliser: two names are the same if they normalise alike."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from modelling.text.tokeniser import words
from modelling.text.utf8 import IS_ALPHANUMERIC_BYTE, bytes_of, texts_of

type Texts = pa.Array | pa.ChunkedArray

QUALIFIED = r"^(.+?)( \(.*\)|, .*)$"
"""A name with a qualifier. The first group is the name without it."""
STEM_LENGTH = 6
"""Words that begin with the same so many letters count as one term, which needs no stemmer."""
CACHED_WORDS = 1 << 15
"""So many normalised words are remembered: most of those in a language's running text."""

_ACCENTS = (
    r"(?!(?<=\u0438)\u0306)"  # A Cyrillic short i is a letter of its own.
    r"[\p{Block=Combining_Diacritical_Marks}\p{Block=Combining_Diacritical_Marks_Supplement}"
    r"\p{InSC=Nukta}\p{Variation_Selector}\u0640[\p{M}&&[\p{scx=Arabic}\p{Hebrew}\p{Syriac}]]]"
)
"""The marks that writers may leave out. The vowel signs of other scripts make another word."""
_ACCENT = regex.compile(_ACCENTS, regex.V1)
_ACCENT_OR_SIGN = regex.compile(rf"[^\p{{L}}\p{{N}}\p{{M}}]|{_ACCENTS}", regex.V1)
_ASCII_SIGNS = re.compile(r"[^a-z0-9]+")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "\u02bc": ""}
    | {"\u06cc": "\u064a", "\u0649": "\u064a", "\u06a9": "\u0643"}  # Arabic's yeh and kaf.
)
"""Letters that are also written as others, which Unicode does not take them apart into."""
_SYMBOLS = regex.compile(r"^\.(?=\w)|[#*]|[\p{Sm}\p{Sc}--[<>=|~]]", regex.V1)


def normalise(names: Iterable[str]) -> list[str]:
    """Return each name without case, accents, spaces or signs: `São Paulo` as `saopaulo`.

    A name normalises to its normalised words end to end. So a sign goes before Unicode can spell
    it out in letters, as it would `™` or `℃`.
    """
    normalised = []
    for name in names:
        if name.isascii():
            plain = name.lower().replace(" ", "")
            normalised.append(plain if plain.isalnum() else _ASCII_SIGNS.sub("", plain))
        else:
            normalised.append("".join(map(_normalise_word, words(name))))
    return normalised


def accents(name: str) -> list[str]:
    """Return the marks that `normalise` takes off a name, in order."""
    return [] if name.isascii() else _ACCENT.findall(unicodedata.normalize("NFD", name))


def symbols(name: str) -> list[str]:
    """Return the signs that tell a name from its signless twin: `C++` from `C`, or `.NET`."""
    if name.isascii() and name.replace(" ", "").isalnum():
        return []
    return _SYMBOLS.findall(unicodedata.normalize("NFKC", name))


def normalise_column(names: Texts) -> pa.ChunkedArray:
    """Return what `normalise` does, fast enough for all the names of a knowledge base."""
    chunks = names.chunks if isinstance(names, pa.ChunkedArray) else [names]
    normalised = [_normalise_chunk(chunk) for chunk in chunks if len(chunk)]
    return pa.chunked_array(normalised, pa.string())


def stems(words: Iterable[str]) -> list[str]:
    """Return the term that each word counts as: the start of its normalised form."""
    return [word[:STEM_LENGTH] for word in normalise(words)]


def unqualified(names: Texts) -> Texts:
    """Return names without their qualifiers: `Mercury (planet)` and `Paris, Texas` lose theirs."""
    return pc.replace_substring_regex(names, QUALIFIED, r"\1")


@lru_cache(CACHED_WORDS)
def _normalise_word(word: str) -> str:
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    return _ACCENT_OR_SIGN.sub("", folded).translate(_PLAIN_LETTERS)


def _normalise_chunk(names: pa.Array) -> pa.Array:
    """Normalise the ASCII names as one run of bytes, and hand the others to `normalise`."""
    data, offsets = bytes_of(pc.ascii_lower(names))
    is_kept = IS_ALPHANUMERIC_BYTE[data]
    kept_before = np.append(np.int32(0), is_kept.cumsum(dtype=np.int32))
    as_ascii = texts_of(data[is_kept], kept_before[offsets])

    is_other = pc.invert(pc.string_is_ascii(names))
    others = pa.array(normalise(names.filter(is_other).to_pylist()), pa.string())
    return pc.replace_with_mask(as_ascii, is_other, others)
