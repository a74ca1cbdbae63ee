"""The names of a knowledge base in memory, sorted by their normalised form."""

import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from functools import cache, partial
from itertools import compress, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.columns import positions_in, with_columns
from modelling.data.indices import pair_keys, search, take_or
from modelling.knowledge.nearest_names import NearestNames
from modelling.knowledge.store import Spelling
from modelling.text.normaliser import normalise_column

COLUMNS = ["alias", "entity", "prior"]
LAST_CHARACTER = chr(sys.maxunicode)
MIN_WEIGHT = 1e-8
"""What is left of a weight below this is only rounding."""


class NameIndex:
    """The aliases, and each entity's own name with and without its qualifier."""

    def __init__(
        self, aliases: pa.Table, entities: pa.Table, saved: Callable[[], NearestNames] | None = None
    ) -> None:
        """`aliases` has alias, entity, prior and any weight; `entities`, entity and both names.

        `saved` reads the index of 3-grams, which is otherwise built when it is first needed.
        """
        full_names = entities["name"]
        short_names = entities["short_name"]
        no_priors = pa.nulls(len(entities), pa.float64())
        short = pa.table([short_names, entities["entity"], no_priors], COLUMNS)
        full = pa.table([full_names, entities["entity"], no_priors], COLUMNS)
        qualified = full.filter(pc.not_equal(short_names, full_names))
        names = pa.concat_tables([aliases.select(COLUMNS), short, qualified])

        keys = normalise_column(names["alias"])
        keys = pc.if_else(pc.equal(keys, ""), names["alias"], keys)  # A name of only signs.
        order = pc.sort_indices(keys)
        self._keys: list[str] = keys.take(order).to_pylist()
        self._names = names.take(order).combine_chunks()
        weights = np.zeros(len(names))
        if "weight" in aliases.column_names:
            weights[: len(aliases)] = aliases["weight"].fill_null(0)
        self._weights = weights[order]
        # A view shares this, so that the index of 3-grams is built once for them all.
        self.by_grams = cache(saved or partial(_nearest_index, self._names["alias"]))

    def next_keys(self, keys: Sequence[str]) -> list[str]:
        """Return, for each key, the first one of the index that does not sort before it, or ""."""
        positions = (bisect_left(self._keys, key) for key in keys)
        count = len(self._keys)
        return [self._keys[position] if position < count else "" for position in positions]

    def spellings(self, keys: Sequence[str]) -> list[list[Spelling]]:
        """Return the names that have each key."""
        return self._names_in(self._ranges(keys))

    def longer(self, keys: Sequence[str], count: int) -> list[list[Spelling]]:
        """Return the first `count` names whose keys begin with each key and go on."""
        ranges = []
        for key in keys:
            start = bisect_right(self._keys, key)
            stop = bisect_left(self._keys, key + LAST_CHARACTER, start)
            ranges.append(range(start, stop)[:count])
        return self._names_in(ranges)

    def _names_in(self, ranges: Sequence[range]) -> list[list[Spelling]]:
        rows = pa.array([row for rows in ranges for row in rows], pa.int64())
        columns = [column.to_pylist() for column in self._names.take(rows).columns]
        found = zip(*columns, strict=True)
        return [list(islice(found, len(rows))) for rows in ranges]

    def weights(self, keys: Sequence[str]) -> list[float]:
        """Return the total weight of each key's aliases."""
        weights = self._weights
        return [float(weights[rows.start : rows.stop].sum()) for rows in self._ranges(keys)]

    def total_weight(self) -> float:
        """Return the total weight of all the aliases."""
        return float(self._weights.sum())

    def weights_by_name(self, keys: Sequence[str]) -> list[dict[str, float]]:
        """Return the total weight of each name that has each key."""
        ranges = self._ranges(keys)
        totals = []
        for rows, spellings in zip(ranges, self._names_in(ranges), strict=True):
            of_name: dict[str, float] = defaultdict(float)
            for row, (name, _, _) in zip(rows, spellings, strict=True):
                of_name[name] += float(self._weights[row])
            totals.append(dict(of_name))
        return totals

    def nearest(self, names: Sequence[str], count: int) -> tuple[Ints, list[str], np.ndarray]:
        """Return the names that are most like each of these. A view may lack some of them."""
        index = self.by_grams()
        query, name, cosine = index.search(names, count)
        return query, index.names.take(name).to_pylist(), cosine

    def without(self, uses: pa.Table) -> "NameIndex":
        """Return the index less some `alias_uses`. An alias left with no weight goes."""
        names = self._names
        alias = positions_in(names["alias"], uses["alias"])
        rows = np.flatnonzero((alias >= 0) & np.array(names["prior"].is_valid()))
        alias = alias[rows]
        entity = positions_in(names["entity"].take(rows), uses["entity"])
        taken = _weights_of_pairs(uses, np.where(entity >= 0, pair_keys(alias, entity), -1))
        taken = np.minimum(taken, self._weights[rows])

        prior = np.array(names["prior"].to_numpy(), np.float64)
        weights = self._weights.copy()
        # The total is not the sum of the weights where a given table's priors add up to under 1.
        listed_share = np.maximum(np.bincount(alias, prior[rows]), MIN_WEIGHT)
        total_before = np.bincount(alias, weights[rows]) / listed_share
        total = (total_before - np.bincount(alias, taken))[alias]
        weights[rows] -= taken
        prior[rows] = np.minimum(weights[rows] / np.maximum(total, MIN_WEIGHT), 1)
        is_kept = np.ones(len(names), bool)
        is_kept[rows] = (taken == 0) | (weights[rows] > MIN_WEIGHT)

        index = copy(self)
        index._names = with_columns(names, prior=pa.array(prior, from_pandas=True))
        index._weights = weights
        return index._filtered(is_kept)

    def without_entities(self, entities: pa.ChunkedArray) -> "NameIndex":
        """Return the index with no name at all for these entities."""
        return self._filtered(positions_in(self._names["entity"], entities) < 0)

    def _filtered(self, is_kept: np.ndarray) -> "NameIndex":
        index = copy(self)
        index._keys = list(compress(self._keys, is_kept.tolist()))
        index._names = self._names.filter(is_kept)
        index._weights = self._weights[is_kept]
        return index

    def _ranges(self, keys: Sequence[str]) -> list[range]:
        known = self._keys
        ranges = []
        for key in keys:
            start = bisect_left(known, key)
            is_known = start < len(known) and known[start] == key
            ranges.append(range(start, bisect_right(known, key, start) if is_known else start))
        return ranges


def _nearest_index(names: pa.ChunkedArray) -> NearestNames:
    return NearestNames(names.unique())


def _weights_of_pairs(uses: pa.Table, pairs: Ints) -> np.ndarray:
    """Return the total weight in `uses` of each pair: the key of an alias's and an entity's row."""
    alias = positions_in(uses["alias"], uses["alias"])
    entity = positions_in(uses["entity"], uses["entity"])
    distinct, pair = np.unique(pair_keys(alias, entity), return_inverse=True)
    return take_or(np.bincount(pair, uses["weight"].to_numpy()), search(pairs, distinct), 0.0)
