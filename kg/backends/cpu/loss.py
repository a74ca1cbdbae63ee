"""One triple's loss, and its gradient on each of the triple's distances.

`distances` and `gradients` are `[triples, negatives]`, padded to a multiple of LANES columns.
"""

import numpy as np

from kgel_common.arrays import Floats
from kgel_common.kernels import simd
from kgel_common.kernels.jit import inline
from kgel_common.kernels.lanes import LANES
from kgel_common.kernels.simd import (
    Lanes,
    absolute,
    fma,
    if_greater,
    load,
    maximum,
    splat,
    store,
    total,
)

PADDING_DISTANCE = np.float32(1e30)
"""Fills the padding of `distances`. A negative that far away takes no weight."""


@inline
def _softplus(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return log(1 + e^x), and its derivative, the sigmoid."""
    one = splat(1)
    zero = splat(0)
    small = simd.exp(zero - absolute(x))
    sigmoid = (small + if_greater(x, zero, one - small)) / (one + small)
    return maximum(x, zero) + simd.log1p(small), sigmoid


@inline
def _row_minimum(distances: Floats, row: int) -> float:
    negated = splat(-PADDING_DISTANCE)
    for j in range(0, distances.shape[1], LANES):
        negated = maximum(negated, splat(0) - load(distances, row, j))
    return -simd.largest(negated)


@inline
def adversarial(
    positive: float,
    distances: Floats,
    row: int,
    gradients: Floats,
    gamma: float,
    temperature: float,
) -> tuple[float, float]:
    """Return the self-adversarial loss, and its gradient on the true triple's distance `positive`.

    The gradients on the negatives' distances, `distances[row]`, are written to `gradients[row]`.
    """
    nearest = splat(_row_minimum(distances, row))  # Subtracted, so that softmax cannot overflow.
    weights = splat(0)
    losses = splat(0)
    for j in range(0, distances.shape[1], LANES):
        distance = load(distances, row, j)
        weight = simd.exp(splat(temperature) * (nearest - distance))
        weight = if_greater(splat(PADDING_DISTANCE), distance, weight)
        loss, gradient = _softplus(splat(gamma) - distance)
        weights = weights + weight
        losses = fma(weight, loss, losses)
        store(gradients, row, j, weight * gradient)
    # The loss is the mean of the negatives' term and the true triple's, so each is halved.
    for j in range(0, distances.shape[1], LANES):
        store(gradients, row, j, load(gradients, row, j) * splat(-0.5 / total(weights)))

    loss, gradient = _softplus(splat(positive - gamma))  # All lanes are equal.
    return (simd.largest(loss) + total(losses) / total(weights)) / 2, simd.largest(gradient) / 2


@inline
def margin(
    positive: float, distances: Floats, row: int, gradients: Floats, gamma: float, negatives: int
) -> tuple[float, float]:
    """Do as `adversarial` does, for the mean hinge loss over so many `negatives`."""
    losses = splat(0)
    on_positive = splat(0)
    for j in range(0, distances.shape[1], LANES):
        excess = splat(gamma + positive) - load(distances, row, j)
        weight = if_greater(excess, splat(0), splat(1 / negatives))
        losses = fma(weight, excess, losses)
        on_positive = on_positive + weight
        store(gradients, row, j, splat(0) - weight)
    return np.float64(total(losses)), np.float64(total(on_positive))
