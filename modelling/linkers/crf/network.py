"""KGEL's network (section 4), with Ment-Norm, Rel-Norm and the ablations as its special cases."""

import math
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.crf import formula, fused
from modelling.linkers.crf.blocks import Block
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.related import neighbour_means

FINAL_HIDDEN = 100
GLOBAL_HIDDEN = 8
DIVERSITY = 1e-7
IGNORED = -1e9


def _steps(like: Tensor) -> ModuleType:
    return fused if like.is_cpu and like.dtype == torch.float32 else formula


class LocalModel(nn.Module):
    """Equations 4 to 7: how well each candidate fits the words that attention picks."""

    def __init__(self, dim: int, attended: int) -> None:
        super().__init__()
        self.attended = attended
        self.a, self.b = nn.Parameter(torch.ones(dim)), nn.Parameter(torch.ones(dim))

    def forward(self, block: Block, entities: Tensor, words: Tensor) -> Tensor:
        support = (entities * self.a) @ words.T
        with torch.no_grad():
            listed = block.entity[block.slots]
            best, by = support[listed[:, :, None], block.context[:, None]].max(1)
            best = best.masked_fill(~block.has_word, IGNORED)
            top = best.topk(min(self.attended, best.shape[1]), sorted=False).indices
            word, entity = block.context.gather(1, top), listed.gather(1, by.gather(1, top))
        weight = support.flatten().gather(0, (entity * len(words) + word).flatten()).view_as(word)
        weight = weight.masked_fill(~block.has_word.gather(1, top), IGNORED).softmax(1)
        context = weight.new_zeros(len(word), len(words)).scatter_add(1, word, weight) @ words
        real = len(block.log_prior)
        fit = (context * self.b) @ entities.T
        return fit.flatten().gather(0, block.owner[:real] * len(entities) + block.entity[:real])


class WikiModel(nn.Module):
    """Equations 8 to 11: pair scores from the entity vectors, through latent relations."""

    def __init__(self, dim: int, mention_dim: int, config: CrfConfig) -> None:
        super().__init__()
        self.over_mentions = config.kind != "rel-norm"
        self.f = nn.Sequential(
            nn.Linear(3 * mention_dim, dim), nn.Tanh(), nn.Dropout(config.dropout)
        )
        noise = 0.01 if self.over_mentions else 0.1
        self.r = nn.Parameter(noise * torch.randn(config.relations, 1, dim))
        self.d = nn.Parameter(noise * torch.randn(config.relations, 1, dim))
        if self.over_mentions:
            self.r.data[0] += 1
            self.padding_mention = nn.Parameter(0.1 * torch.randn(1, dim))
            self.padding_entity = nn.Parameter(0.1 * torch.randn(1, dim))

    def weights(self, surroundings: Tensor) -> Tensor:
        """The weight of each relation between each two mentions."""
        f = self.f(surroundings)
        if self.over_mentions:
            f = torch.cat([f, self.padding_mention])
        affinity = (f * (self.d / math.sqrt(f.shape[1]))) @ f.T
        if not self.over_mentions:
            return affinity.softmax(0)
        itself = torch.eye(len(f), dtype=torch.bool, device=f.device)
        attention = affinity.masked_fill(itself, IGNORED).softmax(2)
        return (attention + attention.mT) / len(attention)

    def forward(self, block: Block, entities: Tensor) -> Tensor:
        if self.over_mentions:
            entities = torch.cat([entities, self.padding_entity])
        similarity = (entities * self.r) @ entities.T
        weights = self.weights(block.surroundings)
        scores: Tensor = _steps(weights).pair_scores(similarity, weights, block.entity, block.owner)
        return scores

    def diversity(self) -> Tensor:
        """The distances between relations that are still alike. Training rewards them."""
        directions = functional.normalize(torch.stack([self.r, self.d]).squeeze(2), dim=2)
        apart = (directions[:, None] - directions[:, :, None]).square().sum(3).add(1e-5).sqrt()
        return (apart * (apart < 1)).sum()


