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


@triton.jit
def _distances(
    queries: tl.tensor, targets: tl.tensor, out: tl.tensor, rows: tl.tensor, columns: tl.tensor,
    WIDTH: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """Queries and targets come transposed, as `[chunk, coordinate, row]`, for coalesced loads."""
    across = tl.cdiv(columns, TILE)
    tiles = tl.cdiv(rows, TILE) * across
    chunk, tile = (tl.program_id(0) // tiles).to(tl.int64), tl.program_id(0) % tiles
    i = (tile // across) * TILE + tl.arange(0, TILE)
    j = (tile % across) * TILE + tl.arange(0, TILE)
    query = queries + chunk * WIDTH * rows + i
    target = targets + chunk * WIDTH * columns + j
    sums = tl.zeros((TILE, TILE), tl.float32)
    for _ in range(WIDTH):
        q = tl.load(query, mask=i < rows, other=0.0)
        t = tl.load(target, mask=j < columns, other=0.0)
        sums += tl.abs(q[:, None] - t[None, :])
        query += rows
        target += columns
    cells = out + (chunk * rows + i[:, None]) * columns + j[None, :]
    tl.store(cells, sums, mask=(i[:, None] < rows) & (j[None, :] < columns))


@triton.jit
def _gradient(
    own: tl.tensor, others: tl.tensor, slopes: tl.tensor, out: tl.tensor, rows: tl.tensor,
    width: tl.tensor, OTHERS: tl.constexpr, TILE: tl.constexpr,
) -> None:  # fmt: skip
    """`out[i, d]` is the sum over j of `slopes[j, i] * sign(own[i, d] - others[j, d])`."""
    across = tl.cdiv(width, TILE)
    tiles = tl.cdiv(rows, TILE) * across
    chunk, tile = (tl.program_id(0) // tiles).to(tl.int64), tl.program_id(0) % tiles
    i = (tile // across) * TILE + tl.arange(0, TILE)
    d = (tile % across) * TILE + tl.arange(0, TILE)
    place = (chunk * rows + i[:, None]) * width + d[None, :]
    inside = (i[:, None] < rows) & (d[None, :] < width)
    mine = tl.load(own + place, mask=inside, other=0.0)
    other = others + chunk * OTHERS * width + d
    slope = slopes + chunk * OTHERS * rows + i
    sums = tl.zeros((TILE, TILE), tl.float32)
    for _ in range(OTHERS):
        gap = mine - tl.load(other, mask=d < width, other=0.0)[None, :]
        weight = tl.load(slope, mask=i < rows, other=0.0)[:, None]
        sums += tl.where(gap > 0, weight, tl.where(gap < 0, -weight, 0.0))
        other += width
        slope += rows
    tl.store(out + place, sums, mask=inside)


def _grid(chunks: int, rows: int, columns: int) -> tuple[int]:
    return (chunks * triton.cdiv(rows, TILE) * triton.cdiv(columns, TILE),)


def _pull(own: Tensor, others: Tensor, slopes: Tensor) -> Tensor:
    own, others, slopes = own.contiguous(), others.contiguous(), slopes.contiguous()
    (chunks, rows, width), out = own.shape, torch.empty_like(own)
    _gradient[_grid(chunks, rows, width)](
        own, others, slopes, out, rows, width, others.shape[1], TILE
    )
    return out


class _L1(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, targets: Tensor) -> Tensor:
        ctx.save_for_backward(queries, targets)
        (chunks, rows, width), columns = queries.shape, targets.shape[1]
        out = queries.new_empty(chunks, rows, columns)
        _distances[_grid(chunks, rows, columns)](
            queries.mT.contiguous(), targets.mT.contiguous(), out, rows, columns, width, TILE
        )
        return out

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> Any:
        queries, targets = ctx.saved_tensors
        return _pull(queries, targets, slopes[0].mT), _pull(targets, queries, slopes[0])


def distances(queries: Tensor, targets: Tensor, norm: int) -> Tensor:
    """`kg.formula.distances` for chunks. L2 is a matrix product already, and stays with torch."""
    return _L1.apply(queries, targets) if norm == 1 else formula.distances(queries, targets, norm)
