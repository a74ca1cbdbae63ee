"""Bags of terms: the distinct terms of many short texts, as one ragged array."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import firsts, pair_keys, search
from modelling.data.ragged import expand, offsets_of
from modelling.linkers.best.averages import means

SLOTS_PER_ITEM = 16
"""With so many, the filter lets through about one in twenty of the terms that a bag lacks."""


@dataclass(frozen=True)
class Bags:
    """A bag for each of several texts. An item is one term of one bag. Items are sorted by both."""

    owner: Ints
    """Each item's bag, [items]."""
    term: Ints
    """Each item's term, [items]."""
    word: Ints
    """The first word of the text that counts as that term, [items]."""
    offsets: Ints
    """Where each bag's items begin, [bags + 1]."""

    @classmethod
    def of(cls, owner: Ints, word: Ints, word_term: Ints, count: int) -> "Bags":
        """Return the bags of `count` texts, from each word of those and its `owner` among them.

        `word_term` has the term of each distinct word, or -1 for a word that does not count.
        """
        is_counted = word_term[word] >= 0
        owner = owner[is_counted]
        word = word[is_counted]
        first = firsts(pair_keys(owner, word_term[word]))
        owner = owner[first]
        word = word[first]
        return cls(owner, word_term[word], word, offsets_of(owner, count))

    @cached_property
    def sizes(self) -> Ints:
        """How many terms each bag has, [bags]."""
        return np.diff(self.offsets)

    def items_of(self, bags: Ints) -> tuple[Ints, Ints]:
        """Lay the items of some bags end to end: return each one's index in `bags`, and it."""
        return expand(self.offsets[bags], self.offsets[bags + 1])

    def regrouped(self, items: Ints, owner: Ints, count: int) -> "Bags":
        """Return `count` new bags of some items, given each one's `owner` among them."""
        return Bags(owner, self.term[items], self.word[items], offsets_of(owner, count))

    def has(self, bags: Ints, terms: Ints) -> np.ndarray:
        """Return whether `bags[i]` has `terms[i]`, for each i."""
        has = self._filter[self._slots(bags, terms)]
        unsure = np.flatnonzero(has)
        has[unsure] = search(pair_keys(bags[unsure], terms[unsure]), self._keys) >= 0
        return has

    def share_in(self, bags: Ints, other: "Bags", other_bags: Ints) -> np.ndarray:
        """Return the share of the terms of `bags[i]` that `other_bags[i]` has, for each i."""
        pair, item = self.items_of(bags)
        return means(other.has(other_bags[pair], self.term[item]), pair, len(bags))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Return the sum over each bag's items: from [items] to [bags]."""
        return np.bincount(self.owner, values, len(self.sizes))

    @cached_property
    def _keys(self) -> Ints:
        return pair_keys(self.owner, self.term)

    @cached_property
    def _filter(self) -> np.ndarray:
        """A Bloom filter: whether any item has each slot. It spares most terms a search."""
        is_taken = np.zeros(len(self.sizes) << self._slot_bits, bool)
        is_taken[self._slots(self.owner, self.term)] = True
        return is_taken

    @property
    def _slot_bits(self) -> int:
        """A bag has 2 to this power slots."""
        return (SLOTS_PER_ITEM * len(self.term) // max(len(self.sizes), 1)).bit_length()

    def _slots(self, bags: Ints, terms: Ints) -> Ints:
        return bags << self._slot_bits | terms & ((1 << self._slot_bits) - 1)