class Blend(nn.Module):
    """Equation 21 and its variants: each entity's vector with the mean of its neighbours'."""

    def __init__(self, dim: int, config: CrfConfig) -> None:
        super().__init__()
        alphas = torch.full((2 if config.related == "vari-diff" else 1,), config.alpha)
        self.alpha = nn.Parameter(alphas, requires_grad=config.related.startswith("vari"))
        self.network = nn.Linear(2 * dim, dim) if config.related == "nn" else None
        if self.network:
            shares = torch.tensor([[config.alpha, 1 - config.alpha]])
            self.network.weight.data = torch.kron(shares, torch.eye(dim))
            self.network.bias.data.zero_()

    def forward(self, own: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors for the local model and for the global one."""
        if self.network:
            blends = [self.network(torch.cat([own, neighbours], 1)).tanh()]
        else:
            blends = [alpha * own + (1 - alpha) * neighbours for alpha in self.alpha]
        blends = [functional.normalize(blend) for blend in blends]
        return blends[0], blends[-1]


class Network(nn.Module):
    words: Tensor
    entities: Tensor
    neighbours: Tensor

    def __init__(self, config: CrfConfig, knowledge: KnowledgeStore) -> None:
        super().__init__()
        self.config, dim = config, knowledge.words.dim
        frozen = {"words": knowledge.words.rows, "entities": knowledge.entity_vectors.rows}
        if "triples" in config.needs:
            frozen["neighbours"] = neighbour_means(knowledge, config.related_sources)
        for name, rows in frozen.items():
            self.register_buffer(name, torch.from_numpy(rows), persistent=False)

        self.final = nn.Sequential(
            nn.Linear(2, FINAL_HIDDEN), nn.ReLU(), nn.Linear(FINAL_HIDDEN, 1)
        )
        self.local = LocalModel(dim, config.attended) if config.local else None
        self.wiki = WikiModel(dim, knowledge.mention_words.dim, config) if config.wiki else None
        self.blend = Blend(dim, config) if "triples" in config.needs else None
        self.f_global = None
        if "transe" in config.needs:
            # Its own generator leaves every other draw as Ment-Norm's with the same seed, and
            # zero output weights start it as that very model.
            own = torch.Generator().manual_seed(torch.initial_seed())
            layers = torch.randn(4, GLOBAL_HIDDEN, generator=own)
            self.f_global = nn.Parameter(layers * torch.tensor([[1], [1], [1], [0]]))

    def forward(self, block: Block) -> Tensor:
        """Equation 17: each real candidate's final score."""
        for_local = for_wiki = self._rows(self.entities, block.entities)
        if self.blend:
            for_local, for_wiki = self.blend(for_local, self._rows(self.neighbours, block.entities))

        size, real, steps = len(block.owner), len(block.log_prior), _steps(for_local)
        beliefs = for_local.new_zeros(real)
        if self.local:
            beliefs = self.local(block, for_local, self._rows(self.words, block.words))
        if self.wiki or self.f_global is not None:
            pairs = self.wiki(block, for_wiki) if self.wiki else beliefs.new_zeros(size, size)
            if self.f_global is not None:
                pairs = steps.f_global(pairs, block.graph, self.f_global, len(block.slots))
            local = functional.pad(beliefs, (0, size - real))
            beliefs = steps.max_marginals(
                pairs, local, block.offsets, self.config.rounds, self.config.damping
            )
        beliefs = beliefs[block.slots].masked_fill(~block.filled, IGNORED).softmax(1)[block.filled]
        scores: Tensor = self.final(torch.stack([beliefs, block.log_prior], 1))
        return scores.squeeze(1)

    def loss(self, block: Block) -> Tensor:
        """Equations 18 and 19, as a mean over the mentions and their slots."""
        assert block.gold is not None
        scores = self(block)
        right = block.gold[block.owner[: len(scores)]]
        is_rival = right != torch.arange(len(scores), device=scores.device)
        hinge = (self.config.margin - scores[right] + scores).relu() * is_rival
        loss: Tensor = hinge.sum() / (len(block.gold) * self.config.kept)
        return loss - DIVERSITY * self.wiki.diversity() if self.wiki else loss

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For the optimizer, each with the `boost` that its learning rate gets.

        Over unit vectors, the diagonals must grow to tens before their scores count.
        """
        diagonals = ("local.a", "local.b", "wiki.r", "wiki.d")
        named = list(self.named_parameters())
        return [
            {"params": [p for name, p in named if (name in diagonals) == wanted], "boost": boost}
            for wanted, boost in ((False, 1.0), (True, self.config.diagonal_boost))
        ]

    @staticmethod
    def _rows(table: Tensor, rows: Tensor) -> Tensor:
        return table.index_select(0, rows % len(table))
