"""A step's first kernel: draw the batch and its negatives, and gather their vectors."""

import triton
import triton.language as tl

from kg import graph
from kg.backends.gpu.buffers import ANCHOR, ANSWER, NEGATIVE, NO_ROW, RELATION

# The columns of an array of triples, in the form that a kernel can read.
HEAD_COLUMN = tl.constexpr(graph.HEAD)
RELATION_COLUMN = tl.constexpr(graph.RELATION)
TAIL_COLUMN = tl.constexpr(graph.TAIL)
COLUMNS = tl.constexpr(3)

FEISTEL_ROUNDS = tl.constexpr(4)
"""Four rounds make a permutation that looks random (Luby and Rackoff, 1988)."""


@triton.jit(do_not_specialize=["triple_count", "side", "entities", "places"])
def sample_kernel(
    table: tl.tensor,
    triples: tl.tensor,
    seed: tl.tensor,
    step: tl.tensor,
    slot_rows: tl.tensor,
    owners: tl.tensor,
    queries: tl.tensor,
    negatives: tl.tensor,
    negatives_transposed: tl.tensor,
    directions: tl.tensor,
    positives: tl.tensor,
    triple_count: tl.tensor,
    side: tl.tensor,
    entities: tl.tensor,
    places: tl.tensor,
    BATCH_SIZE: tl.constexpr,
    NEGATIVES: tl.constexpr,
    WIDTH: tl.constexpr,
    NORM: tl.constexpr,
    TILE_ROWS: tl.constexpr,
    TILE_COLUMNS: tl.constexpr,
) -> None:
    """Fill a few places of the batch. `side` is the square root of `triple_count`, rounded up."""
    place = tl.program_id(0).to(tl.int64) * TILE_ROWS + tl.arange(0, TILE_ROWS)[:, None]
    column = tl.arange(0, TILE_COLUMNS)[None, :]
    epoch_seed = tl.load(seed)
    step_number = tl.load(step)
    first = step_number * BATCH_SIZE
    batch_size = tl.minimum(triple_count - first, BATCH_SIZE)
    chunk = place // NEGATIVES
    has_triple = place < batch_size
    has_negative = chunk * NEGATIVES < batch_size

    position = tl.where(has_triple, first + place, 0)
    triple = triples + COLUMNS * _shuffled(position, triple_count, side, epoch_seed)
    is_for_tails = corrupts_tails(epoch_seed, step_number)
    anchor = tl.load(triple + tl.where(is_for_tails, HEAD_COLUMN, TAIL_COLUMN))
    relation = tl.load(triple + RELATION_COLUMN) + entities
    answer = tl.load(triple + tl.where(is_for_tails, TAIL_COLUMN, HEAD_COLUMN))
    negative = _random_below(entities, epoch_seed, step_number * places + place, FEISTEL_ROUNDS)
    _fill_slots(slot_rows, owners, ANCHOR, place, places, anchor, has_triple)
    _fill_slots(slot_rows, owners, RELATION, place, places, relation, has_triple)
    _fill_slots(slot_rows, owners, ANSWER, place, places, answer, has_triple)
    _fill_slots(slot_rows, owners, NEGATIVE, place, places, negative, has_negative)

    is_inside = (place < places) & (column < WIDTH)
    anchor_vector = tl.load(table + anchor * WIDTH + column, mask=is_inside, other=0.0)
    relation_vector = tl.load(table + relation * WIDTH + column, mask=is_inside, other=0.0)
    answer_vector = tl.load(table + answer * WIDTH + column, mask=is_inside, other=0.0)
    negative_vector = tl.load(table + negative * WIDTH + column, mask=is_inside, other=0.0)
    query = anchor_vector + tl.where(is_for_tails, relation_vector, -relation_vector)
    positive, direction = _length_and_gradient(query - answer_vector, NORM)

    cell = place * WIDTH + column
    transposed_cell = (chunk * WIDTH + column) * NEGATIVES + place % NEGATIVES
    tl.store(queries + cell, query, mask=is_inside)
    tl.store(negatives + cell, negative_vector, mask=is_inside)
    tl.store(negatives_transposed + transposed_cell, negative_vector, mask=is_inside)
    tl.store(directions + cell, direction, mask=is_inside)
    tl.store(positives + place, positive, mask=place < places)


@triton.jit
def corrupts_tails(seed: tl.tensor, step: tl.tensor) -> tl.tensor:
    """Return whether a step corrupts tails. Tails and heads take turns."""
    return (seed & 1) == (step & 1)


@triton.jit
def _shuffled(position: tl.tensor, count: tl.tensor, side: tl.tensor, seed: tl.tensor) -> tl.tensor:
    """Return what stands at each position in a random order of the numbers below `count`.

    The order is computed and never stored. It permutes the cells of a square, and a number that
    lands on one of the few cells past `count` is permuted again ("cycle walking").
    """
    number = _permuted_in_square(position, side, seed)
    while tl.max(number) >= count:
        number = tl.where(number >= count, _permuted_in_square(number, side, seed), number)
    return number


@triton.jit
def _permuted_in_square(number: tl.tensor, side: tl.tensor, seed: tl.tensor) -> tl.tensor:
    """Permute the numbers below `side` squared by a Feistel network, whose rounds can be undone."""
    left = number // side
    right = number % side
    for stream in tl.static_range(FEISTEL_ROUNDS):
        mixed = left + _random_below(side, seed, right, stream)
        left = right
        right = tl.where(mixed >= side, mixed - side, mixed)
    return left * side + right


@triton.jit
def _random_below(
    limit: tl.tensor, seed: tl.tensor, counter: tl.tensor, STREAM: tl.constexpr
) -> tl.tensor:
    """Return a random integer below `limit` for each counter. Streams are independent."""
    low = counter.to(tl.uint32)
    high = (counter >> 32).to(tl.uint32)
    zero = tl.zeros_like(low)
    bits, _, _, _ = tl.philox(seed, low, high, zero + STREAM, zero)
    return (bits.to(tl.int64) * limit) >> 32  # Scales 32 random bits with no division.


@triton.jit
def _fill_slots(
    slot_rows: tl.tensor,
    owners: tl.tensor,
    ROLE: tl.constexpr,
    place: tl.tensor,
    places: tl.tensor,
    row: tl.tensor,
    is_used: tl.tensor,
) -> None:
    """Note the rows of one role's slots. Of the slots that claim a row, any one may win it."""
    slot = ROLE * places + place
    tl.store(slot_rows + slot, tl.where(is_used, row, NO_ROW), mask=place < places)
    tl.store(owners + row, slot.to(tl.int32), mask=is_used)


@triton.jit
def _length_and_gradient(vectors: tl.tensor, NORM: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """Return the norm of each row, and its gradient, which is zero at zero."""
    if NORM == 1:
        length = tl.sum(tl.abs(vectors), 1, keep_dims=True)
        gradient = (vectors > 0).to(tl.float32) - (vectors < 0).to(tl.float32)
    else:
        length = tl.sqrt(tl.sum(vectors * vectors, 1, keep_dims=True))
        gradient = vectors / tl.where(length > 0, length, 1.0)
    return length, gradient
