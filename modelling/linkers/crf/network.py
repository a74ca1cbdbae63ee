"""KGEL's network (section 4), with Ment-Norm, Rel-Norm and the ablations as its special cases.

Parameters have the paper's letters, and are saved under them. Shapes are as in `blocks.py`.
"""

import math
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from modelling.linkers.crf import formula, fused
from modelling.linkers.crf.blocks import Block
from modelling.linkers.crf.config import CrfConfig

FINAL_HIDDEN = 100
"""Hidden units of f_final, which weighs a candidate's belief against its prior."""
GLOBAL_HIDDEN = 8
"""Hidden units of f_global. They are few, since it runs on every pair of candidates."""
DIVERSITY_WEIGHT = 1e-7
"""The weight in the loss of keeping the relations apart: small beside the margin."""
DISTANCE_SMOOTHING = 1e-5
"""Added under a square root, whose gradient at 0 is infinite."""
INITIAL_NOISE = 0.1
"""The standard deviation of the relations' and the padding's first values."""
MENT_NORM_NOISE = 0.01
"""Ment-Norm's relations start closer to 0, but for the first, which starts as a dot product."""
MASKED = -1e9
"""A score that a softmax gives no weight. Unlike minus infinity, a whole row may have it."""
DIAGONALS = ("local.a", "local.b", "wiki.r", "wiki.d")
"""The diagonal matrices. Over unit vectors, they must grow to tens before their scores count."""


def _implementation(tensor: Tensor) -> ModuleType:
    """Return the compiled kernels if they can take this tensor, and else the plain formulas."""
    return fused if tensor.is_cpu and tensor.dtype == torch.float32 else formula


