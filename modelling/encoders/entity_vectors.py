"""Entity vectors in the space of the words, by Ganea and Hofmann's objective."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from kgel_common.arrays import Floats, Ints
from modelling.data.columns import positions_in
from modelling.data.corpus import Corpus
from modelling.data.indices import take_or
from modelling.data.ragged import offsets_of
from modelling.data.vectors import unit
from modelling.encoders.config import EntityVectorConfig
from modelling.encoders.context import Context
from modelling.encoders.word_bags import Bags
from modelling.knowledge.vector_table import VectorTable

POSITIVES = 20
"""The words of its own that an entity draws in each epoch."""
NEGATIVES = 4
"""The random words that each of those is to beat."""
NEGATIVE_POWER = 0.6
"""A random word is drawn by its count to this power, so that common words do not crowd out."""
POOL = 256
"""Random words that a batch's negatives are drawn from, so that they cost one matrix product."""
BATCH_SIZE = 512
"""The entities that are trained together, and share a pool."""
LINK_SIDE = 10
"""The content words on each side of a link that count as words of its entity."""
ADAGRAD_EPSILON = 1e-10
"""Keeps an entity that has had no gradient from being divided by 0."""


def train_entity_vectors(
    entities: pa.Table,
    corpora: Sequence[Corpus],
    words: VectorTable,
    config: EntityVectorConfig,
    device: str,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[pa.ChunkedArray, Floats]:
    """Return the ids of the entities that have any known word, and their unit vectors.

    `entities` has entity, name and description. A vector starts as the mean of the name's and the
    description's words; or, if there are none, of the words around the entity's links.
    """
    count = len(entities)
    names = Bags.of(entities["name"].to_pylist(), words)
    descriptions = Bags.of(entities["description"].fill_null("").to_pylist(), words)
    bags = Bags.merged([names] * config.title_weight + [descriptions])
    vectors = bags.directions(count, words)

    if corpora:
        links = [_link_contexts(corpus, entities["entity"], words, config) for corpus in corpora]
        bags = Bags.merged([bags, *links])
        has_only_links = ~vectors.any(axis=1)
        vectors[has_only_links] = bags.directions(count, words)[has_only_links]

    has_words = np.bincount(bags.owner, minlength=count) > 0
    vectors = vectors[has_words]
    if config.epochs and len(vectors):
        sampler = _WordSampler(bags, words, config.seed, device)
        for start in range(0, len(vectors), BATCH_SIZE):
            stop = min(start + BATCH_SIZE, len(vectors))
            vectors[start:stop] = _train_batch(vectors[start:stop], start, sampler, config)
            report(stop, len(vectors))
    return entities["entity"].filter(has_words), unit(vectors)


def hinge(
    entities: Tensor, positives: Tensor, pool: Tensor, negatives: Tensor, margin: float
) -> Tensor:
    """Return the summed loss of each positive word that does not beat a negative by `margin`.

    `entities` is [entities, dim], `positives` is [entities, positives, dim], and `pool` is [pool,
    dim]. `negatives` has indices in the pool, [entities, positives, negatives].
    """
    entities = functional.normalize(entities)
    positive_cosines = positives @ entities[:, :, None]
    negative_cosines = (entities @ pool.T).gather(1, negatives.flatten(1)).view_as(negatives)
    return (margin - positive_cosines + negative_cosines).relu().sum()


def _link_contexts(
    corpus: Corpus, ids: pa.ChunkedArray, words: VectorTable, config: EntityVectorConfig
) -> Bags:
    """Return the words around the links to each entity that enough documents link to."""
    context = Context(corpus).content(words, LINK_SIDE)
    gold = positions_in(corpus.mentions["gold"], ids)
    entity_of_pair, _ = np.unique(np.stack([gold, corpus.document]), axis=1)
    document_counts = np.bincount(entity_of_pair[entity_of_pair >= 0], minlength=len(ids))
    is_common = take_or(document_counts, gold, 0) >= config.link_documents
    mention, position = np.nonzero((context >= 0) & is_common[:, None])
    return Bags(gold[mention], context[mention, position])


class _WordSampler:
    """Draws the words of training. The bags that are not empty are numbered from 0."""

    def __init__(self, bags: Bags, words: VectorTable, seed: int, device: str) -> None:
        self.device = device
        self._random = np.random.default_rng(seed)
        counts = np.bincount(bags.word)
        used_rows = np.flatnonzero(counts)
        self._vectors = torch.from_numpy(words.take(used_rows)).to(device)
        self._cumulative_weight = np.cumsum(counts[used_rows] ** NEGATIVE_POWER)

        # Each bag's words as a ragged array of indices in `_vectors`.
        index_of_row = np.cumsum(counts > 0) - 1
        self._word = index_of_row[bags.word[np.argsort(bags.owner, kind="stable")]]
        self._offsets = np.unique(offsets_of(bags.owner, int(bags.owner.max()) + 1))

    def draw(self, start: int, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return `hinge`'s positives, pool and negatives, for `count` bags from `start` on."""
        random = self._random
        offsets = self._offsets[start : start + count + 1, None]
        positives = self._word[random.integers(offsets[:-1], offsets[1:], (count, POSITIVES))]
        weight = self._cumulative_weight
        pool = np.searchsorted(weight, random.random(POOL) * weight[-1], "right")
        negatives = torch.from_numpy(random.integers(POOL, size=(count, POSITIVES, NEGATIVES)))
        return self._vectors_of(positives), self._vectors_of(pool), negatives.to(self.device)

    def _vectors_of(self, indices: Ints) -> Tensor:
        return functional.embedding(torch.from_numpy(indices).to(self.device), self._vectors)


def _train_batch(
    vectors: Floats, start: int, sampler: _WordSampler, config: EntityVectorConfig
) -> Floats:
    """Train the entities from `start` on through all their epochs, by Adagrad, [entities, dim].

    The words are frozen, so no entity depends on another.
    """
    batch = torch.tensor(vectors, device=sampler.device, requires_grad=True)
    squares = torch.zeros(len(batch), 1, device=sampler.device)
    for _ in range(config.epochs):
        loss = hinge(batch, *sampler.draw(start, len(batch)), config.margin)
        [gradient] = torch.autograd.grad(loss, batch)
        squares += gradient.square().mean(1, keepdim=True)
        batch.data -= config.learning_rate * gradient / (squares.sqrt() + ADAGRAD_EPSILON)
    return batch.detach().cpu().numpy()
