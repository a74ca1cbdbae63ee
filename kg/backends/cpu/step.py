"""One thread's TransE updates, a batch at a time.

Each chunk of a batch writes its gradients to rows of a buffer and notes whose they are. Then
each entity and relation adds up its own and moves.
"""

from typing import NamedTuple

import numpy as np

from kg.backends.cpu import loss
from kg.backends.cpu.distance import TILE, distances_into, gradients_into
from kgel_common.arrays import LANES, Floats, Ints, round_up, zeros
from kgel_common.kernels.jit import inline, kernel, piece
from kgel_common.kernels.simd import (
    absolute,
    fma,
    if_greater,
    load,
    prefetch,
    splat,
    sqrt,
    store,
    total,
)

AHEAD = 2
"""How many rows before its turn a row is fetched from memory."""


class Rules(NamedTuple):
    """The settings, as plain numbers."""

    dim: int
    batch: int
    chunk: int
    l1: bool
    adversarial: bool
    adagrad: bool
    unit_length: bool
    gamma: float
    temperature: float
    rate: float


class Scratch(NamedTuple):
    """A thread's working memory."""

    queries: Floats
    negatives: Floats
    apart: Floats
    slopes: Floats
    gradients: Floats
    """For each chunk, three blocks: on the queries, on the true answers, on the negatives."""
    owners: Ints
    """The entity (row 0) and the relation (row 1) that each gradient is for, or -1."""
    latest: Ints
    """While a batch is applied, the last gradient of each entity or relation; else -1."""


def new_scratch(chunks: int, chunk: int, negatives: int, rows: int, width: int) -> Scratch:
    room, cells = round_up(chunk, TILE), round_up(negatives, LANES)
    places = chunks * (2 * room + negatives)
    return Scratch(
        queries=zeros(room, width),
        negatives=zeros(negatives, width),
        apart=np.full((room, cells), loss.FAR),
        slopes=zeros(room, cells),
        gradients=zeros(places, width),
        owners=np.full((2, places), -1),
        latest=np.full(rows, -1),
    )


@inline
def _fetch(table: Floats, row: int) -> None:
    for d in range(0, table.shape[1], 2 * LANES):
        prefetch(table, row, d)


