"""All distances between two sets of rows, and the gradient of their weighted sum.

Both norms split into a term for each row and one cross term, which is all that is left in the
inner loop:

    L1   sum |q - t|   = 2 sum max(q, t) - sum q - sum t
    L2^2 sum (q - t)^2 = sum q^2 + sum t^2 - 2 sum q t

Comparisons share their execution ports with additions on many processors. So L1 adds with
multiply-adds, which run beside them.
"""

import numpy as np

from kgel_common.arrays import LANES, Floats
from kgel_common.kernels.jit import inline, kernel, piece
from kgel_common.kernels.simd import (
    Lanes,
    fma,
    if_greater,
    load,
    maximum,
    splat,
    spread,
    store,
    total,
)

TILE = 4
"""Queries whose sums stay in registers together."""
BLOCK = 128
"""Rows of each side that are taken together, so that they stay in the core's own cache."""


@inline
def _row_term(rows: Floats, row: int, l1: bool) -> np.float32:
    sums = splat(0)
    for d in range(0, rows.shape[1], LANES):
        x = load(rows, row, d)
        sums = sums + x if l1 else fma(x, x, sums)
    return total(sums)


@inline
def _one(rows: Floats) -> Lanes:
    """1, in a form that the compiler cannot fold away."""
    return splat(np.float32(len(rows)) / np.float32(len(rows)))


@inline
def _cross(sums: Lanes, q: Lanes, t: Lanes, one: Lanes, l1: bool) -> Lanes:
    return fma(maximum(q, t), one, sums) if l1 else fma(q, t, sums)


@inline
def _cross_terms(queries: Floats, targets: Floats, out: Floats, first: int, l1: bool) -> None:
    """A tile is four queries by two targets. At an edge it repeats the last row."""
    last_i, last_j, one = len(queries) - 1, len(targets) - 1, _one(queries)
    for i0 in range(0, len(queries), TILE):
        i1, i2, i3 = min(i0 + 1, last_i), min(i0 + 2, last_i), min(i0 + 3, last_i)
        for j0 in range(0, len(targets), 2):
            j1 = min(j0 + 1, last_j)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0)
            for d in range(0, queries.shape[1], LANES):
                a, b = load(targets, j0, d), load(targets, j1, d)
                q = load(queries, i0, d)
                a0, b0 = _cross(a0, q, a, one, l1), _cross(b0, q, b, one, l1)
                q = load(queries, i1, d)
                a1, b1 = _cross(a1, q, a, one, l1), _cross(b1, q, b, one, l1)
                q = load(queries, i2, d)
                a2, b2 = _cross(a2, q, a, one, l1), _cross(b2, q, b, one, l1)
                q = load(queries, i3, d)
                a3, b3 = _cross(a3, q, a, one, l1), _cross(b3, q, b, one, l1)
            c0, c1 = np.uintp(first + j0), np.uintp(first + j1)
            out[i0, c0], out[i0, c1] = total(a0), total(b0)
            out[i1, c0], out[i1, c1] = total(a1), total(b1)
            out[i2, c0], out[i2, c1] = total(a2), total(b2)
            out[i3, c0], out[i3, c1] = total(a3), total(b3)


@piece
def distances_into(queries: Floats, targets: Floats, out: Floats, first: int, l1: bool) -> None:
    """Set `out[i, first + j]` to the distance between query i and target j."""
    if l1:  # Two calls, so that each inner loop is compiled without the test.
        _cross_terms(queries, targets, out, first, True)
    else:
        _cross_terms(queries, targets, out, first, False)
    target_terms = np.empty(len(targets), np.float32)
    for j in range(len(targets)):
        target_terms[j] = _row_term(targets, j, l1)
    for i in range(len(queries)):
        query_term, row = _row_term(queries, i, l1), out[i, first:]
        for j in range(len(targets)):
            gap = row[j] + row[j] - query_term - target_terms[j]
            row[j] = gap if l1 else np.sqrt(max(-gap, np.float32(1e-12)))


@kernel
def distances(queries: Floats, targets: Floats, l1: bool, out: Floats) -> None:
    """Set `out[i, j]` to the distance between query i and target j."""
    for i in range(0, len(queries), BLOCK):
        some, rows = queries[i : i + BLOCK], out[i : i + BLOCK]
        for j in range(0, len(targets), BLOCK):
            distances_into(some, targets[j : j + BLOCK], rows, j, l1)


@inline
def _pull(
    q: Lanes, t: Lanes, w: Lanes, on_q: Lanes, on_t: Lanes, one: Lanes, l1: bool
) -> tuple[Lanes, Lanes]:
    if l1:
        q = t = if_greater(q, t, one)
    return fma(w, t, on_q), fma(w, q, on_t)


@inline
def _gradients(
    queries: Floats, targets: Floats, weights: Floats, on_queries: Floats, on_targets: Floats,
    l1: bool,
) -> None:  # fmt: skip
    """Eight columns at a time, so that all of the targets' share stays in the nearest cache."""
    count, one = len(targets), _one(queries)
    per_query = np.zeros((len(queries), 1), np.float32)
    per_target = np.zeros((1, weights.shape[1]), np.float32)
    for i in range(len(queries)):
        sums = splat(0)
        for j in range(0, count, LANES):
            sums = sums + load(weights, i, j)
            store(per_target, 0, j, load(per_target, 0, j) + load(weights, i, j))
        per_query[i, 0] = total(sums)

    strip = np.empty((count, 2 * LANES), np.float32)  # A target's columns, then its gradient's.
    for d in range(0, queries.shape[1], LANES):
        for j in range(count):
            store(strip, j, 0, load(targets, j, d))
            store(strip, j, LANES, splat(0))
        for i in range(0, len(queries), TILE):
            q0, q1 = load(queries, i, d), load(queries, i + 1, d)
            q2, q3 = load(queries, i + 2, d), load(queries, i + 3, d)
            g0 = g1 = g2 = g3 = splat(0)
            for j in range(count):
                t, on_t = load(strip, j, 0), load(strip, j, LANES)
                g0, on_t = _pull(q0, t, spread(weights, i, j), g0, on_t, one, l1)
                g1, on_t = _pull(q1, t, spread(weights, i + 1, j), g1, on_t, one, l1)
                g2, on_t = _pull(q2, t, spread(weights, i + 2, j), g2, on_t, one, l1)
                g3, on_t = _pull(q3, t, spread(weights, i + 3, j), g3, on_t, one, l1)
                store(strip, j, LANES, on_t)
            for k, q, g in ((i, q0, g0), (i + 1, q1, g1), (i + 2, q2, g2), (i + 3, q3, g3)):
                w = spread(per_query, k, 0)
                store(on_queries, k, d, g + g - w if l1 else q * w - g)
        for j in range(count):
            w, g = spread(per_target, 0, j), load(strip, j, LANES)
            store(on_targets, j, d, w - g - g if l1 else load(strip, j, 0) * w - g)


@piece
def gradients_into(
    queries: Floats, targets: Floats, weights: Floats, on_queries: Floats, on_targets: Floats,
    l1: bool,
) -> None:  # fmt: skip
    """The gradient of `sum weights[i, j] * distance(i, j)` on each query and target.

    For L2, each weight comes divided by its distance. For L1, equal coordinates count as
    `q < t`, so padding columns get a gradient too. `queries` has a multiple of TILE rows, and
    `weights` a multiple of LANES columns, with zeros in both kinds of padding.
    """
    if l1:
        _gradients(queries, targets, weights, on_queries, on_targets, True)
    else:
        _gradients(queries, targets, weights, on_queries, on_targets, False)
