"""Use Triton's kernels only while they agree with the plain formula."""

import logging

import torch
from torch import Tensor

from kg import formula

log = logging.getLogger(__name__)

CHECKED_CHUNKS = 2
"""Two chunks are enough to show that a kernel finds the start of each."""
CHECKED_ROWS = 100
"""In ranking, the targets are all the entities, so only so many rows of each side are compared."""
TOLERANCE = 1e-3
"""Allows for float32 sums that are taken in another order."""
MAX_FAILURE_LENGTH = 200
"""Triton's errors can quote a whole kernel, and this text goes into the run's record."""


class CheckedDistances:
    """Triton's distances, compared with the plain formula at the first use of each kernel shape.

    If they disagree or fail to compile, the formula takes over for good, and `failure` says why.
    """

    def __init__(self) -> None:
        self.failure: str | None = None
        self._checked_shapes: set[tuple[int, ...]] = set()

    def __call__(self, queries: Tensor, targets: Tensor, norm: int) -> Tensor:
        """Return what `formula.distances` would, for sides of shape `[chunks, rows, width]`."""
        if norm == 1 and not self.failure:
            try:
                return self._l1_distances(queries, targets)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:
                message = " ".join(str(error).split())[:MAX_FAILURE_LENGTH]
                self.failure = f"{type(error).__name__}: {message}"
                log.warning("Triton's kernels failed, so plain torch takes over: %s", self.failure)
        return formula.distances(queries, targets, norm)

    def _l1_distances(self, queries: Tensor, targets: Tensor) -> Tensor:
        from kg.backends.gpu import l1

        # Triton compiles the distances for each width, and the gradients for each count of rows.
        _, rows, width = queries.shape
        shape = (rows, width, targets.shape[1]) if queries.requires_grad else (width,)
        if shape not in self._checked_shapes:
            torch.testing.assert_close(
                _sample_results(l1.distances, queries, targets),
                _sample_results(formula.distances, queries, targets),
                rtol=TOLERANCE,
                atol=TOLERANCE,
                equal_nan=True,
            )
            self._checked_shapes.add(shape)
        return l1.distances(queries, targets, 1)


def _sample_results(between: formula.Distances, queries: Tensor, targets: Tensor) -> list[Tensor]:
    """Return the L1 distances of a sample of both sides and, in training, their gradients."""
    is_training = queries.requires_grad
    rows = None if is_training else CHECKED_ROWS
    sides = [
        side[:CHECKED_CHUNKS, :rows].detach().clone().requires_grad_(is_training)
        for side in (queries, targets)
    ]
    distances = between(sides[0], sides[1], 1)
    if not is_training:
        return [distances]
    # Sines give each distance its own weight, and draw nothing from the random generator.
    weights = torch.arange(distances.numel(), device=distances.device).view_as(distances).sin()
    return [distances, *torch.autograd.grad(distances, sides, weights)]
