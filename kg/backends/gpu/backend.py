"""TransE on a GPU. Triples, samples and vectors stay on the device for a whole run."""

import torch
import triton
from torch import Tensor

from kg.backends.gpu import distance
from kg.backends.gpu.step import FusedSteps
from kg.backends.interface import TrainingState
from kg.backends.plain import PlainBackend
from kgel_common.arrays import round_up

ALIGNED_COLUMNS = 16
"""Triton loads several values at once only from rows whose length is a multiple of this."""


class GpuBackend(PlainBackend):
    """A `Backend` of Triton kernels. Triton's interpreter can also run them, on any device."""

    def __init__(self, device: str = "cuda") -> None:
        super().__init__(device)
        self._is_interpreted = triton.knobs.runtime.interpret
        card = "interpreted" if self._is_interpreted else torch.cuda.get_device_name(self.device)
        self.name = f"{self.device.type} ({card}, Triton)"
        self._steps: FusedSteps | None = None

    def distances(self, queries: Tensor, targets: Tensor, norm: int) -> Tensor:
        """Return the distance from every query to every target: `[queries, targets]`."""
        count, width = queries.shape
        # The kernel wants one side transposed. The targets may be the whole table, so they stay.
        transposed = queries.new_zeros(1, width, round_up(count, ALIGNED_COLUMNS))
        transposed[0, :, :count] = queries.T
        out = queries.new_empty(1, len(targets), transposed.shape[2])
        points = targets.contiguous()[None]
        distance.distance_launch(points, transposed, out, norm, distance.RANKING_TILE).run()
        return out[0, :, :count].T

    def prepare(self, state: TrainingState) -> None:
        """Compile the step's kernels, and record them as CUDA graphs."""
        self.steps_of(state)

    def train_epoch(self, state: TrainingState, seed: int, learning_rate: float) -> float:
        """Pass once over the triples in a random order, and return the summed loss."""
        return self.steps_of(state).train_epoch(seed, learning_rate)

    def steps_of(self, state: TrainingState) -> FusedSteps:
        """Return the steps that train `state`, which are made at the first call."""
        if self._steps is None or self._steps.state is not state:
            self._steps = FusedSteps(state)
            if not self._is_interpreted:
                self._steps.compile()
                self._steps.record_graphs()
        return self._steps
