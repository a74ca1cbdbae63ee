"""The one normaliser: two names are the same if they normalise alike."""

import re
import unicodedata
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelling.text.tokeniser import words
from modelling.text.utf8 import IS_ALPHANUMERIC_BYTE, bytes_of, texts_of

Texts: TypeAlias = pa.Array | pa.ChunkedArray

QUALIFIED = r"^(.+?)( \(.*\)|, .*)$"
"""A name with a qualifier. The first group is the name without it."""
STEM_LENGTH = 6
"""Words that begin with the same so many letters count as one term, which needs no stemmer."""

_NOT_LETTERS = re.compile(r"[\W_]+")
_WITHOUT_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae"})
"""Letters that Unicode does not take apart into a plain letter and a mark."""


def normalise(names: Iterable[str]) -> list[str]:
    """Return each name without case, accents, spaces or signs: `São Paulo` as `saopaulo`.

    A name normalises to its normalised words end to end. So a sign goes before Unicode can spell
    it out in letters, as it would `™` or `℃`.
    """
    normalised = []
    for name in names:
        if name.isascii():
            plain = name.lower().replace(" ", "")
        else:
            decomposed = unicodedata.normalize("NFKD", "".join(words(name)))
            plain = decomposed.casefold().translate(_WITHOUT_STROKES)
        normalised.append(plain if plain.isalnum() else _NOT_LETTERS.sub("", plain))
    return normalised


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


def _normalise_chunk(names: pa.Array) -> pa.Array:
    """Normalise the ASCII names as one run of bytes, and hand the others to `normalise`."""
    data, offsets = bytes_of(pc.ascii_lower(names))
    is_kept = IS_ALPHANUMERIC_BYTE[data]
    kept_before = np.append(np.int32(0), is_kept.cumsum(dtype=np.int32))
    as_ascii = texts_of(data[is_kept], kept_before[offsets])

    is_other = pc.invert(pc.string_is_ascii(names))
    others = pa.array(normalise(names.filter(is_other).to_pylist()), pa.string())
    return pc.replace_with_mask(as_ascii, is_other, others)
