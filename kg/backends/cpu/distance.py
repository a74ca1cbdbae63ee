"""All distances between two sets of rows, and the gradient of their weighted sum.

Both norms split into a term for each row and one cross term, which is all that is left in the
inner loop:

    L1   sum |q - t|   = 2 sum max(q, t) - sum q - sum t
    L2^2 sum (q - t)^2 = sum q^2 + sum t^2 - 2 sum q t

Comparisons share their execution ports with additions on many processors. So L1 adds with
multiply-adds, which run beside them.
"""

import numpy as np

from kgel_common.arrays import Floats
from kgel_common.kernels.jit import inline, kernel, piece
from kgel_common.kernels.lanes import LANES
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
    totals,
)

TILE = 4
"""How many queries have their sums in registers together. The loops are unrolled for four."""
BLOCK = 128
"""How many rows of each side are taken together, so that they stay in the core's own cache."""
MIN_SQUARED_DISTANCE = 1e-12
"""Keeps an L2 distance above 0, since its gradient divides by it."""


@kernel
def distances(queries: Floats, targets: Floats, l1: bool, out: Floats) -> None:
    """Fill `out`, `[queries, targets]`, with the distances between rows of one padded width."""
    for i in range(0, len(queries), BLOCK):
        query_block = queries[i : i + BLOCK]
        out_block = out[i : i + BLOCK]
        for j in range(0, len(targets), BLOCK):
            distances_into(query_block, targets[j : j + BLOCK], out_block, j, l1)


@piece
def distances_into(queries: Floats, targets: Floats, out: Floats, offset: int, l1: bool) -> None:
    """Set `out[i, offset + j]` to the distance between query i and target j."""
    if l1:  # Two calls, so that each inner loop is compiled without the test.
        _cross_terms(queries, targets, out, offset, True)
    else:
        _cross_terms(queries, targets, out, offset, False)
    target_terms = np.empty(len(targets), np.float32)
    for j in range(len(targets)):
        target_terms[j] = _row_term(targets, j, l1)
    for i in range(len(queries)):
        query_term = _row_term(queries, i, l1)
        row = out[i, offset:]
        for j in range(len(targets)):
            combined = row[j] + row[j] - query_term - target_terms[j]
            row[j] = combined if l1 else np.sqrt(max(-combined, np.float32(MIN_SQUARED_DISTANCE)))


@inline
def _row_term(rows: Floats, row: int, l1: bool) -> np.float32:
    """Return a row's sum for L1, or its sum of squares for L2."""
    sums = splat(0)
    for d in range(0, rows.shape[1], LANES):
        x = load(rows, row, d)
        sums = sums + x if l1 else fma(x, x, sums)
    return total(sums)


@inline
def _opaque_one(rows: Floats) -> Lanes:
    """Return 1, in a form that the compiler cannot fold away."""
    return splat(np.float32(len(rows)) / np.float32(len(rows)))


@inline
def _add_cross_term(sums: Lanes, query: Lanes, target: Lanes, one: Lanes, l1: bool) -> Lanes:
    return fma(maximum(query, target), one, sums) if l1 else fma(query, target, sums)


@inline
def _cross_terms(queries: Floats, targets: Floats, out: Floats, offset: int, l1: bool) -> None:
    """Set `out[i, offset + j]` to the cross term of query i and target j.

    A tile is four queries by two targets, `a` and `b`. At an edge it repeats the last row.
    """
    one = _opaque_one(queries)
    for i0 in range(0, len(queries), TILE):
        i1 = min(i0 + 1, len(queries) - 1)
        i2 = min(i0 + 2, len(queries) - 1)
        i3 = min(i0 + 3, len(queries) - 1)
        for j0 in range(0, len(targets), 2):
            j1 = min(j0 + 1, len(targets) - 1)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0)
            for d in range(0, queries.shape[1], LANES):
                a = load(targets, j0, d)
                b = load(targets, j1, d)
                query = load(queries, i0, d)
                a0 = _add_cross_term(a0, query, a, one, l1)
                b0 = _add_cross_term(b0, query, b, one, l1)
                query = load(queries, i1, d)
                a1 = _add_cross_term(a1, query, a, one, l1)
                b1 = _add_cross_term(b1, query, b, one, l1)
                query = load(queries, i2, d)
                a2 = _add_cross_term(a2, query, a, one, l1)
                b2 = _add_cross_term(b2, query, b, one, l1)
                query = load(queries, i3, d)
                a3 = _add_cross_term(a3, query, a, one, l1)
                b3 = _add_cross_term(b3, query, b, one, l1)
            # An unsigned index spares numba's test for a negative one.
            column_a = np.uintp(offset + j0)
            column_b = np.uintp(offset + j1)
            sums = totals((a0, b0, a1, b1, a2, b2, a3, b3))
            out[i0, column_a], out[i0, column_b] = sums[0:2]
            out[i1, column_a], out[i1, column_b] = sums[2:4]
            out[i2, column_a], out[i2, column_b] = sums[4:6]
            out[i3, column_a], out[i3, column_b] = sums[6:8]