class LocalModel(nn.Module):
    """Scores how well each candidate fits the words that attention picks (equations 4 to 7)."""

    def __init__(self, dim: int, attended: int) -> None:
        super().__init__()
        self.attended = attended
        self.a = nn.Parameter(torch.ones(dim))
        self.b = nn.Parameter(torch.ones(dim))

    def forward(self, block: Block, entities: Tensor) -> Tensor:
        """Return the local scores, [candidates], from the vectors `entities`, [entities, dim]."""
        words = block.word_vectors()
        support = (entities * self.a) @ words.T  # [entities, words]
        word, entity, has_word = self._attend(block, support)
        weight = _cells(support, entity, word).masked_fill(~has_word, MASKED).softmax(1)
        context = weight.new_zeros(len(word), len(words)).scatter_add(1, word, weight) @ words
        fit = (context * self.b) @ entities.T  # [mentions, entities]
        count = len(block.candidates)
        return _cells(fit, block.owner[:count], block.entity[:count])

    @torch.no_grad()
    def _attend(self, block: Block, support: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Pick the context words that any of a mention's candidates supports most.

        Return the words, the entity that supports each, and whether it is a word and not padding.
        Each is [mentions, attended].
        """
        listed = block.entity[block.slots]
        best, best_slot = support[listed[:, :, None], block.context[:, None]].max(1)
        best = best.masked_fill(~block.has_word, MASKED)
        top = best.topk(min(self.attended, best.shape[1]), sorted=False).indices
        entity = listed.gather(1, best_slot.gather(1, top))
        return block.context.gather(1, top), entity, block.has_word.gather(1, top)


def _cells(matrix: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Return `matrix[rows, columns]` by `gather`, whose backward pass is faster."""
    return matrix.flatten().gather(0, (rows * matrix.shape[1] + columns).flatten()).view_as(rows)


class WikiModel(nn.Module):
    """Scores pairs of candidates by their entity vectors and latent relations (equations 8 to 11).

    Ment-Norm normalises a relation's weights over the mentions, and Rel-Norm a pair's weights over
    the relations.
    """

    def __init__(self, dim: int, mention_dim: int, config: CrfConfig) -> None:
        super().__init__()
        self.is_ment_norm = config.has_padding_mention
        self.f = nn.Sequential(
            nn.Linear(3 * mention_dim, dim), nn.Tanh(), nn.Dropout(config.dropout)
        )
        noise = MENT_NORM_NOISE if self.is_ment_norm else INITIAL_NOISE
        self.r = nn.Parameter(noise * torch.randn(config.relations, 1, dim))
        self.d = nn.Parameter(noise * torch.randn(config.relations, 1, dim))
        if self.is_ment_norm:
            self.r.data[0] += 1
            self.padding_mention = nn.Parameter(INITIAL_NOISE * torch.randn(1, dim))
            self.padding_entity = nn.Parameter(INITIAL_NOISE * torch.randn(1, dim))

    def forward(self, block: Block, entities: Tensor) -> Tensor:
        """Return the pair scores, [all candidates, all candidates], from [entities, dim]."""
        if self.is_ment_norm:
            entities = torch.cat([entities, self.padding_entity])
        similarity = (entities * self.r) @ entities.T
        weights = self.relation_weights(block.surroundings)
        return _implementation(weights).pair_scores(similarity, weights, block.entity, block.owner)

    def relation_weights(self, surroundings: Tensor) -> Tensor:
        """Return each relation's weight for each pair, [relations, all mentions, all mentions]."""
        f = self.f(surroundings)
        if self.is_ment_norm:
            f = torch.cat([f, self.padding_mention])
        affinity = (f * (self.d / math.sqrt(f.shape[1]))) @ f.T
        if not self.is_ment_norm:
            return affinity.softmax(0)
        itself = torch.eye(len(f), dtype=torch.bool, device=f.device)
        attention = affinity.masked_fill(itself, MASKED).softmax(2)
        return (attention + attention.mT) / len(attention)

    def diversity(self) -> Tensor:
        """Return the summed distances between relations that are alike. Training rewards it."""
        directions = functional.normalize(torch.stack([self.r, self.d]).squeeze(2), dim=2)
        squares = (directions[:, None] - directions[:, :, None]).square().sum(3)
        distances = (squares + DISTANCE_SMOOTHING).sqrt()
        return distances.where(distances < 1, 0).sum()


class Blend(nn.Module):
    """Mixes each entity's vector with the mean of its neighbours' (equation 21, and variants)."""

    def __init__(self, dim: int, config: CrfConfig) -> None:
        super().__init__()
        alphas = torch.full((2 if config.related == "vari-diff" else 1,), config.alpha)
        self.alpha = nn.Parameter(alphas, requires_grad=config.related in ("vari", "vari-diff"))
        self.network = nn.Linear(2 * dim, dim) if config.related == "nn" else None
        if self.network:  # It starts as the fixed blend.
            shares = torch.tensor([[config.alpha, 1 - config.alpha]])
            self.network.weight.data = torch.kron(shares, torch.eye(dim))
            self.network.bias.data.zero_()

    def forward(self, entities: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        """Return unit vectors for the local model and for the pairs. All are [entities, dim]."""
        if self.network:
            blends = [self.network(torch.cat([entities, neighbours], 1)).tanh()]
        else:
            blends = [alpha * entities + (1 - alpha) * neighbours for alpha in self.alpha]
        blends = [functional.normalize(blend) for blend in blends]
        return blends[0], blends[-1]


class Network(nn.Module):
    """Scores a block's candidates. It holds no vectors of the knowledge base: blocks bring them.

    `dim` is the length of the word and entity vectors, and `mention_dim` of the mention words'.
    """

    def __init__(self, config: CrfConfig, dim: int, mention_dim: int) -> None:
        super().__init__()
        self.config = config
        self.final = nn.Sequential(
            nn.Linear(2, FINAL_HIDDEN), nn.ReLU(), nn.Linear(FINAL_HIDDEN, 1)
        )
        self.local = LocalModel(dim, config.attended) if config.local else None
        self.wiki = WikiModel(dim, mention_dim, config) if config.wiki else None
        self.blend = Blend(dim, config) if config.related != "none" else None
        self.f_global = None
        if config.kind == "kgel":
            # Its own generator leaves every other draw as Ment-Norm's with the same seed, and
            # zero output weights start it as that very model.
            generator = torch.Generator().manual_seed(torch.initial_seed())
            layers = torch.randn(formula.GLOBAL_ROWS, GLOBAL_HIDDEN, generator=generator)
            layers[formula.OUTPUT] = 0
            self.f_global = nn.Parameter(layers)

    def forward(self, block: Block) -> Tensor:
        """Return each candidate's final score (equation 17), [candidates]."""
        for_local = for_pairs = block.entity_vectors()
        if self.blend:
            for_local, for_pairs = self.blend(for_local, block.neighbour_vectors())

        if self.local:
            beliefs = self.local(block, for_local)
        else:
            beliefs = for_local.new_zeros(len(block.candidates))
        if self.wiki or self.f_global is not None:
            beliefs = self._propagate(block, beliefs, for_pairs)

        by_mention = beliefs[block.slots].masked_fill(~block.is_filled, MASKED)
        probabilities = by_mention.softmax(1)[block.is_filled]
        return self.final(torch.stack([probabilities, block.log_prior], 1)).squeeze(1)

    def loss(self, block: Block) -> Tensor:
        """Return the ranking loss (equations 18 and 19), as a mean over mentions and slots."""
        assert block.gold is not None
        scores = self(block)
        gold = block.gold[block.owner[: len(scores)]]
        is_gold = gold == torch.arange(len(scores), device=scores.device)
        hinge = (self.config.margin - scores[gold] + scores).relu().masked_fill(is_gold, 0)
        loss = hinge.sum() / (len(block.gold) * self.config.kept)
        return loss - DIVERSITY_WEIGHT * self.wiki.diversity() if self.wiki else loss

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return the optimiser's groups, each with the `boost` that its learning rate gets."""
        diagonals = [value for name, value in self.named_parameters() if name in DIAGONALS]
        others = [value for name, value in self.named_parameters() if name not in DIAGONALS]
        return [
            {"params": others, "boost": 1.0},
            {"params": diagonals, "boost": self.config.diagonal_boost},
        ]

    def _propagate(self, block: Block, local: Tensor, entities: Tensor) -> Tensor:
        """Return the log beliefs, [all candidates], from the local scores, [candidates]."""
        implementation = _implementation(entities)
        count = len(block.owner)
        pairs = self.wiki(block, entities) if self.wiki else local.new_zeros(count, count)
        if self.f_global is not None:
            mentions = len(block.slots)
            pairs = implementation.f_global(pairs, block.graph_scores, self.f_global, mentions)
        local = functional.pad(local, (0, count - len(local)))
        config = self.config
        return implementation.max_marginals(
            pairs, local, block.offsets, config.rounds, config.damping
        )
