"""The KG pair score (KGEL, equations 12 to 14)."""

import numpy as np

from kg.backends.interface import Backend
from kg.vectors import Vectors
from kgel_common.arrays import Floats, Ints, padded


class PairScorer:
    """Scores two entities by the relation, in either direction, that fits them best."""

    def __init__(self, vectors: Vectors, backend: Backend) -> None:
        self.backend, self.norm, self.gamma = backend, vectors.norm, vectors.gamma
        self.entities = backend.put(padded(vectors.entities))
        self.moves = backend.put(padded(np.concatenate([vectors.relations, -vectors.relations])))

    def __call__(self, first: Ints, second: Ints) -> Floats:
        """The score of each `(first[i], second[i])`. Each distinct pair is computed once."""
        count, backend = len(self.entities), self.backend
        keys = np.minimum(first, second).astype(np.int64) * count + np.maximum(first, second)
        distinct, place = np.unique(keys, return_inverse=True)
        size = max(backend.cells // (8 * max(self.moves.shape)), 1)

        def nearest(start: int) -> Floats:
            low, high = map(backend.put, np.divmod(distinct[start : start + size], count))
            gaps = self.entities[high] - self.entities[low]
            return backend.get(backend.row_minima(backend.distances(gaps, self.moves, self.norm)))

        blocks = backend.map(nearest, range(0, len(distinct), size))
        return self.gamma - np.concatenate([np.empty(0, np.float32), *blocks])[place]
