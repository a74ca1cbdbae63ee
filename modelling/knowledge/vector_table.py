"""Tables of vectors, read a batch of rows at a time. Row -1 is the zero vector."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from kgel_common.arrays import Floats, Ints
from modelling.data.columns import to_matrix
from modelling.data.indices import search, take_or
from modelling.data.vectors import unit


class VectorTable:
    """Vectors by name."""

    def __init__(self, names: list[str], vectors: Floats, normalise: bool = True) -> None:
        """With `normalise`, each of the `vectors`, [names, dim], is scaled to length 1."""
        self._row_of = {name: row for row, name in enumerate(names)}
        zero = np.zeros((1, vectors.shape[1]), np.float32)
        self._vectors = np.concatenate([vectors, zero])  # The last, so that row -1 is zero.
        if normalise:
            unit(self._vectors)

    @classmethod
    def of(cls, table: pa.Table, normalise: bool = True) -> "VectorTable":
        """Make one from an Arrow table of names, then a column `vector`."""
        return cls(table.column(0).to_pylist(), to_matrix(table["vector"]), normalise)

    def __len__(self) -> int:
        return len(self._vectors) - 1

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return int(self._vectors.shape[1])

    def find(self, names: Iterable[str]) -> Ints:
        """Return the row of each name, or -1."""
        return np.array([self._row_of.get(name, -1) for name in names], np.int64)

    def find_words(self, words: Iterable[str]) -> Ints:
        """Return the row of each word as spelt, or else capitalised, or else in lower case; or -1.

        So a word of a headline, or the first of a sentence, finds its usual spelling.
        """
        row_of = self._row_of.get
        rows = []
        for word in words:
            row = row_of(word)
            if row is None:
                row = row_of(word.capitalize(), row_of(word.lower(), -1))
            rows.append(row)
        return np.array(rows, np.int64)

    def take(self, rows: Ints) -> Floats:
        """Return a copy of the vectors of these rows, [*rows.shape, dim]."""
        return self._vectors.take(rows, axis=0)

    def centred(self, rows: Ints) -> Floats:
        """Return vectors less the mean of all, [rows, dim], so that unrelated ones are unalike."""
        return self.take(rows) - self._mean * (rows >= 0)[:, None]

    def means(self, rows: Ints) -> Floats:
        """Return the mean vector of each list of `rows`, [lists, width], without its -1s."""
        is_known = rows >= 0
        counts = is_known.sum(axis=1)
        weights = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
        offsets = np.append(0, counts.cumsum())
        shape = (len(rows), len(self._vectors))
        return sparse.csr_array((weights, rows[is_known], offsets), shape) @ self._vectors

    def sums(self, owner: Ints, rows: Ints, count: int) -> Floats:
        """Return the sum of each of `count` ragged lists of `rows`, none -1, as [count, dim]."""
        ones = np.ones(len(rows), np.float32)
        shape = (count, len(self._vectors))
        return sparse.csr_array((ones, (owner, rows)), shape) @ self._vectors

    def weighted_sums(self, weights: sparse.csr_array) -> Floats:
        """Return the vectors summed by each row of `weights`, [lists, names], as [lists, dim]."""
        return weights @ self._vectors[:-1]

    @cached_property
    def _mean(self) -> Floats:
        return self._vectors.mean(axis=0)


class TransEVectors:
    """A TransE model, as far as it concerns a knowledge base's entities.

    The nodes that are entities are numbered from 0, and the length is how many there are.
    """

    def __init__(
        self, row_of_entity: Ints, nodes: Floats, relations: Floats, norm: int, gamma: float
    ) -> None:
        """`row_of_entity` is each entity's row in `nodes`, [graph's nodes, dim], or -1."""
        self.relations = relations
        """[relations, dim]"""
        self.norm = norm
        self.gamma = gamma
        self._table = VectorTable([], nodes, normalise=False)
        self._row_of_node = np.unique(row_of_entity[row_of_entity >= 0])
        self._node_of_entity = search(row_of_entity, self._row_of_node)

    @classmethod
    def empty(cls, entity_count: int) -> "TransEVectors":
        """Return a model in which no entity has a vector."""
        nothing = np.zeros((0, 1), np.float32)
        return cls(np.full(entity_count, -1), nothing, nothing, norm=1, gamma=0.0)

    def __len__(self) -> int:
        return len(self._row_of_node)

    def find(self, entity_rows: Ints) -> Ints:
        """Return the node of each of a store's entities, or -1 if it has no vector."""
        return take_or(self._node_of_entity, entity_rows, -1)

    def take(self, nodes: Ints) -> Floats:
        """Return the vectors of these nodes as they were trained, [nodes, dim]."""
        return self._table.take(take_or(self._row_of_node, nodes, -1))

    def directions(self, nodes: Ints) -> Floats:
        """Return the unit vector from the mean of the graph's nodes to each, [nodes, dim]."""
        return unit(self._table.centred(take_or(self._row_of_node, nodes, -1)))
