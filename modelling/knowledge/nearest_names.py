"""The names that are spelt most like a query, by the cosine of TF-IDF of character 3-grams.

The search is exact. `best_names` is its formula, and `nearest_names_kernel` a faster way to the
same bits, so an answer never depends on which of them ran.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from kgel_common.arrays import Floats, Ints
from modelling.data.indices import search, take_or
from modelling.data.ragged import owners
from modelling.knowledge.nearest_names_grams import count_grams, idf

INDEX_TABLES = ("index_grams", "index_postings", "index_names")
"""Those that an index is saved as."""
WORK_BEFORE_KERNEL = 200_000_000
"""numpy compares about so many queries with names in the time that numba takes to start."""
WORK_PER_QUERY = 20_000
"""What numpy's calls cost for one query, counted in such comparisons."""
GROUPS_PER_NAME_FOUND = 32
"""With so many, two of the best names are seldom in one group."""
COSINE_DECIMALS = 5
"""Rounds off the error of 32-bit sums, so that a name's cosine with itself is 1."""


class Nearest(NamedTuple):
    """The names found for some queries, ordered by query and then best first. Each is [found]."""

    query: Ints
    name: Ints
    cosine: Floats


class Terms(NamedTuple):
    """The 3-grams of some queries, ordered by query."""

    offsets: Ints
    """Where each query's terms begin, [queries + 1]."""
    start: Ints
    """Where each term's names begin in the postings, [terms]."""
    stop: Ints
    weight: Floats
    """What each term adds to a name's score, every time that the name has it."""


class NearestNames:
    """An inverted index from each 3-gram to the names that have it.

    The **postings** list each 3-gram's names in ascending order, a name as often as it has the
    3-gram. A name's **scale** is 1 over the length of its TF-IDF vector.
    """

    def __init__(self, names: pa.Array | pa.ChunkedArray) -> None:
        self._use(_index_tables(names))

    @classmethod
    def from_tables(cls, tables: Mapping[str, pa.Table]) -> "NearestNames":
        """Return the index whose `tables` these are."""
        index = cls.__new__(cls)
        index._use(tables)
        return index

    def tables(self) -> dict[str, pa.Table]:
        """Return the index as tables by name, for saving."""
        return dict(self._tables)

    def search(self, queries: Sequence[str], count: int) -> Nearest:
        """Return up to `count` names for each query. A name must share a 3-gram with it.

        Of names that are equally near, the earlier comes first.
        """
        shape = len(queries), min(count, len(self._scale))
        names = np.zeros(shape, np.int64)
        cosines = np.zeros(shape, np.float32)
        if names.size:
            fill = self._fastest_search(len(queries))
            fill(self._terms(queries), self._postings, self._scale, names, cosines)
        is_found = cosines > 0
        rounded = cosines[is_found].round(COSINE_DECIMALS).clip(max=1)
        return Nearest(np.nonzero(is_found)[0], names[is_found], rounded)

    def _use(self, tables: Mapping[str, pa.Table]) -> None:
        self._tables = tables
        self.names = tables["index_names"]["name"].combine_chunks()
        self._keys = tables["index_grams"]["key"].to_numpy()
        self._name_counts = tables["index_grams"]["names"].to_numpy()
        self._starts = tables["index_grams"]["start"].to_numpy()
        self._stops = tables["index_grams"]["stop"].to_numpy()
        self._postings = tables["index_postings"]["name"].to_numpy().view(np.uint32)
        self._scale = tables["index_names"]["scale"].to_numpy().astype(np.float32)
        self._work = 0

    def _terms(self, queries: Sequence[str]) -> Terms:
        """Weigh the queries' 3-grams. One that no name has still adds to its query's length."""
        keys, counts = count_grams(pa.array(queries, pa.string()))
        indexed = search(keys, self._keys)
        rarity = idf(take_or(self._name_counts, indexed, 0), len(self._scale))
        by_query = counts.tocsr()
        offsets = by_query.indptr.astype(np.int64)
        gram = by_query.indices
        weight = by_query.data * rarity[gram] ** 2 * _scales(counts, rarity)[owners(offsets)]
        return Terms(
            offsets=offsets,
            start=take_or(self._starts, indexed[gram], 0),
            stop=take_or(self._stops, indexed[gram], 0),
            weight=weight.astype(np.float32),
        )

    def _fastest_search(self, query_count: int) -> Callable[..., None]:
        """Return the formula until this index has had enough work to pay for loading the kernel."""
        self._work += query_count * (len(self._scale) + WORK_PER_QUERY)
        if self._work < WORK_BEFORE_KERNEL:
            return best_names
        from modelling.knowledge.nearest_names_kernel import best_names_by_block

        return best_names_by_block


def best_names(
    terms: Terms, postings: np.ndarray, scale: Floats, names: Ints, cosines: Floats
) -> None:
    """Fill `names` and `cosines`, which are zeros of [queries, count], with each query's best."""
    count = names.shape[1]
    for query in range(len(names)):
        scores = np.zeros(len(scale), np.float32)
        for term in range(terms.offsets[query], terms.offsets[query + 1]):
            np.add.at(scores, postings[terms.start[term] : terms.stop[term]], terms.weight[term])
        scores *= scale

        found = np.flatnonzero(scores >= _floor(scores, count))
        best = found[np.argsort(-scores[found], kind="stable")[:count]]
        names[query, : len(best)] = best
        cosines[query, : len(best)] = scores[best]


def _floor(scores: Floats, count: int) -> np.float32:
    """Return a score above 0 that the `count` best reach, and few others, to spare a full sort.

    It is the lowest of the `count` best among the maxima of many groups of names.
    """
    size = len(scores) // (GROUPS_PER_NAME_FOUND * count)
    least = np.finfo(np.float32).smallest_normal
    if not size:
        return least
    of_groups = scores[: len(scores) // size * size].reshape(size, -1).max(axis=0)
    return max(np.sort(of_groups)[-count], least)


def _index_tables(names: pa.Array | pa.ChunkedArray) -> dict[str, pa.Table]:
    keys, counts = count_grams(names)
    name_counts = np.diff(counts.indptr)
    sizes = counts.sum(axis=0, dtype=np.int64)
    stops = sizes.cumsum()
    scale = _scales(counts, idf(name_counts, len(names)))
    grams = {"key": keys, "names": name_counts, "start": stops - sizes, "stop": stops}
    return {
        "index_grams": pa.table(grams),
        "index_postings": pa.table(
            {"name": np.repeat(counts.indices, counts.data).astype(np.int32)}
        ),
        "index_names": pa.table({"name": names, "scale": scale}),
    }


def _scales(counts: sparse.csc_array, rarity: np.ndarray) -> np.ndarray:
    """Return 1 over the length of each text's TF-IDF vector, or 1 for a text with no 3-gram."""
    return 1 / np.sqrt((counts.power(2, np.float64) @ rarity**2).clip(min=1))
