"""The distances between two sets of vectors, for training, ranking and pair scores.

Each program keeps one tile of the result in registers and walks along the coordinates, so the
tensor of all differences is never built.
"""

import triton
import triton.language as tl
from torch import Tensor

from kg.backends.gpu.launch import Launch, Tile

STEP_TILE = Tile(rows=8, columns=64, warps=1, unroll=16)
"""One batch has too few distances to fill a large GPU with larger tiles."""
RANKING_TILE = Tile(rows=8, columns=128, warps=1, unroll=8)
"""With one warp, Triton gives each thread several columns, which it loads at once."""


def distance_launch(
    points: Tensor, others_transposed: Tensor, out: Tensor, norm: int, tile: Tile
) -> Launch:
    """Return what fills `out`, `[chunks, rows, columns]`, with the distances within each chunk.

    `points` is `[chunks, rows, width]`, and `others_transposed` is `[chunks, width, columns]`.
    """
    chunks, rows, columns = out.shape
    tile = tile.within(rows, columns)
    values = {
        "points": points,
        "others_transposed": others_transposed,
        "out": out,
        "rows": rows,
        "columns": columns,
        "WIDTH": points.shape[-1],
        "NORM": norm,
    }
    return Launch(distance_kernel, (chunks * tile.needed_for(rows, columns),), tile, values)


@triton.jit(do_not_specialize=["rows"])
def distance_kernel(
    points: tl.tensor,
    others_transposed: tl.tensor,
    out: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    WIDTH: tl.constexpr,
    NORM: tl.constexpr,
    TILE_ROWS: tl.constexpr,
    TILE_COLUMNS: tl.constexpr,
    UNROLL: tl.constexpr,
) -> None:
    """Fill one tile of `out`. The others come transposed, so that threads read adjacent values."""
    chunk, row, column = tile_position(rows, columns, TILE_ROWS, TILE_COLUMNS)
    point = points + (chunk * rows + tl.minimum(row, rows - 1)) * WIDTH
    other = others_transposed + chunk * WIDTH * columns + column
    sums = tl.zeros((TILE_ROWS, TILE_COLUMNS), tl.float32)
    for _ in tl.range(WIDTH, loop_unroll_factor=UNROLL):
        difference = tl.load(point) - tl.load(other, mask=column < columns)
        if NORM == 1:
            sums += tl.abs(difference)
        else:
            sums += difference * difference
        point += 1
        other += columns
    if NORM == 2:
        sums = tl.sqrt(sums)
    cell = (chunk * rows + row) * columns + column
    tl.store(out + cell, sums, mask=(row < rows) & (column < columns))


@triton.jit
def tile_position(
    rows: tl.tensor, columns: tl.tensor, TILE_ROWS: tl.constexpr, TILE_COLUMNS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Return this program's chunk, its rows, `[TILE_ROWS, 1]`, and its columns, `[1, ...]`."""
    tiles_across = (columns + TILE_COLUMNS - 1) // TILE_COLUMNS
    tiles_down = (rows + TILE_ROWS - 1) // TILE_ROWS
    band = tl.program_id(0) // tiles_across
    chunk = (band // tiles_down).to(tl.int64)
    row = (band % tiles_down) * TILE_ROWS + tl.arange(0, TILE_ROWS)
    column = (tl.program_id(0) % tiles_across) * TILE_COLUMNS + tl.arange(0, TILE_COLUMNS)
    return chunk, row[:, None], column[None, :]
