"""A Triton kernel with all that it takes to start it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import triton

ROW_BLOCK_VALUES = 2048
"""A kernel that works on whole rows takes about so many values in each program."""


class Tile(NamedTuple):
    """The piece of a matrix that one program computes, and how."""

    rows: int
    columns: int
    warps: int
    unroll: int
    """How many rounds of the inner loop load their values together, which hides the latency."""

    def within(self, rows: int, columns: int) -> "Tile":
        """Return this tile, made smaller if the matrix is."""
        return self._replace(
            rows=min(self.rows, triton.next_power_of_2(rows)),
            columns=min(self.columns, triton.next_power_of_2(columns)),
        )

    def needed_for(self, rows: int, columns: int) -> int:
        """Return how many tiles cover a matrix."""
        return triton.cdiv(rows, self.rows) * triton.cdiv(columns, self.columns)

    @property
    def arguments(self) -> dict[str, int]:
        """The tile under the names that the kernels give it."""
        return {"TILE_ROWS": self.rows, "TILE_COLUMNS": self.columns, "UNROLL": self.unroll}


def whole_rows(length: int) -> Tile:
    """Return a tile that holds a few whole rows of this length."""
    columns = triton.next_power_of_2(length)
    return Tile(max(ROW_BLOCK_VALUES // columns, 1), columns, warps=4, unroll=1)


@dataclass(frozen=True)
class Launch:
    """A kernel, how many programs run it, and on what."""

    kernel: Any
    grid: tuple[int, ...]
    tile: Tile
    values: Mapping[str, Any]
    """The kernel takes those that it has a parameter for, so that several can share them."""

    @property
    def arguments(self) -> dict[str, Any]:
        """The value of each of the kernel's parameters."""
        values = {**self.values, **self.tile.arguments}
        return {name: values[name] for name in self.kernel.arg_names}

    def run(self) -> None:
        """Queue the kernel on the device, without waiting for it."""
        self.kernel[self.grid](**self.arguments, num_warps=self.tile.warps)
