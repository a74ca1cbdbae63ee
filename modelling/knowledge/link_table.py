"""The link vectors of a wiki's entities, kept as one byte for each dimension."""

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Floats, Ints
from modelling.data.columns import positions_in
from modelling.data.indices import take_or
from modelling.data.vectors import MIN_LENGTH, unit
from modelling.knowledge.vector_table import VectorTable

LARGEST_BYTE = 127


def packed(vectors: Floats) -> pa.Array:
    """Return the directions of some vectors as a column of bytes."""
    largest = np.abs(vectors).max(axis=1, keepdims=True).clip(MIN_LENGTH)
    rounded = np.round(vectors * (LARGEST_BYTE / largest)).astype(np.int8)
    fixed_size = pa.binary(vectors.shape[1])
    column = pa.Array.from_buffers(fixed_size, len(vectors), [None, pa.py_buffer(rounded)])
    return column.cast(pa.binary())


class LinkVectors:
    """The tables `term_vectors` and `link_vectors`, whose vectors are in one space."""

    def __init__(self, terms: pa.Table, vectors: pa.Table, entities: pa.ChunkedArray) -> None:
        """`entities` has the id of each of a store's rows."""
        self.terms = VectorTable.of(terms, normalise=False)
        self._row = positions_in(entities, vectors["entity"])
        fixed_size = vectors["vector"].cast(pa.binary(self.terms.dim)).combine_chunks()
        data = np.frombuffer(fixed_size.buffers()[1] or b"", np.int8, len(vectors) * self.terms.dim)
        self._bytes = data.reshape(len(vectors), self.terms.dim)

    def of(self, entity_rows: Ints) -> Floats:
        """Return each entity's unit vector, or zeros if no link leads to it, [entities, dim]."""
        row = take_or(self._row, entity_rows, -1)
        vectors = np.zeros((len(row), self.terms.dim), np.float32)
        vectors[row >= 0] = self._bytes[row[row >= 0]]
        return unit(vectors)