@piece
def gradients_into(
    queries: Floats,
    targets: Floats,
    weights: Floats,
    on_queries: Floats,
    on_targets: Floats,
    l1: bool,
) -> None:
    """Write the gradient of `sum weights[i, j] * distance(i, j)` on each query and each target.

    `queries` and `on_queries` are `[queries, width]`, with a multiple of TILE rows. `weights` is
    `[queries, targets]`, with a multiple of LANES columns and zeros in both kinds of padding.

    For L2, each weight comes divided by its distance. For L1, equal coordinates count as
    `q < t`, so the padding columns get a gradient too.
    """
    if l1:
        _gradients(queries, targets, weights, on_queries, on_targets, True)
    else:
        _gradients(queries, targets, weights, on_queries, on_targets, False)


@inline
def _weight_sums(weights: Floats, queries: int, targets: int) -> tuple[Floats, Floats]:
    """Return the sum of each query's weights, `[queries, 1]`, and each target's, `[1, targets]`."""
    per_query = np.zeros((queries, 1), np.float32)
    per_target = np.zeros((1, weights.shape[1]), np.float32)
    for i in range(queries):
        sums = splat(0)
        for j in range(0, targets, LANES):
            sums = sums + load(weights, i, j)
            store(per_target, 0, j, load(per_target, 0, j) + load(weights, i, j))
        per_query[i, 0] = total(sums)
    return per_query, per_target


@inline
def _add_cross_gradients(
    q: Lanes, t: Lanes, weight: Lanes, on_q: Lanes, on_t: Lanes, one: Lanes, l1: bool
) -> tuple[Lanes, Lanes]:
    """Add one pair to the sums of its query and its target. For L1, both count where q > t."""
    if l1:
        q = t = if_greater(q, t, one)
    return fma(weight, t, on_q), fma(weight, q, on_t)


@inline
def _gradients(
    queries: Floats,
    targets: Floats,
    weights: Floats,
    on_queries: Floats,
    on_targets: Floats,
    l1: bool,
) -> None:
    """Work on LANES columns at a time, so that all the targets' stay in the nearest cache."""
    count = len(targets)
    one = _opaque_one(queries)
    per_query, per_target = _weight_sums(weights, len(queries), count)

    strip = np.empty((count, 2 * LANES), np.float32)  # A target's columns, then its sums.
    for d in range(0, queries.shape[1], LANES):
        for j in range(count):
            store(strip, j, 0, load(targets, j, d))
            store(strip, j, LANES, splat(0))
        for i in range(0, len(queries), TILE):
            q0 = load(queries, i, d)
            q1 = load(queries, i + 1, d)
            q2 = load(queries, i + 2, d)
            q3 = load(queries, i + 3, d)
            s0 = s1 = s2 = s3 = splat(0)
            for j in range(count):
                t = load(strip, j, 0)
                on_t = load(strip, j, LANES)
                s0, on_t = _add_cross_gradients(q0, t, spread(weights, i, j), s0, on_t, one, l1)
                s1, on_t = _add_cross_gradients(q1, t, spread(weights, i + 1, j), s1, on_t, one, l1)
                s2, on_t = _add_cross_gradients(q2, t, spread(weights, i + 2, j), s2, on_t, one, l1)
                s3, on_t = _add_cross_gradients(q3, t, spread(weights, i + 3, j), s3, on_t, one, l1)
                store(strip, j, LANES, on_t)
            for row, q, sums in ((i, q0, s0), (i + 1, q1, s1), (i + 2, q2, s2), (i + 3, q3, s3)):
                weight = spread(per_query, row, 0)
                store(on_queries, row, d, sums + sums - weight if l1 else q * weight - sums)
        for j in range(count):
            t = load(strip, j, 0)
            sums = load(strip, j, LANES)
            weight = spread(per_target, 0, j)
            store(on_targets, j, d, weight - sums - sums if l1 else t * weight - sums)
