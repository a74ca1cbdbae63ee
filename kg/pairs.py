"""The KG pair score (KGEL, equations 12 to 14)."""

import numpy as np

from kg.backends.interface import Backend
from kg.vectors import Vectors
from kgel_common.arrays import Floats, Ints, padded

ARRAYS_PER_BLOCK = 8
"""Scoring a block of pairs makes several arrays, so each gets only a part of a block's memory."""


class PairScorer:
    """Scores two entities by the relation, in either direction, that fits them best."""

    def __init__(self, vectors: Vectors, backend: Backend) -> None:
        self.backend = backend
        self.norm = vectors.norm
        self.gamma = vectors.gamma
        self.entities = backend.put(padded(vectors.entities))
        both_directions = np.concatenate([vectors.relations, -vectors.relations])
        self.translations = backend.put(padded(both_directions))

    def __call__(self, first: Ints, second: Ints) -> Floats:
        """Return the score of each `(first[i], second[i])`. Each distinct pair is computed once."""
        backend = self.backend
        count = len(self.entities)
        keys = np.minimum(first, second).astype(np.int64) * count + np.maximum(first, second)
        distinct_keys, inverse = np.unique(keys, return_inverse=True)
        values_per_pair = max(self.translations.shape)
        size = max(backend.distances_per_block // (ARRAYS_PER_BLOCK * values_per_pair), 1)

        def smallest_distances(start: int) -> Floats:
            lower, higher = np.divmod(distinct_keys[start : start + size], count)
            differences = self.entities[backend.put(higher)] - self.entities[backend.put(lower)]
            distances = backend.distances(differences, self.translations, self.norm)
            return backend.get(backend.row_minima(distances))

        blocks = backend.map(smallest_distances, range(0, len(distinct_keys), size))
        return self.gamma - np.concatenate([np.empty(0, np.float32), *blocks])[inverse]
