"""TransE in plain torch: the whole update, as the CPU's and the GPU's kernels must compute it."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kg import formula
from kg.backends.interface import TrainingState
from kg.config import ADAGRAD_EPSILON
from kg.graph import HEAD, RELATION, TAIL

SEED_LIMIT = 2**63
"""torch takes a seed that fits a signed 64-bit integer."""


class PlainBackend:
    """A `Backend` of torch tensors on any device, with no kernels of its own."""

    distances_per_block = 1 << 26
    queries_per_block = 4096

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self.name = f"{self.device.type} (plain torch)"

    def put(self, array: np.ndarray) -> Tensor:
        """Copy an array to the device."""
        return torch.tensor(array, device=self.device)

    def get(self, array: Tensor) -> np.ndarray:
        """Return a tensor as a numpy array."""
        return array.cpu().numpy()

    def distances(self, queries: Tensor, targets: Tensor, norm: int) -> Tensor:
        """Return the distance from every query to every target: `[queries, targets]`."""
        return formula.distances(queries, targets, norm)

    def row_minima(self, matrix: Tensor) -> Tensor:
        """Return the smallest value of each row."""
        return matrix.amin(1)

    def map[T](self, function: Callable[[int], T], items: Iterable[int]) -> list[T]:
        """Return `function` of each item, one after another, since each fills the device."""
        return [function(item) for item in items]

    def prepare(self, state: TrainingState) -> None:
        """Do nothing, since there is nothing to compile."""

    def train_epoch(self, state: TrainingState, seed: int, learning_rate: float) -> float:
        """Pass once over the triples in a random order, and return the summed loss."""
        count = len(state.triples)
        random = torch.Generator(self.device).manual_seed(seed % SEED_LIMIT)
        order = torch.randperm(count, generator=random, device=self.device)
        samples = torch.randint(
            state.entities, state.config.sample_shape(count), generator=random, device=self.device
        )
        losses = []
        for step, batch in enumerate(state.triples[order].split(state.config.batch_size)):
            corrupt_tails = (seed + step) % 2 == 0
            losses.append(self.step(state, batch, samples[step], corrupt_tails, learning_rate))
        return torch.stack(losses).sum().item()

    def step(
        self,
        state: TrainingState,
        triples: Tensor,
        samples: Tensor,
        corrupt_tails: bool,
        learning_rate: float,
    ) -> Tensor:
        """Make one update from `triples`, `[count, 3]`, and `samples`, `[chunks, negatives]`.

        Return the summed loss. No shape depends on the data, so the host never has to wait.
        """
        config = state.config
        count = len(triples)
        samples = samples[: -(-count // config.chunk_size)]  # The last batch may have fewer chunks.
        id_blocks = [
            triples[:, HEAD if corrupt_tails else TAIL],
            triples[:, RELATION] + state.entities,
            triples[:, TAIL if corrupt_tails else HEAD],
            samples.flatten(),
        ]
        ids = torch.cat(id_blocks)
        rows = state.table[ids].requires_grad_()
        anchors, relations, answers, negatives = rows.split([len(block) for block in id_blocks])
        queries = anchors + relations if corrupt_tails else anchors - relations

        losses = formula.chunk_losses(
            _in_chunks(queries, config.chunk_size),
            _in_chunks(answers, config.chunk_size),
            _in_chunks(negatives, config.negatives),
            config,
        )
        loss = losses.flatten()[:count].sum()
        (gradients,) = torch.autograd.grad(loss, rows)
        self._update(state, ids, rows.detach(), gradients, learning_rate)
        return loss.detach()

    def _update(
        self,
        state: TrainingState,
        ids: Tensor,
        rows: Tensor,
        gradients: Tensor,
        learning_rate: float,
    ) -> None:
        """Move the table's rows `ids`, whose values are `rows`, against their gradients.

        Every copy of a repeated row gets the same summed gradient, so all write back one value.
        """
        config = state.config
        position = torch.empty(len(state.table), dtype=torch.int64, device=self.device)
        position[ids] = torch.arange(len(ids), device=self.device)
        chosen_copy = position[ids]
        gradients = torch.zeros_like(gradients).index_add_(0, chosen_copy, gradients)[chosen_copy]
        if config.optimizer == "adagrad":
            accumulators = state.accumulators[ids] + gradients.square().sum(1) / config.dim
            state.accumulators[ids] = accumulators
            gradients /= (accumulators.sqrt() + ADAGRAD_EPSILON)[:, None]
        rows = rows.add(gradients, alpha=-learning_rate)
        if config.unit_length:
            is_entity = ids < state.entities
            rows = torch.where(is_entity[:, None], functional.normalize(rows), rows)
        state.table[ids] = rows


def _in_chunks(rows: Tensor, size: int) -> Tensor:
    """Reshape `[rows, width]` to `[chunks, size, width]`, and fill the last chunk with zeros."""
    missing = -len(rows) % size
    if missing:
        rows = functional.pad(rows, (0, 0, 0, missing))
    return rows.view(-1, size, rows.shape[1])
