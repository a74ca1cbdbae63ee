"""The compiled form of `formula.max_marginals`, and its backward pass.

A mention sends its messages to `LANES` receiving mentions at once. So messages are laid out as
[senders, width, lanes]: `width` is the longest list of candidates, a slot is a place in the
receiver's list, and `lanes` is the number of receivers, rounded up to a multiple of `LANES`.

`x` and `y` are candidates. `grad_a` is the loss's gradient with respect to `a`.
"""

import numpy as np

from kgel_common.arrays import Floats, Ints
from kgel_common.kernels import simd
from kgel_common.kernels.jit import kernel, piece
from kgel_common.kernels.lanes import LANES
from kgel_common.kernels.simd import fma, if_greater, load, maximum, splat, store

NO_CANDIDATE = np.float32(-1e30)
"""The score of an empty slot, which wins no maximum and gets no probability."""
_index = np.uintp
"""An index that numba need not test for being negative."""


@piece
def _by_slot(pairs: Floats, offsets: Ints, width: int, lanes: int) -> Floats:
    """Return `pairs` with its columns by slot and receiver, [candidates, width * lanes]."""
    column = np.empty(len(pairs), np.uintp)
    for mention in range(len(offsets) - 1):
        for x in range(offsets[mention], offsets[mention + 1]):
            column[x] = (x - offsets[mention]) * lanes + mention
    table = np.full((len(pairs), width * lanes), NO_CANDIDATE)
    for y in range(len(pairs)):
        for x in range(len(pairs)):
            table[y, column[x]] = pairs[y, x]
    return table


@piece
def _beliefs(local: Floats, logs: Floats, offsets: Ints) -> Floats:
    """Return each candidate's local score plus the other mentions' messages, [candidates].

    `logs` has the messages' logarithms. Each mention's message to itself is set to 0 in it.
    """
    mentions, width, lanes = logs.shape
    flat = logs.reshape(mentions, width * lanes)
    sums = np.zeros((1, width * lanes), np.float32)
    for sender in range(mentions):
        for slot in range(width):
            logs[sender, slot, sender] = 0
        for column in range(0, width * lanes, LANES):
            store(sums, 0, column, load(sums, 0, column) + load(flat, sender, column))
    beliefs = local.copy()
    for mention in range(mentions):
        for x in range(offsets[mention], offsets[mention + 1]):
            beliefs[x] += sums[0, (x - offsets[mention]) * lanes + mention]
    return beliefs


@piece
def _send(
    table: Floats,
    offers: Floats,
    damping: float,
    before: Floats,
    after: Floats,
    logs: Floats,
    winners: Floats,
) -> None:
    """Compute one mention's messages to all, from those of the round `before`.

    `table` has the sender's rows of `_by_slot`. `offers[y, receiver]` is the belief in its
    candidate y without that receiver's message. The messages go to `after`, their logarithms to
    `logs`, and the y that won each maximum to `winners`. These are all [width, lanes].
    """
    width, lanes = after.shape
    for lane in range(0, lanes, LANES):
        largest = splat(NO_CANDIDATE)
        for slot in range(width):
            top = load(table, 0, slot * lanes + lane) + load(offers, 0, lane)
            winner = splat(0)
            for y in range(1, len(table)):
                score = load(table, y, slot * lanes + lane) + load(offers, y, lane)
                winner = maximum(winner, if_greater(score, top, splat(y)))
                top = maximum(score, top)
            store(after, slot, lane, top)
            store(winners, slot, lane, winner)
            largest = maximum(largest, top)

        # A softmax over the receiver's slots, and then the damping.
        total = splat(0)
        for slot in range(width):
            power = simd.exp(load(after, slot, lane) - largest)
            store(after, slot, lane, power)
            total = total + power
        scale = splat(damping) / total
        for slot in range(width):
            kept = splat(1 - damping) * load(before, slot, lane)
            message = fma(load(after, slot, lane), scale, kept)
            store(after, slot, lane, message)
            store(logs, slot, lane, simd.log(message))


@kernel
def max_marginals(
    pairs: Floats, local: Floats, offsets: Ints, rounds: int, damping: float
) -> tuple[Floats, Floats, Floats]:
    """Return the log beliefs, [candidates], and the two arrays that the backward pass needs.

    Those are the messages, [rounds + 1, senders, width, lanes], and the sender's slot that won
    each one's maximum, [rounds, senders, width, lanes]. The arguments are the formula's.
    """
    mentions = len(offsets) - 1
    width = np.max(offsets[1:] - offsets[:-1])
    lanes = (mentions + LANES - 1) // LANES * LANES
    table = _by_slot(pairs, offsets, width, lanes)
    messages = np.empty((rounds + 1, mentions, width, lanes), np.float32)
    messages[0] = 1
    winners = np.empty((rounds, mentions, width, lanes), np.float32)
    logs = np.zeros_like(messages[0])
    new_logs = np.zeros_like(messages[0])
    offers = np.zeros((width, lanes), np.float32)

    for step in range(rounds):
        beliefs = _beliefs(local, logs, offsets)
        for sender in range(mentions):
            start = offsets[sender]
            stop = offsets[sender + 1]
            for slot in range(stop - start):
                for receiver in range(mentions):
                    reply = logs[receiver, slot, sender]
                    offers[slot, receiver] = beliefs[_index(start + slot)] - reply
            _send(
                table[start:stop],
                offers,
                damping,
                messages[step, sender],
                messages[step + 1, sender],
                new_logs[sender],
                winners[step, sender],
            )
        logs, new_logs = new_logs, logs
    return _beliefs(local, logs, offsets), messages, winners


