"""The compiled form of `formula.max_marginals`, and its backward pass.

Eight receiving mentions are handled at once. So the state is laid out as `[sender, slot,
receiver]`, where a slot is a place in the receiver's list of candidates.
"""

import numpy as np

from kgel_common.arrays import LANES, Floats, Ints
from kgel_common.kernels import simd
from kgel_common.kernels.jit import kernel, piece
from kgel_common.kernels.simd import fma, if_greater, load, maximum, splat, store

NO_CANDIDATE = np.float32(-1e30)
_at = np.uintp
"""An index that numba need not test for being negative."""


@piece
def _by_slot(pairs: Floats, offsets: Ints, width: int, lanes: int) -> Floats:
    """Rearrange the columns of `pairs` as `[slot, mention]`."""
    column = np.empty(len(pairs), np.uintp)
    for i in range(len(offsets) - 1):
        for x in range(offsets[i], offsets[i + 1]):
            column[x] = (x - offsets[i]) * lanes + i
    table = np.full((len(pairs), width * lanes), NO_CANDIDATE)
    for y in range(len(pairs)):
        for x in range(len(pairs)):
            table[y, column[x]] = pairs[y, x]
    return table


@piece
def _totals(local: Floats, logs: Floats, offsets: Ints) -> Floats:
    """Each candidate's local score plus the messages from all other mentions."""
    count, width, lanes = logs.shape
    flat, sums = logs.reshape(count, width * lanes), np.zeros((1, width * lanes), np.float32)
    for j in range(count):
        for s in range(width):
            logs[j, s, j] = 0
        for at in range(0, width * lanes, LANES):
            store(sums, 0, at, load(sums, 0, at) + load(flat, j, at))
    totals = local.copy()
    for i in range(count):
        for x in range(offsets[i], offsets[i + 1]):
            totals[x] += sums[0, (x - offsets[i]) * lanes + i]
    return totals


@piece
def _send(
    table: Floats, offers: Floats, damping: float, before: Floats, after: Floats, logs: Floats,
    voters: Floats,
) -> None:  # fmt: skip
    """One mention's messages to all. It has a row in `table` and `offers` for each candidate."""
    width, lanes = after.shape
    for i in range(0, lanes, LANES):
        best = splat(NO_CANDIDATE)
        for s in range(width):
            top, voter = load(table, 0, s * lanes + i) + load(offers, 0, i), splat(0)
            for y in range(1, len(table)):
                vote = load(table, y, s * lanes + i) + load(offers, y, i)
                voter = maximum(voter, if_greater(vote, top, splat(y)))
                top = maximum(vote, top)
            store(after, s, i, top)
            store(voters, s, i, voter)
            best = maximum(best, top)
        mass = splat(0)
        for s in range(width):
            share = simd.exp(load(after, s, i) - best)
            store(after, s, i, share)
            mass = mass + share
        scale = splat(damping) / mass
        for s in range(width):
            message = fma(load(after, s, i), scale, splat(1 - damping) * load(before, s, i))
            store(after, s, i, message)
            store(logs, s, i, simd.log(message))


@kernel
def max_marginals(
    pairs: Floats, local: Floats, offsets: Ints, rounds: int, damping: float
) -> tuple[Floats, Floats, Floats]:
    """The log beliefs; and each round's messages, with the candidates that won their maxima."""
    count, width = len(offsets) - 1, np.max(offsets[1:] - offsets[:-1])
    lanes = -(-count // LANES) * LANES
    table = _by_slot(pairs, offsets, width, lanes)
    messages = np.empty((rounds + 1, count, width, lanes), np.float32)
    voters = np.empty((rounds, count, width, lanes), np.float32)
    messages[0] = 1
    logs, new_logs = np.zeros_like(messages[0]), np.zeros_like(messages[0])
    offers = np.zeros((width, lanes), np.float32)

    for t in range(rounds):
        totals = _totals(local, logs, offsets)
        for j in range(count):
            first, last = offsets[j], offsets[j + 1]
            for s in range(last - first):
                for i in range(count):
                    offers[s, i] = totals[_at(first + s)] - logs[i, s, j]
            _send(
                table[first:last], offers, damping, messages[t, j], messages[t + 1, j],
                new_logs[j], voters[t, j],
            )  # fmt: skip
        logs, new_logs = new_logs, logs
    return _totals(local, logs, offsets), messages, voters


@piece
def _unsend(
    on_totals: Floats, on_logs: Floats, on_message: Floats, damping: float, before: Floats,
    after: Floats, on_votes: Floats,
) -> None:  # fmt: skip
    """Back through one mention's log, damping and softmax. Leaves `on_message` a round earlier."""
    width, lanes = after.shape
    keep = splat(1 - damping)
    for i in range(0, lanes, LANES):
        mean = splat(0)
        for s in range(width):
            slope = (load(on_totals, s, i) + load(on_logs, s, i)) / load(after, s, i)
            slope = slope + load(on_message, s, i)
            fresh = load(after, s, i) - keep * load(before, s, i)  # damping * softmax
            mean = fma(fresh, slope, mean)
            store(on_message, s, i, slope)
            store(on_votes, s, i, fresh)
            store(on_logs, s, i, splat(0))
        mean = mean / splat(damping)
        for s in range(width):
            slope = load(on_message, s, i)
            store(on_votes, s, i, load(on_votes, s, i) * (slope - mean))
            store(on_message, s, i, keep * slope)


@kernel
def max_marginals_backward(
    on_beliefs: Floats, offsets: Ints, messages: Floats, voters: Floats, damping: float
) -> tuple[Floats, Floats]:
    """The gradients on `pairs` and on `local`."""
    rounds, count, width, _ = voters.shape
    size = len(on_beliefs)
    on_pairs, on_local = np.zeros((size, size), np.float32), on_beliefs.copy()
    on_message = np.zeros_like(messages[0])
    on_logs, on_earlier = np.zeros_like(on_message), np.zeros_like(on_message)
    on_totals, on_votes = np.zeros_like(on_message[0]), np.zeros_like(on_message[0])
    on_offers = np.zeros((count, width), np.float32)
    slopes = on_beliefs.copy()
    owner, slot = np.empty(size, np.uintp), np.empty(size, np.uintp)
    for i in range(count):
        for x in range(offsets[i], offsets[i + 1]):
            owner[x], slot[x] = i, x - offsets[i]

    for t in range(rounds - 1, -1, -1):
        for x in range(size):
            on_totals[slot[x], owner[x]], slopes[x] = slopes[x], 0
        for j in range(count):
            _unsend(
                on_totals, on_logs[j], on_message[j], damping, messages[t, j], messages[t + 1, j],
                on_votes,
            )  # fmt: skip
            for s in range(width):
                on_votes[s, j] = 0
            first, chosen = _at(offsets[j]), voters[t, j]
            for x in range(size):
                slope, y = on_votes[slot[x], owner[x]], _at(np.int32(chosen[slot[x], owner[x]]))
                on_pairs[first + y, x] += slope
                on_offers[owner[x], y] += slope
            for s in range(offsets[j + 1] - offsets[j]):
                total = np.float32(0)
                for i in range(count):
                    total += on_offers[i, s]
                    on_earlier[i, s, j], on_offers[i, s] = -on_offers[i, s], 0
                slopes[offsets[j] + s] = total
                on_local[offsets[j] + s] += total
        on_logs, on_earlier = on_earlier, on_logs
    return on_pairs, on_local
