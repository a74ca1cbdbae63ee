"""TransE's loss in plain torch. The CPU and GPU kernels are tested against this."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from kg.config import TransEConfig

Distances = Callable[[Tensor, Tensor, int], Tensor]


def distances(queries: Tensor, targets: Tensor, norm: int) -> Tensor:
    """From every query to every target, within each chunk if there is a leading dimension."""
    return torch.cdist(queries, targets, p=norm)


def triple_losses(positive: Tensor, negative: Tensor, config: TransEConfig) -> Tensor:
    """Each triple's loss, from its own distance and a last dimension of its negatives'."""
    if config.loss == "margin":  # KGEL, equation 1.
        return (config.gamma + positive[..., None] - negative).relu().mean(-1)
    hardness = torch.softmax(-config.temperature * negative.detach(), -1)
    missed = functional.softplus(positive - config.gamma)
    fooled = (hardness * functional.softplus(config.gamma - negative)).sum(-1)
    return (missed + fooled) / 2


def chunk_losses(
    queries: Tensor,
    answers: Tensor,
    negatives: Tensor,
    config: TransEConfig,
    between: Distances = distances,
) -> Tensor:
    """A query is head + relation, or tail - relation. All are `[chunk, row, coordinate]`."""
    positive = torch.linalg.vector_norm(queries - answers, config.norm, -1)
    return triple_losses(positive, between(queries, negatives, config.norm), config)
