"""One thread's TransE updates, a batch at a time.

Each chunk of a batch writes its gradients to slots of a buffer, and notes whose they are. Then
each entity and relation adds up its gradients and moves once.
"""

import numpy as np

from kg.backends.cpu.buffers import NO_ROW, Scratch, StepConfig
from kg.backends.cpu.gradients import chunk_gradients
from kg.config import ADAGRAD_EPSILON, MIN_SQUARED_LENGTH
from kgel_common.arrays import Floats, Ints
from kgel_common.kernels.jit import inline, kernel, piece
from kgel_common.kernels.lanes import LANES
from kgel_common.kernels.simd import fma, load, prefetch_row, splat, sqrt, store, total


@kernel
def train_batches(
    entities: Floats,
    relations: Floats,
    accumulators: Floats,
    triples: Ints,
    samples: Ints,
    corrupt_tails: bool,
    config: StepConfig,
    scratch: Scratch,
) -> float:
    """Train on `triples` in order, updating the tables in place, and return the summed loss.

    The tables are `[rows, width]`, and `accumulators` is `[entities + relations]`. `triples` is
    `[count, 3]`, and `samples` is `[steps, chunks, negatives]`. `corrupt_tails` is for the first
    step, and then heads and tails take turns.
    """
    slots_per_chunk = 2 * len(scratch.queries) + samples.shape[2]
    relation_accumulators = accumulators[len(entities) :]
    loss = 0.0
    for step in range(len(samples)):
        batch = triples[step * config.batch_size : (step + 1) * config.batch_size]
        for chunk, start in enumerate(range(0, len(batch), config.chunk_size)):
            loss += chunk_gradients(
                entities,
                relations,
                batch[start : start + config.chunk_size],
                samples[step, chunk],
                corrupt_tails,
                config,
                scratch,
                chunk * slots_per_chunk,
            )
        _update(
            entities, accumulators, scratch.slot_entities, 1.0, config.unit_length, config, scratch
        )
        sign = 1.0 if corrupt_tails else -1.0  # A query for a head subtracts the relation.
        _update(
            relations, relation_accumulators, scratch.slot_relations, sign, False, config, scratch
        )
        corrupt_tails = not corrupt_tails
    return loss


@piece
def _update(
    table: Floats,
    accumulators: Floats,
    slot_rows: Ints,
    sign: float,
    unit_length: bool,
    config: StepConfig,
    scratch: Scratch,
) -> None:
    """Move each row of `table` against `sign` times its summed gradients, and free the slots."""
    width = table.shape[1]
    gradients = scratch.gradients
    last_slot = scratch.last_slot
    rows, previous_slot = _chain_slots(slot_rows, last_slot)
    slot_rows[:] = NO_ROW

    summed = np.zeros((1, width), np.float32)
    signs = np.zeros((1, width), np.float32)  # They stay 0 in the padding, which must not move.
    signs[0, : config.dim] = sign
    for k, row in enumerate(rows):
        prefetch_row(table, rows[min(k + 1, len(rows) - 1)])
        slot = last_slot[row]
        last_slot[row] = NO_ROW
        while previous_slot[slot] != NO_ROW:
            for d in range(0, width, LANES):
                store(summed, 0, d, load(summed, 0, d) + load(gradients, slot, d))
            slot = previous_slot[slot]

        squares = splat(0)  # The last gradient is added in the same pass that squares the sum.
        for d in range(0, width, LANES):
            gradient = (load(summed, 0, d) + load(gradients, slot, d)) * load(signs, 0, d)
            store(summed, 0, d, gradient)
            squares = fma(gradient, gradient, squares)
        rate = config.learning_rate
        if config.adagrad:
            accumulators[row] += total(squares) / config.dim
            rate /= np.sqrt(accumulators[row]) + ADAGRAD_EPSILON

        for d in range(0, width, LANES):
            store(table, row, d, fma(splat(-rate), load(summed, 0, d), load(table, row, d)))
            store(summed, 0, d, splat(0))
        if unit_length:
            _normalise(table, row)


@inline
def _chain_slots(slot_rows: Ints, last_slot: Ints) -> tuple[Ints, Ints]:
    """Link the slots of each row into a list, which starts at `last_slot[row]`.

    Return the rows that have any slot, and for each slot the one before it in its list.
    """
    previous_slot = np.empty_like(slot_rows)
    rows = np.empty_like(slot_rows)
    count = 0
    for slot, row in enumerate(slot_rows):
        if row != NO_ROW:
            if last_slot[row] == NO_ROW:
                rows[count] = row
                count += 1
            previous_slot[slot] = last_slot[row]
            last_slot[row] = slot
    return rows[:count], previous_slot


@inline
def _normalise(table: Floats, row: int) -> None:
    """Scale a row to Euclidean length 1."""
    squares = splat(0)
    for d in range(0, table.shape[1], LANES):
        squares = fma(load(table, row, d), load(table, row, d), squares)
    length = sqrt(splat(max(total(squares), MIN_SQUARED_LENGTH)))
    for d in range(0, table.shape[1], LANES):
        store(table, row, d, load(table, row, d) / length)
