"""A step's last kernel: move each row of the batch once, against its summed gradients."""

import triton
import triton.language as tl

from kg import config
from kg.backends.gpu.buffers import NO_ROW, ROLES

ADAGRAD_EPSILON = tl.constexpr(config.ADAGRAD_EPSILON)
MIN_SQUARED_LENGTH = tl.constexpr(config.MIN_SQUARED_LENGTH)


@triton.jit(do_not_specialize=["entities", "places"])
def update_kernel(
    table: tl.tensor,
    accumulators: tl.tensor,
    step: tl.tensor,
    learning_rate: tl.tensor,
    slot_rows: tl.tensor,
    owners: tl.tensor,
    gradients: tl.tensor,
    entities: tl.tensor,
    places: tl.tensor,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
    IS_ADAGRAD: tl.constexpr,
    IS_UNIT_LENGTH: tl.constexpr,
    TILE_ROWS: tl.constexpr,
    TILE_COLUMNS: tl.constexpr,
) -> None:
    """Update the rows that a few slots own, clear their gradients, and count the step."""
    slot = tl.program_id(0).to(tl.int64) * TILE_ROWS + tl.arange(0, TILE_ROWS)[:, None]
    column = tl.arange(0, TILE_COLUMNS)[None, :]
    row = tl.load(slot_rows + slot, mask=slot < ROLES * places, other=NO_ROW)
    is_owner = tl.load(owners + row, mask=row != NO_ROW, other=NO_ROW) == slot
    is_moved = is_owner & (column < WIDTH)
    gradient = tl.load(gradients + slot * WIDTH + column, mask=is_moved, other=0.0)
    gradient = tl.where(column < DIM, gradient, 0.0)  # The padding must stay zero.
    vector = tl.load(table + row * WIDTH + column, mask=is_moved, other=0.0)

    if IS_ADAGRAD:
        squares = tl.load(accumulators + row, mask=is_owner, other=0.0)
        squares += tl.sum(gradient * gradient, 1, keep_dims=True) / DIM
        gradient *= 1 / (tl.sqrt(squares) + ADAGRAD_EPSILON)
    vector -= tl.load(learning_rate) * gradient
    if IS_UNIT_LENGTH:
        squared_length = tl.sum(vector * vector, 1, keep_dims=True)
        length = tl.sqrt(tl.maximum(squared_length, MIN_SQUARED_LENGTH))
        vector = tl.where(row < entities, vector / length, vector)

    tl.debug_barrier()  # Several threads may read one value, and all must before it is replaced.
    if IS_ADAGRAD:
        tl.store(accumulators + row, squares, mask=is_owner)
    tl.store(table + row * WIDTH + column, vector, mask=is_moved)
    tl.store(gradients + slot * WIDTH + column, 0.0, mask=is_moved)
    if tl.program_id(0) == 0:
        tl.atomic_add(step, 1, sem="relaxed")
