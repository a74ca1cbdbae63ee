"""A step's third kernel: each triple's loss, and its gradient on each of the triple's distances."""

import triton
import triton.language as tl

from kg.backends.gpu.buffers import NO_ROW

PADDING_DISTANCE = tl.constexpr(1e30)
"""Stands in the columns past the last negative, which must never be the nearest."""


@triton.jit(do_not_specialize=["places"])
def loss_kernel(
    slot_rows: tl.tensor,
    positives: tl.tensor,
    distances: tl.tensor,
    losses: tl.tensor,
    places: tl.tensor,
    gamma: tl.tensor,
    temperature: tl.tensor,
    NEGATIVES: tl.constexpr,
    NORM: tl.constexpr,
    IS_ADVERSARIAL: tl.constexpr,
    TILE_ROWS: tl.constexpr,
    TILE_COLUMNS: tl.constexpr,
) -> None:
    """Add to a few triples' `losses`, and replace their distances with the gradients on them.

    For L2, a negative's is also divided by the distance, as the next kernel needs it.
    """
    place = tl.program_id(0).to(tl.int64) * TILE_ROWS + tl.arange(0, TILE_ROWS)[:, None]
    column = tl.arange(0, TILE_COLUMNS)[None, :]
    is_place = place < places
    is_negative = column < NEGATIVES
    has_triple = tl.load(slot_rows + place, mask=is_place, other=NO_ROW) != NO_ROW
    cell = place * NEGATIVES + column
    positive = tl.load(positives + place, mask=is_place, other=0.0)
    negative = tl.load(distances + cell, mask=is_place & is_negative, other=PADDING_DISTANCE)

    if IS_ADVERSARIAL:
        nearest = tl.min(negative, 1, keep_dims=True)  # Subtracted, so softmax cannot overflow.
        shares = tl.where(is_negative, tl.exp(temperature * (nearest - negative)), 0.0)
        shares /= tl.sum(shares, 1, keep_dims=True)
        positive_loss, positive_slope = _softplus(positive - gamma)
        negative_loss, negative_slope = _softplus(gamma - negative)
        # The loss is the mean of the true triple's term and the negatives', so each is halved.
        loss = (positive_loss + tl.sum(shares * negative_loss, 1, keep_dims=True)) / 2
        on_positive = positive_slope / 2
        on_negative = -shares * negative_slope / 2
    else:
        excess = gamma + positive - negative
        shares = tl.where(is_negative & (excess > 0), 1 / NEGATIVES, 0.0)
        loss = tl.sum(shares * excess, 1, keep_dims=True)
        on_positive = tl.sum(shares, 1, keep_dims=True)
        on_negative = -shares
    if NORM == 2:
        on_negative /= tl.where(negative > 0, negative, float("inf"))

    tl.debug_barrier()  # Several threads may read one value, and all must before it is replaced.
    tl.store(distances + cell, tl.where(has_triple, on_negative, 0.0), mask=is_place & is_negative)
    tl.store(positives + place, on_positive, mask=has_triple)
    tl.atomic_add(losses + place, loss.to(tl.float64), mask=has_triple, sem="relaxed")


@triton.jit
def _softplus(x: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Return log(1 + e^x), and its derivative, the sigmoid."""
    small = tl.exp(-tl.abs(x))
    return tl.maximum(x, 0.0) + tl.log(1 + small), tl.where(x > 0, 1.0, small) / (1 + small)
