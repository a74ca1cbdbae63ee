"""The loss and the gradients of one chunk: some triples that share a sample of negatives.

A chunk fills three blocks of `Scratch.gradients` from its first slot on: a row for each query,
a row for each true answer, and a row for each negative.
"""

import numpy as np

from kg.backends.cpu import loss
from kg.backends.cpu.buffers import Scratch, StepConfig
from kg.backends.cpu.distance import MIN_SQUARED_DISTANCE, TILE, distances_into, gradients_into
from kg.graph import HEAD, RELATION, TAIL
from kgel_common.arrays import Floats, Ints
from kgel_common.kernels.jit import inline, piece
from kgel_common.kernels.lanes import LANES
from kgel_common.kernels.simd import (
    absolute,
    fma,
    if_greater,
    load,
    prefetch_row,
    splat,
    store,
    total,
)

PREFETCH_AHEAD = 2
"""How many rows before its turn a row is fetched from memory."""


@piece
def chunk_gradients(
    entities: Floats,
    relations: Floats,
    triples: Ints,
    sample: Ints,
    corrupt_tails: bool,
    config: StepConfig,
    scratch: Scratch,
    first_slot: int,
) -> float:
    """Write the gradients of `triples` against the negatives `sample`, and return their loss.

    The tables are `[rows, width]`, `triples` is `[count, 3]`, and `sample` is `[negatives]`.
    """
    count = len(triples)
    block = len(scratch.queries)
    queries = scratch.queries[: -(-count // TILE) * TILE]
    positives = scratch.positives[:count]
    distances = scratch.distances
    on_distances = scratch.distance_gradients
    on_queries = scratch.gradients[first_slot:]
    on_answers = on_queries[block:]
    on_negatives = on_queries[2 * block :]

    _note_slots(
        triples,
        sample,
        corrupt_tails,
        scratch.slot_entities,
        scratch.slot_relations,
        first_slot,
        block,
    )
    _gather(entities, sample, scratch.negatives)
    # Until the last step, the answers' block holds each query minus its answer.
    _make_queries(
        entities, relations, triples, corrupt_tails, config.l1, queries, on_answers, positives
    )
    distances_into(queries[:count], scratch.negatives, distances, 0, config.l1)
    chunk_loss = _loss_gradients(positives, distances, on_distances, len(sample), config)
    for i in range(count, len(queries)):  # The rows that only fill the last tile.
        for j in range(0, on_distances.shape[1], LANES):
            store(on_distances, i, j, splat(0))
    gradients_into(queries, scratch.negatives, on_distances, on_queries, on_negatives, config.l1)
    _add_positive_gradients(positives, config.l1, on_queries, on_answers)
    return chunk_loss


@inline
def _note_slots(
    triples: Ints,
    sample: Ints,
    corrupt_tails: bool,
    slot_entities: Ints,
    slot_relations: Ints,
    first_slot: int,
    block: int,
) -> None:
    """Record which entity and which relation each of the chunk's gradients is for."""
    anchor = HEAD if corrupt_tails else TAIL
    answer = TAIL if corrupt_tails else HEAD
    for i in range(len(triples)):
        slot_entities[first_slot + i] = triples[i, anchor]
        slot_relations[first_slot + i] = triples[i, RELATION]
        slot_entities[first_slot + block + i] = triples[i, answer]
    for j in range(len(sample)):
        slot_entities[first_slot + 2 * block + j] = sample[j]


@inline
def _gather(table: Floats, rows: Ints, out: Floats) -> None:
    """Set `out[j]` to `table[rows[j]]`."""
    for j in range(len(rows)):
        prefetch_row(table, rows[min(j + PREFETCH_AHEAD, len(rows) - 1)])
        for d in range(0, table.shape[1], LANES):
            store(out, j, d, load(table, rows[j], d))


@inline
def _make_queries(
    entities: Floats,
    relations: Floats,
    triples: Ints,
    corrupt_tails: bool,
    l1: bool,
    queries: Floats,
    differences: Floats,
    positives: Floats,
) -> None:
    """Write each triple's query, the query minus its answer, and the length of that."""
    count = len(triples)
    sign = splat(1) if corrupt_tails else splat(-1)
    for i in range(count):
        upcoming = min(i + PREFETCH_AHEAD, count - 1)
        prefetch_row(entities, triples[upcoming, HEAD])
        prefetch_row(entities, triples[upcoming, TAIL])
        anchor = triples[i, HEAD if corrupt_tails else TAIL]
        answer = triples[i, TAIL if corrupt_tails else HEAD]
        relation = triples[i, RELATION]
        sums = splat(0)
        for d in range(0, entities.shape[1], LANES):
            query = fma(sign, load(relations, relation, d), load(entities, anchor, d))
            difference = query - load(entities, answer, d)
            store(queries, i, d, query)
            store(differences, i, d, difference)
            sums = sums + absolute(difference) if l1 else fma(difference, difference, sums)
        positives[i] = total(sums) if l1 else np.sqrt(max(total(sums), MIN_SQUARED_DISTANCE))


@inline
def _loss_gradients(
    positives: Floats, distances: Floats, on_distances: Floats, negatives: int, config: StepConfig
) -> float:
    """Return the summed loss, fill in `on_distances`, and replace `positives` by their gradients.

    For L2, each gradient is divided by its distance, as the chain rule will need.
    """
    chunk_loss = 0.0
    for i in range(len(positives)):
        if config.adversarial:
            triple_loss, gradient = loss.adversarial(
                positives[i], distances, i, on_distances, config.gamma, config.temperature
            )
        else:
            triple_loss, gradient = loss.margin(
                positives[i], distances, i, on_distances, config.gamma, negatives
            )
        chunk_loss += triple_loss
        positives[i] = gradient if config.l1 else gradient / positives[i]
        if not config.l1:
            for j in range(0, distances.shape[1], LANES):
                store(on_distances, i, j, load(on_distances, i, j) / load(distances, i, j))
    return chunk_loss


@inline
def _add_positive_gradients(
    on_positives: Floats, l1: bool, on_queries: Floats, on_answers: Floats
) -> None:
    """Add the true triples' part to `on_queries`, and replace the differences in `on_answers`."""
    zero = splat(0)
    for i in range(len(on_positives)):
        weight = splat(on_positives[i])
        for d in range(0, on_queries.shape[1], LANES):
            difference = load(on_answers, i, d)
            if l1:  # The weight times the difference's sign.
                gradient = if_greater(difference, zero, weight) - if_greater(
                    zero, difference, weight
                )
            else:
                gradient = difference * weight
            store(on_queries, i, d, load(on_queries, i, d) + gradient)
            store(on_answers, i, d, zero - gradient)