@piece
def _send_backward(
    grad_by_slot: Floats,
    grad_logs: Floats,
    grad_messages: Floats,
    damping: float,
    before: Floats,
    after: Floats,
    grad_maxima: Floats,
) -> None:
    """Pass the gradient back through one sender's logarithm, damping and softmax.

    `grad_by_slot` is the beliefs' gradient. The result goes to `grad_maxima`, `grad_messages`
    becomes that of the round before, and `grad_logs` is cleared. All are [width, lanes].
    """
    width, lanes = after.shape
    keep = splat(1 - damping)
    for lane in range(0, lanes, LANES):
        mean = splat(0)
        for slot in range(width):
            message = load(after, slot, lane)
            grad = (load(grad_by_slot, slot, lane) + load(grad_logs, slot, lane)) / message
            grad = grad + load(grad_messages, slot, lane)
            fresh = message - keep * load(before, slot, lane)  # damping * softmax
            mean = fma(fresh, grad, mean)
            store(grad_messages, slot, lane, grad)
            store(grad_maxima, slot, lane, fresh)
            store(grad_logs, slot, lane, splat(0))
        mean = mean / splat(damping)
        for slot in range(width):
            grad = load(grad_messages, slot, lane)
            store(grad_maxima, slot, lane, load(grad_maxima, slot, lane) * (grad - mean))
            store(grad_messages, slot, lane, keep * grad)


@piece
def _owners_and_slots(offsets: Ints) -> tuple[np.ndarray, np.ndarray]:
    """Return each candidate's mention, and its slot in that mention's list, [candidates]."""
    owner = np.empty(offsets[-1], np.uintp)
    slot = np.empty(offsets[-1], np.uintp)
    for mention in range(len(offsets) - 1):
        for x in range(offsets[mention], offsets[mention + 1]):
            owner[x] = mention
            slot[x] = x - offsets[mention]
    return owner, slot


@kernel
def max_marginals_backward(
    grad_result: Floats, offsets: Ints, messages: Floats, winners: Floats, damping: float
) -> tuple[Floats, Floats]:
    """Return the gradients of `pairs` and `local`, from that of the log beliefs, [candidates]."""
    rounds, mentions, width, _ = winners.shape
    count = len(grad_result)
    owner, slot_of = _owners_and_slots(offsets)
    grad_pairs = np.zeros((count, count), np.float32)
    grad_local = grad_result.copy()
    grad_beliefs = grad_result.copy()
    grad_messages = np.zeros_like(messages[0])
    grad_logs = np.zeros_like(grad_messages)
    grad_earlier_logs = np.zeros_like(grad_messages)
    grad_by_slot = np.zeros_like(grad_messages[0])
    grad_maxima = np.zeros_like(grad_messages[0])
    grad_offers = np.zeros((mentions, width), np.float32)

    for step in range(rounds - 1, -1, -1):
        for x in range(count):
            grad_by_slot[slot_of[x], owner[x]] = grad_beliefs[x]
        for sender in range(mentions):
            _send_backward(
                grad_by_slot,
                grad_logs[sender],
                grad_messages[sender],
                damping,
                messages[step, sender],
                messages[step + 1, sender],
                grad_maxima,
            )
            for slot in range(width):
                grad_maxima[slot, sender] = 0

            # Each maximum passes its gradient to the winner's pair score and offer.
            start = _index(offsets[sender])
            sender_winners = winners[step, sender]
            for x in range(count):
                grad = grad_maxima[slot_of[x], owner[x]]
                y = _index(np.int32(sender_winners[slot_of[x], owner[x]]))
                grad_pairs[start + y, x] += grad
                grad_offers[owner[x], y] += grad

            # An offer is the belief of the round before, less the receiver's message.
            for slot in range(offsets[sender + 1] - offsets[sender]):
                total = np.float32(0)
                for receiver in range(mentions):
                    total += grad_offers[receiver, slot]
                    grad_earlier_logs[receiver, slot, sender] = -grad_offers[receiver, slot]
                    grad_offers[receiver, slot] = 0
                grad_beliefs[offsets[sender] + slot] = total
                grad_local[offsets[sender] + slot] += total
        grad_logs, grad_earlier_logs = grad_earlier_logs, grad_logs
    return grad_pairs, grad_local
