"""TransE with torch. Triples, samples and vectors stay on the device for a whole epoch."""

import logging
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kg import formula
from kg.backends.interface import Learner, T

log = logging.getLogger(__name__)


class TorchBackend:
    cells = 1 << 26

    def __init__(self, device: str, use_triton: bool = True) -> None:
        self.device = torch.device(device)
        self._label = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else ""
        self._between = _Checked() if use_triton else None

    @property
    def name(self) -> str:
        kernels = "torch"
        if self._between:
            failure = self._between.failure
            kernels = f"torch, since Triton's kernels failed: {failure}" if failure else "Triton"
        return f"{self.device.type} ({', '.join(filter(None, [self._label, kernels]))})"

    def put(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def get(self, array: Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def distances(self, queries: Tensor, targets: Tensor, norm: int) -> Tensor:
        return (self._between or formula.distances)(queries[None], targets[None], norm)[0]

    def row_minima(self, matrix: Tensor) -> Tensor:
        return matrix.amin(1)

    def map(self, function: Callable[[int], T], items: Iterable[int]) -> list[T]:
        return [function(item) for item in items]

    def prepare(self, learner: Learner) -> None:
        """Triton compiles each kernel when the first step calls it."""

    def train_epoch(self, learner: Learner, seed: int, rate: float) -> float:
        config, count = learner.config, len(learner.triples)
        random = torch.Generator(self.device).manual_seed(seed % 2**63)
        order = torch.randperm(count, generator=random, device=self.device)
        samples = torch.randint(
            learner.entities, config.sample_shape(count), generator=random, device=self.device
        )
        batches = learner.triples[order].split(config.batch_size)
        losses = [
            self.step(learner, batch, samples[step], (seed + step) % 2 == 0, rate)
            for step, batch in enumerate(batches)
        ]
        return torch.stack(losses).sum().item()

    def step(
        self, learner: Learner, triples: Tensor, samples: Tensor, tails: bool, rate: float
    ) -> Tensor:
        """One update. No shape depends on the data, so the host never waits for the device."""
        config, count = learner.config, len(triples)
        chunks = -(-count // config.chunk)
        anchor, answer = (0, 2) if tails else (2, 0)
        ids = torch.cat(
            [
                triples[:, anchor],
                triples[:, 1] + learner.entities,
                triples[:, answer],
                samples[:chunks].flatten(),
            ]
        )
        rows = learner.table[ids].requires_grad_()
        starts, relations, answers, negatives = rows.split([count] * 3 + [len(ids) - 3 * count])

        def in_chunks(some: Tensor) -> Tensor:
            if count % config.chunk:
                some = functional.pad(some, (0, 0, 0, -count % config.chunk))
            return some.view(chunks, config.chunk, -1)

        loss = formula.chunk_losses(
            in_chunks(starts + relations if tails else starts - relations),
            in_chunks(answers),
            negatives.view(chunks, config.negatives, -1),
            config,
            self._between or formula.distances,
        )
        total = loss.flatten()[:count].sum()
        (gradients,) = torch.autograd.grad(total, rows)
        self._apply(learner, ids, rows.detach(), gradients, rate)
        return total.detach()

    def _apply(
        self, learner: Learner, ids: Tensor, rows: Tensor, gradients: Tensor, rate: float
    ) -> None:
        """Every copy of a row gets the same summed gradient, so all write back the same value."""
        config = learner.config
        place = torch.empty(len(learner.table), dtype=torch.int64, device=self.device)
        place[ids] = torch.arange(len(ids), device=self.device)
        one_copy = place[ids]
        gradients = torch.zeros_like(gradients).index_add_(0, one_copy, gradients)[one_copy]
        if config.optimizer == "adagrad":
            squares = learner.squares[ids] + gradients.square().sum(1) / config.dim
            learner.squares[ids] = squares
            gradients /= (squares.sqrt() + 1e-10)[:, None]
        rows = rows.add(gradients, alpha=-rate)
        if config.unit_length:
            rows = torch.where((ids < learner.entities)[:, None], functional.normalize(rows), rows)
        learner.table[ids] = rows


class _Checked:
    """Triton's distances, held to the plain formula at the first use of each shape of kernel.

    If they disagree or fail to compile, the formula takes over for good.
    """

    def __init__(self) -> None:
        self.failure: str | None = None
        self._trusted: set[tuple[int, ...]] = set()

    def __call__(self, queries: Tensor, targets: Tensor, norm: int) -> Tensor:
        if norm == 1 and not self.failure:
            learning = queries.requires_grad
            shape = (*queries.shape[1:], targets.shape[1]) if learning else (queries.shape[2],)
            try:
                from kg.backends.gpu import l1

                if shape not in self._trusted:
                    _compare(l1.distances, queries, targets, learning)
                    self._trusted.add(shape)
                return l1.distances(queries, targets, norm)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:
                self.failure = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
                log.warning("Triton's kernels failed, so plain torch takes over: %s", self.failure)
        return formula.distances(queries, targets, norm)


def _compare(kernel: formula.Distances, queries: Tensor, targets: Tensor, learning: bool) -> None:
    most = None if learning else 100
    sides = [
        side[:2, :most].detach().clone().requires_grad_(learning) for side in (queries, targets)
    ]
    results = []
    for between in (kernel, formula.distances):
        apart = between(sides[0], sides[1], 1)
        slopes = torch.arange(apart.numel(), device=apart.device).view_as(apart).sin()
        results.append([apart, *(torch.autograd.grad(apart, sides, slopes) if learning else ())])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3, equal_nan=True)
