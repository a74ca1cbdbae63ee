"""L1 distances and their gradients as Triton kernels.

Each program keeps one tile of its result in registers and walks the remaining dimension, so the
queries x targets x coordinates tensor is never built. Sizes that a loop runs over are compile-time
constants; training and ranking each use only one or two.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from kg import formula

TILE = 32
"""The side of the square of results that one program computes."""


def distances(queries: Tensor, targets: Tensor, norm: int) -> Tensor:
    """Return `kg.formula.distances` for sides of shape `[chunks, rows, width]`.

    L2 is a matrix product already, and stays with torch.
    """
    return _L1.apply(queries, targets) if norm == 1 else formula.distances(queries, targets, norm)


class _L1(torch.autograd.Function):
    """L1 distances that torch can differentiate."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, targets: Tensor) -> Tensor:
        """Return the distances, `[chunks, queries, targets]`."""
        ctx.save_for_backward(queries, targets)
        chunks, rows, width = queries.shape
        columns = targets.shape[1]
        out = queries.new_empty(chunks, rows, columns)
        _distance_kernel[_grid(chunks, rows, columns)](
            queries.mT.contiguous(), targets.mT.contiguous(), out, rows, columns, width, TILE
        )
        return out

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> Any:
        """Return the gradients on the queries and on the targets."""
        queries, targets = ctx.saved_tensors
        (weights,) = output_gradients
        return _gradient(queries, targets, weights.mT), _gradient(targets, queries, weights)


def _gradient(points: Tensor, others: Tensor, weights: Tensor) -> Tensor:
    """Return the gradient on `points` of their weighted distances to `others`."""
    points = points.contiguous()
    chunks, rows, width = points.shape
    out = torch.empty_like(points)
    _gradient_kernel[_grid(chunks, rows, width)](
        points, others.contiguous(), weights.contiguous(), out, rows, width, others.shape[1], TILE
    )
    return out


def _grid(chunks: int, rows: int, columns: int) -> tuple[int]:
    """Return a launch grid with one program for each tile of each chunk."""
    return (chunks * triton.cdiv(rows, TILE) * triton.cdiv(columns, TILE),)


@triton.jit
def _distance_kernel(
    queries: tl.tensor,
    targets: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    WIDTH: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """Fill one tile of `out`, `[chunks, rows, columns]`.

    For coalesced loads, the sides come transposed: `queries` is `[chunks, WIDTH, rows]`, and
    `targets` is `[chunks, WIDTH, columns]`.
    """
    tiles_across = tl.cdiv(columns, TILE)
    tiles = tl.cdiv(rows, TILE) * tiles_across
    chunk = (tl.program_id(0) // tiles).to(tl.int64)
    tile = tl.program_id(0) % tiles
    i = (tile // tiles_across) * TILE + tl.arange(0, TILE)
    j = (tile % tiles_across) * TILE + tl.arange(0, TILE)
    query_pointers = queries + chunk * WIDTH * rows + i
    target_pointers = targets + chunk * WIDTH * columns + j
    sums = tl.zeros((TILE, TILE), tl.float32)
    for _ in range(WIDTH):
        query = tl.load(query_pointers, mask=i < rows, other=0.0)
        target = tl.load(target_pointers, mask=j < columns, other=0.0)
        sums += tl.abs(query[:, None] - target[None, :])
        query_pointers += rows
        target_pointers += columns
    out_pointers = out + (chunk * rows + i[:, None]) * columns + j[None, :]
    tl.store(out_pointers, sums, mask=(i[:, None] < rows) & (j[None, :] < columns))


@triton.jit
def _gradient_kernel(
    points: tl.tensor,
    others: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    width: tl.tensor,
    OTHERS: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """Set `out[i, d]` to the sum over j of `weights[j, i] * sign(points[i, d] - others[j, d])`.

    `points` and `out` are `[chunks, rows, width]`, `others` is `[chunks, OTHERS, width]`, and
    `weights` is `[chunks, OTHERS, rows]`.
    """
    tiles_across = tl.cdiv(width, TILE)
    tiles = tl.cdiv(rows, TILE) * tiles_across
    chunk = (tl.program_id(0) // tiles).to(tl.int64)
    tile = tl.program_id(0) % tiles
    i = (tile // tiles_across) * TILE + tl.arange(0, TILE)
    d = (tile % tiles_across) * TILE + tl.arange(0, TILE)
    offsets = (chunk * rows + i[:, None]) * width + d[None, :]
    is_inside = (i[:, None] < rows) & (d[None, :] < width)
    point = tl.load(points + offsets, mask=is_inside, other=0.0)
    other_pointers = others + chunk * OTHERS * width + d
    weight_pointers = weights + chunk * OTHERS * rows + i
    sums = tl.zeros((TILE, TILE), tl.float32)
    for _ in range(OTHERS):
        difference = point - tl.load(other_pointers, mask=d < width, other=0.0)[None, :]
        weight = tl.load(weight_pointers, mask=i < rows, other=0.0)[:, None]
        sums += tl.where(difference > 0, weight, tl.where(difference < 0, -weight, 0.0))
        other_pointers += width
        weight_pointers += rows
    tl.store(out + offsets, sums, mask=is_inside)
