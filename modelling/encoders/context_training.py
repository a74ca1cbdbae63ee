"""Train the context encoder to tell a link's target from the other meanings of its anchor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgel_common.arrays import Floats, Ints
from modelling.data.indices import search
from modelling.data.ragged import offsets_of
from modelling.encoders.context_encoder import NO_FEATURE, context_weights, entity_weights

DIM = 32
EPOCHS = 2
"""More dimensions or epochs learn the links by heart, and gain nothing on held-out pages."""
NEGATIVES = 4
"""So many rivals of each link's target are drawn, by the root of their numbers of links."""
BATCH_SIZE = 2048
LEARNING_RATE = 0.05
"""Of Adagrad, which keeps one sum of squares for each feature."""
INITIAL_SQUARES = 0.01
"""Keeps the first steps of a rare feature small."""
INITIAL_DEVIATION = 0.03
MIN_USES = 5
"""A feature that fewer examples have gets no vector."""
SEED = 0


@dataclass(frozen=True)
class Meanings:
    """Pairs of an ambiguous anchor and an entity, in order of anchor. Each array is [meanings]."""

    anchor: Ints
    examples: Ints
    """How many of the training examples have each meaning."""
    features: Ints
    """The entity's `entity_features`, [meanings, width]."""


def train_encoder(
    contexts: Ints,
    meaning: Ints,
    meanings: Meanings,
    device: str,
    report: Callable[[int, int, str], None] = lambda done, total, detail: None,
) -> tuple[Ints, Floats]:
    """Return the keys of the common features in order, and their vectors, [features, DIM].

    Each example has its `context_features`, [examples, width], and its index in `meanings`.
    """
    keys = np.union1d(_common(contexts), _common(meanings.features[meaning]))
    random = np.random.default_rng(SEED)
    initial = INITIAL_DEVIATION * random.standard_normal((len(keys), DIM), np.float32)
    if not len(keys):
        return keys, initial
    table = _Table(initial, device)
    entity_rows = search(meanings.features, keys)
    sampler = _RivalSampler(meanings, random)

    orders = [random.permutation(len(meaning)) for _ in range(EPOCHS)]
    batches = np.array_split(np.concatenate(orders), EPOCHS * (len(meaning) // BATCH_SIZE + 1))
    for number, batch in enumerate(batches, 1):
        lists, offsets = sampler.draw(meaning[batch])
        rows = search(contexts[batch], keys)
        wanted = table.sums(rows, context_weights(rows))
        rows = entity_rows[lists.ravel()]
        offered = table.sums(rows, entity_weights(rows)).view(*lists.shape, DIM)
        scores = (offered * wanted[:, None]).sum(2) + torch.from_numpy(offsets).to(device)
        table.descend(-scores.log_softmax(1)[:, 0].sum())
        report(number, len(batches), "steps")
    return keys, table.vectors.cpu().numpy()


def _common(features: Ints) -> Ints:
    keys, uses = np.unique(features, return_counts=True)
    return keys[(uses >= MIN_USES) & (keys != NO_FEATURE)]


class _RivalSampler:
    """Draws other meanings of a link's anchor."""

    def __init__(self, meanings: Meanings, random: np.random.Generator) -> None:
        self._random = random
        self._weight = np.sqrt(meanings.examples)
        self._cumulative = np.append(0, self._weight.cumsum())
        offsets = offsets_of(meanings.anchor, 0)
        self._low = self._cumulative[offsets[meanings.anchor]]
        self._high = self._cumulative[offsets[meanings.anchor + 1]]

    def draw(self, targets: Ints) -> tuple[Ints, Floats]:
        """Return each target with its rivals, [targets, 1 + NEGATIVES], and their starting scores.

        A starting score is the log of the prior over the chance of being drawn. So the vectors
        learn only what the context adds to the prior.
        """
        bounds = self._low[targets, None], self._high[targets, None]
        drawn = self._random.uniform(*bounds, (len(targets), NEGATIVES))
        rivals = np.searchsorted(self._cumulative, drawn, "right") - 1
        lists = np.column_stack([targets, rivals])
        scores = np.log(self._weight[lists]).astype(np.float32)
        scores[:, 1:][rivals == targets[:, None]] = -np.inf
        return lists, scores


class _Table:
    """The features' vectors, of which a step reads and changes only a few."""

    def __init__(self, initial: Floats, device: str) -> None:
        self.vectors = torch.from_numpy(initial).to(device)
        self._squares = torch.full((len(initial),), INITIAL_SQUARES, device=device)
        self._read: list[tuple[Tensor, Tensor]] = []

    def sums(self, rows: Ints, weights: Floats) -> Tensor:
        """Return the weighted sum of each list of rows, [lists, DIM]. Row -1 has weight 0."""
        device = self.vectors.device
        distinct, index = torch.from_numpy(rows.clip(0)).to(device).unique(return_inverse=True)
        vectors = self.vectors[distinct].requires_grad_()
        self._read.append((distinct, vectors))
        on_device = torch.from_numpy(weights).to(device)
        return functional.embedding_bag(index, vectors, mode="sum", per_sample_weights=on_device)

    def descend(self, loss: Tensor) -> None:
        """Take a step of Adagrad on the rows that were read since the last."""
        gradients = torch.autograd.grad(loss, [vectors for _, vectors in self._read])
        for (rows, _), gradient in zip(self._read, gradients, strict=True):
            self._squares[rows] += gradient.square().mean(1)
            self.vectors[rows] -= LEARNING_RATE * gradient / self._squares[rows, None].sqrt()
        self._read = []
