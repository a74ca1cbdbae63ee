"""Arithmetic on matrices whose rows are vectors."""

import numpy as np

from kgel_common.arrays import Floats, Ints

MIN_LENGTH = 1e-12
"""Stands in for the length of a zero vector, which must not be divided by."""
ROWS_AT_ONCE = 256
"""So many gathered rows of 300 floats stay in the processor's cache."""


def unit(rows: Floats) -> Floats:
    """Scale each row to length 1, in place, and return them. Zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows /= np.maximum(lengths, MIN_LENGTH)[:, None]
    return rows


def dots(a: Floats, rows_of_a: Ints, b: Floats, rows_of_b: Ints) -> Floats:
    """Return the dot product of `a[rows_of_a[i]]` and `b[rows_of_b[i]]` for each i."""
    products = np.empty(len(rows_of_a), np.float32)
    for start in range(0, len(products), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        np.vecdot(a.take(rows_of_a[part], 0), b.take(rows_of_b[part], 0), out=products[part])
    return products