@piece
def _chunk_gradients(
    entities: Floats, relations: Floats, triples: Ints, sample: Ints,
    tails: bool, rules: Rules, scratch: Scratch, place: int,
) -> float:  # fmt: skip
    """Write the gradients of `triples` against the negatives `sample`, from row `place` on."""
    width, count, room = entities.shape[1], len(triples), len(scratch.queries)
    queries, negatives = scratch.queries[: -(-count // TILE) * TILE], scratch.negatives
    apart, slopes, owners = scratch.apart, scratch.slopes, scratch.owners
    gradients = scratch.gradients[place:]
    anchor, answer, direction = (0, 2, splat(1)) if tails else (2, 0, splat(-1))

    for j in range(len(sample)):
        _fetch(entities, sample[min(j + AHEAD, len(sample) - 1)])
        owners[0, place + 2 * room + j] = sample[j]
        for d in range(0, width, LANES):
            store(negatives, j, d, load(entities, sample[j], d))

    positives = np.empty(count, np.float32)
    for i in range(count):
        _fetch(entities, triples[min(i + AHEAD, count - 1), 0])
        _fetch(entities, triples[min(i + AHEAD, count - 1), 2])
        start, relation, end = triples[i, anchor], triples[i, 1], triples[i, answer]
        owners[0, place + i], owners[1, place + i] = start, relation
        owners[0, place + room + i] = end
        sums = splat(0)
        for d in range(0, width, LANES):
            query = fma(direction, load(relations, relation, d), load(entities, start, d))
            miss = query - load(entities, end, d)
            store(queries, i, d, query)
            store(gradients, room + i, d, miss)
            sums = sums + absolute(miss) if rules.l1 else fma(miss, miss, sums)
        positives[i] = total(sums) if rules.l1 else np.sqrt(max(total(sums), 1e-12))

    distances_into(queries[:count], negatives, apart, 0, rules.l1)

    losses, pulls = 0.0, np.empty(count, np.float32)
    for i in range(count):
        if rules.adversarial:
            value, pull = loss.adversarial(
                positives[i], apart, i, slopes, rules.gamma, rules.temperature
            )
        else:
            value, pull = loss.margin(positives[i], apart, i, slopes, rules.gamma, len(sample))
        losses += value
        pulls[i] = pull if rules.l1 else pull / positives[i]
        if not rules.l1:
            for j in range(0, slopes.shape[1], LANES):
                store(slopes, i, j, load(slopes, i, j) / load(apart, i, j))
    for i in range(count, len(queries)):
        for j in range(0, slopes.shape[1], LANES):
            store(slopes, i, j, splat(0))

    gradients_into(queries, negatives, slopes, gradients, gradients[2 * room :], rules.l1)

    for i in range(count):
        pull, zero = splat(pulls[i]), splat(0)
        for d in range(0, width, LANES):
            miss = load(gradients, room + i, d)
            if rules.l1:
                push = if_greater(miss, zero, pull) - if_greater(zero, miss, pull)
            else:
                push = miss * pull
            store(gradients, i, d, load(gradients, i, d) + push)
            store(gradients, room + i, d, zero - push)
    return losses


@piece
def _apply(
    table: Floats, squares: Floats, owners: Ints, sign: float, unit_length: bool, rules: Rules,
    scratch: Scratch,
) -> None:  # fmt: skip
    """Move each row of `table` against `sign` times the sum of the gradients that it owns."""
    width, gradients, latest = table.shape[1], scratch.gradients, scratch.latest
    before, touched, count = np.empty_like(owners), np.empty_like(owners), 0
    for place, row in enumerate(owners):
        if row >= 0:
            if latest[row] < 0:
                touched[count] = row
                count += 1
            before[place], latest[row] = latest[row], place
    owners[:] = -1

    work = np.zeros((2, width), np.float32)  # A row's gradient; `sign` in each real column.
    work[1, : rules.dim] = sign
    for k in range(count):
        row = touched[k]
        _fetch(table, touched[min(k + 1, count - 1)])
        place, latest[row] = latest[row], -1
        while before[place] >= 0:
            for d in range(0, width, LANES):
                store(work, 0, d, load(work, 0, d) + load(gradients, place, d))
            place = before[place]

        sums = splat(0)
        for d in range(0, width, LANES):
            g = (load(work, 0, d) + load(gradients, place, d)) * load(work, 1, d)
            store(work, 0, d, g)
            sums = fma(g, g, sums)
        step = rules.rate
        if rules.adagrad:
            squares[row] += total(sums) / rules.dim
            step /= np.sqrt(squares[row]) + 1e-10

        for d in range(0, width, LANES):
            store(table, row, d, fma(splat(-step), load(work, 0, d), load(table, row, d)))
            store(work, 0, d, splat(0))
        if unit_length:
            sums = splat(0)
            for d in range(0, width, LANES):
                sums = fma(load(table, row, d), load(table, row, d), sums)
            length = sqrt(splat(max(total(sums), 1e-24)))
            for d in range(0, width, LANES):
                store(table, row, d, load(table, row, d) / length)


@kernel
def train_batches(
    entities: Floats, relations: Floats, squares: Floats, triples: Ints,
    samples: Ints, tails: bool, rules: Rules, scratch: Scratch,
) -> float:  # fmt: skip
    """Train on `triples` in order, with the negatives `samples[step, chunk]`; return the loss."""
    block, losses = 2 * len(scratch.queries) + samples.shape[2], 0.0
    for step in range(len(samples)):
        end = min((step + 1) * rules.batch, len(triples))
        for chunk, first in enumerate(range(step * rules.batch, end, rules.chunk)):
            last = min(first + rules.chunk, end)
            losses += _chunk_gradients(
                entities, relations, triples[first:last],
                samples[step, chunk], tails, rules, scratch, chunk * block,
            )  # fmt: skip
        _apply(entities, squares, scratch.owners[0], 1.0, rules.unit_length, rules, scratch)
        _apply(
            relations, squares[len(entities) :], scratch.owners[1], 1.0 if tails else -1.0,
            False, rules, scratch,
        )  # fmt: skip
        tails = not tails
    return losses
