"""The names that are spelt most like a query, by the cosine of TF-IDF of character 3-grams."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Floats, Ints
from modelling.data.indices import search, take_or
from modelling.data.ragged import expand, offsets_of
from modelling.knowledge.nearest_names_grams import count_grams


class Nearest(NamedTuple):
    """The names found for some queries, ordered by query and then best first. Each is [found]."""

    query: Ints
    name: Ints
    cosine: Floats


class NearestNames:
    """An inverted index from each 3-gram to the names that have it."""

    def __init__(self, names: pa.Array | pa.ChunkedArray) -> None:
        counted = count_grams(names)
        self._grams = counted.grams
        self._offsets = offsets_of(counted.gram, len(counted.grams))
        self._idf = np.log((1 + len(names)) / (1 + np.diff(self._offsets))) + 1
        self._unseen_idf = np.log(1 + len(names)) + 1
        self._name = counted.text
        self._weight = _unit(counted.count * self._idf[counted.gram], counted.text)

    def search(self, queries: Sequence[str], count: int) -> Nearest:
        """Return up to `count` names for each query. A name must share a 3-gram with it.

        Of names that are equally near, the earlier comes first.
        """
        counted = count_grams(pa.array(queries, pa.string()))
        gram = search(counted.grams, self._grams)[counted.gram]
        weight = _unit(counted.count * take_or(self._idf, gram, self._unseen_idf), counted.text)
        known = np.flatnonzero(gram >= 0)
        known = known[np.argsort(counted.text[known], kind="stable")]
        bounds = offsets_of(counted.text[known], len(queries))
        names = np.zeros((len(queries), count), np.int64)
        cosines = np.zeros((len(queries), count), np.float32)
        for query in range(len(queries)):
            own = known[bounds[query] : bounds[query + 1]]
            term, posting = expand(self._offsets[gram[own]], self._offsets[gram[own] + 1])
            scores = np.bincount(self._name[posting], weight[own][term] * self._weight[posting])
            found = np.flatnonzero(scores)
            if len(found) > count:
                found = found[scores[found] >= np.partition(scores[found], -count)[-count]]
            best = found[np.argsort(-scores[found], kind="stable")[:count]]
            names[query, : len(best)] = best
            cosines[query, : len(best)] = scores[best]
        is_found = cosines > 0
        return Nearest(np.nonzero(is_found)[0], names[is_found], cosines[is_found])


def _unit(weights: np.ndarray, text: Ints) -> np.ndarray:
    """Return the weights scaled so that each text's have a length of 1."""
    return weights / np.sqrt(np.bincount(text, weights**2))[text]
