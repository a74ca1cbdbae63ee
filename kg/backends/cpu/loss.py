"""One triple's loss, and its slope against each of the triple's distances."""

import numpy as np

from kgel_common.arrays import LANES, Floats
from kgel_common.kernels import simd
from kgel_common.kernels.jit import inline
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

FAR = np.float32(1e30)
"""The distance that fills a row's padding, which then takes no weight."""


@inline
def _softplus(x: Lanes) -> tuple[Lanes, Lanes]:
    """log(1 + e^x), and its slope."""
    one, zero = splat(1), splat(0)
    small = simd.exp(zero - absolute(x))
    slope = (small + if_greater(x, zero, one - small)) / (one + small)
    return maximum(x, zero) + simd.log1p(small), slope


@inline
def _nearest(rows: Floats, row: int) -> float:
    top = splat(-FAR)
    for j in range(0, rows.shape[1], LANES):
        top = maximum(top, splat(0) - load(rows, row, j))
    return -simd.largest(top)


@inline
def adversarial(
    positive: float, rows: Floats, row: int, slopes: Floats, gamma: float, temperature: float
) -> tuple[float, float]:
    """Return the loss and its slope against `positive`; the negatives' go to `slopes[row]`."""
    nearest = splat(_nearest(rows, row))
    mass = losses = splat(0)
    for j in range(0, rows.shape[1], LANES):
        distance = load(rows, row, j)
        weight = simd.exp(splat(temperature) * (nearest - distance))
        weight = if_greater(splat(FAR), distance, weight)
        loss, slope = _softplus(splat(gamma) - distance)
        mass, losses = mass + weight, fma(weight, loss, losses)
        store(slopes, row, j, weight * slope)
    for j in range(0, rows.shape[1], LANES):
        store(slopes, row, j, load(slopes, row, j) * splat(-0.5 / total(mass)))

    loss, slope = _softplus(splat(positive - gamma))
    return (simd.largest(loss) + total(losses) / total(mass)) / 2, simd.largest(slope) / 2


@inline
def margin(
    positive: float, rows: Floats, row: int, slopes: Floats, gamma: float, count: int
) -> tuple[float, float]:
    """As `adversarial`, for the mean hinge over `count` negatives."""
    losses = pulls = splat(0)
    for j in range(0, rows.shape[1], LANES):
        excess = splat(gamma + positive) - load(rows, row, j)
        share = if_greater(excess, splat(0), splat(1 / count))
        losses, pulls = fma(share, excess, losses), pulls + share
        store(slopes, row, j, splat(0) - share)
    return np.float64(total(losses)), np.float64(total(pulls))
