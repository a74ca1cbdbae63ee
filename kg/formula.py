"""TransE's loss in plain torch. The CPU and GPU kernels are tested against this."""

import torch
from torch import Tensor
from torch.nn import functional

from kg.config import TransEConfig


def distances(queries: Tensor, targets: Tensor, norm: int) -> Tensor:
    """Return the distance from every query to every target: `[..., queries, targets]`.

    Each side is `[..., rows, dim]`. A leading dimension holds chunks, which are kept apart.
    """
    return torch.cdist(queries, targets, p=norm)


def triple_losses(positive: Tensor, negative: Tensor, config: TransEConfig) -> Tensor:
    """Return each triple's loss from its own distance and from those of its negatives.

    `positive` and the result are `[...]`, and `negative` is `[..., negatives]`.
    """
    if config.loss == "margin":  # KGEL, equation 1.
        return (config.gamma + positive[..., None] - negative).relu().mean(-1)
    weights = torch.softmax(-config.temperature * negative.detach(), -1)
    positive_loss = functional.softplus(positive - config.gamma)
    negative_loss = (weights * functional.softplus(config.gamma - negative)).sum(-1)
    return (positive_loss + negative_loss) / 2


def chunk_losses(
    queries: Tensor, answers: Tensor, negatives: Tensor, config: TransEConfig
) -> Tensor:
    """Return each triple's loss against the negatives of its chunk: `[chunks, triples]`.

    A query is head + relation, or tail - relation. `queries` and `answers` are
    `[chunks, triples, dim]`, and `negatives` is `[chunks, negatives, dim]`.
    """
    positive = torch.linalg.vector_norm(queries - answers, config.norm, -1)
    return triple_losses(positive, distances(queries, negatives, config.norm), config)
