"""Many short texts as numbered words, in flat arrays."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.indices import search
from modelling.data.ragged import expand, offsets_of
from modelling.text.normaliser import normalise
from modelling.text.tokeniser import UNSPACED

SIGNS = "!-/:-@[-`{-\u00bf\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\uff1a-\uff20"
"""Unicode's own classes would take longer to compile than a short text takes to link."""


@dataclass(frozen=True)
class Bags:
    """The distinct terms of each of several texts."""

    owner: Ints
    term: Ints
    word: Ints
    """One of the words behind each."""
    offsets: Ints
    keys: Ints

    @classmethod
    def of(cls, owner: Ints, word: Ints, term_of: Ints, count: int) -> "Bags":
        counted = term_of[word] >= 0
        owner, word = owner[counted], word[counted]
        keys, first = np.unique(owner << 32 | term_of[word], return_index=True)
        return cls(
            owner[first], term_of[word[first]], word[first], offsets_of(owner[first], count), keys
        )

    def spread(self, texts: Ints) -> tuple[Ints, Ints]:
        """The items of each of `texts`, and before them which of those it is."""
        return expand(self.offsets[texts], self.offsets[texts + 1])

    def has(self, owner: Ints, term: Ints) -> np.ndarray:
        return search(owner << 32 | term, self.keys) >= 0


def numbered_words(*columns: pa.ChunkedArray) -> tuple[pa.Array, list[tuple[Ints, Ints]]]:
    """The distinct words; and for each word of each column, its text and its place among those."""
    owners, words = zip(*map(_words, columns), strict=True)
    coded = pc.dictionary_encode(pa.concat_arrays(words))
    numbers = np.split(coded.indices.to_numpy(), np.cumsum([len(some) for some in words])[:-1])
    return coded.dictionary, list(zip(owners, numbers, strict=True))


def _words(texts: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each word of the texts, and before it which text it is in. `U.S.` is one word."""
    spaced = pc.replace_substring_regex(texts, f"[{UNSPACED}]", r" \0 ")
    spaced = pc.replace_substring_regex(pc.replace_substring(spaced, ".", ""), f"[{SIGNS}]", " ")
    split = pc.ascii_split_whitespace(spaced).combine_chunks()
    return pc.list_parent_indices(split).to_numpy().astype(np.int64), split.flatten()


def capitals(names: pa.ChunkedArray) -> pa.ChunkedArray:
    """`Bank of New York` as `bny`."""
    kept = ("".join(filter(str.isupper, name)) for name in names.to_pylist())
    return pa.chunked_array([normalise(kept)], pa.string())
