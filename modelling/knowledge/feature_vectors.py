"""Vectors that are found by a number, such as the hash of a word."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from kgel_common.arrays import Floats, Ints
from modelling.data.columns import to_matrix
from modelling.data.indices import search


class FeatureVectors:
    """A table of `feature`, in rising order, and `vector`."""

    def __init__(self, table: pa.Table) -> None:
        self._features = np.array(table["feature"], np.int64)
        self._vectors = to_matrix(table["vector"])

    def find(self, features: Ints) -> Ints:
        """Return the row of each feature, or -1."""
        return search(features, self._features)

    def sums(self, rows: Ints, weights: Floats) -> Floats:
        """Return the weighted sum of each list of `rows`, [lists, width], without its -1s."""
        is_known = rows >= 0
        cells = (weights[is_known], rows[is_known], np.append(0, is_known.sum(axis=1).cumsum()))
        return sparse.csr_array(cells, (len(rows), len(self._vectors))) @ self._vectors
