"""A step's fourth kernel: the gradients on the vectors, added up in the owners' slots."""

import triton
import triton.language as tl

from kg.backends.gpu.buffers import ANCHOR, ANSWER, NEGATIVE, NO_ROW, RELATION
from kg.backends.gpu.distance import tile_position
from kg.backends.gpu.launch import Tile
from kg.backends.gpu.sampling import corrupts_tails

GRADIENT_TILE = Tile(rows=8, columns=64, warps=1, unroll=16)
"""Wider tiles would spend more on the columns past a row's end."""
SIDES = 2
"""The grid's second axis: one program works on a tile of the queries, and one on the negatives."""


@triton.jit(do_not_specialize=["places"])
def gradient_kernel(
    seed: tl.tensor,
    step: tl.tensor,
    slot_rows: tl.tensor,
    owners: tl.tensor,
    queries: tl.tensor,
    negatives: tl.tensor,
    directions: tl.tensor,
    positives: tl.tensor,
    distances: tl.tensor,
    gradients: tl.tensor,
    places: tl.tensor,
    NEGATIVES: tl.constexpr,
    WIDTH: tl.constexpr,
    NORM: tl.constexpr,
    TILE_ROWS: tl.constexpr,
    TILE_COLUMNS: tl.constexpr,
    UNROLL: tl.constexpr,
) -> None:
    """Add the gradients of one tile of a chunk's queries, or of its negatives."""
    chunk, row, column = tile_position(NEGATIVES, WIDTH, TILE_ROWS, TILE_COLUMNS)
    is_inside = (row < NEGATIVES) & (column < WIDTH)
    row = tl.minimum(row, NEGATIVES - 1)
    first = chunk * NEGATIVES
    place = first + row
    cell = place * WIDTH + column
    first_cell = first * WIDTH + column
    weights = distances + first * NEGATIVES
    sums = gradients + column

    if tl.program_id(1) == 0:
        gradient = _weighted_gradients(
            tl.load(queries + cell, mask=is_inside),
            negatives + first_cell,
            weights + row * NEGATIVES,
            column < WIDTH,
            1,
            NEGATIVES,
            WIDTH,
            NORM,
            UNROLL,
        )
        on_gap = tl.load(positives + place) * tl.load(directions + cell, mask=is_inside)
        gradient += on_gap
        on_relation = tl.where(corrupts_tails(tl.load(seed), tl.load(step)), gradient, -gradient)
        _add(sums, owners, slot_rows + ANCHOR * places + place, gradient, is_inside, WIDTH)
        _add(sums, owners, slot_rows + RELATION * places + place, on_relation, is_inside, WIDTH)
        _add(sums, owners, slot_rows + ANSWER * places + place, -on_gap, is_inside, WIDTH)
    else:
        gradient = _weighted_gradients(
            tl.load(negatives + cell, mask=is_inside),
            queries + first_cell,
            weights + row,
            column < WIDTH,
            NEGATIVES,
            NEGATIVES,
            WIDTH,
            NORM,
            UNROLL,
        )
        _add(sums, owners, slot_rows + NEGATIVE * places + place, gradient, is_inside, WIDTH)


@triton.jit
def _weighted_gradients(
    points: tl.tensor,
    other: tl.tensor,
    weight: tl.tensor,
    is_column: tl.tensor,
    WEIGHT_STRIDE: tl.constexpr,
    OTHERS: tl.constexpr,
    WIDTH: tl.constexpr,
    NORM: tl.constexpr,
    UNROLL: tl.constexpr,
) -> tl.tensor:
    """Return the gradient on a tile of `points` of their weighted distances to the others.

    `other` points to the first of those, and `weight` to its weight for each point.
    For L1 that is the sum of w * sign(point - other), and for L2 of w * (point - other). Each is
    rearranged, so that the loop does less.
    """
    sums = tl.zeros_like(points)
    total_weights = tl.zeros(weight.shape, tl.float32)
    for _ in tl.range(OTHERS, loop_unroll_factor=UNROLL):
        others = tl.load(other, mask=is_column)
        weights = tl.load(weight)
        if NORM == 1:
            sums = tl.where(points > others, sums + weights, sums)
        else:
            sums += weights * others
        total_weights += weights
        other += WIDTH
        weight += WEIGHT_STRIDE
    return 2 * sums - total_weights if NORM == 1 else points * total_weights - sums


@triton.jit
def _add(
    sums: tl.tensor,
    owners: tl.tensor,
    slots: tl.tensor,
    gradient: tl.tensor,
    is_inside: tl.tensor,
    WIDTH: tl.constexpr,
) -> None:
    """Add a tile of gradients to the sums of the owners of the rows that `slots` points to."""
    row = tl.load(slots)
    owner = tl.load(owners + row, mask=row != NO_ROW, other=0).to(tl.int64)
    tl.atomic_add(sums + owner * WIDTH, gradient, mask=is_inside & (row != NO_ROW), sem="relaxed")
