"""Entity vectors in the space of the words, by Ganea and Hofmann's objective."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from kgel_common.arrays import Floats, Ints
from modelling.data.arrays import places
from modelling.data.corpus import Corpus
from modelling.data.ragged import offsets_of
from modelling.data.vectors import unit
from modelling.encoders.config import EntityVectorConfig
from modelling.encoders.context import Context
from modelling.knowledge.vector_table import VectorTable
from modelling.text.tokeniser import content_words

POSITIVES = 20
NEGATIVES = 4
POOL = 256
"""Random words that a batch's negatives are drawn from, so that they cost one matrix product."""
BATCH = 512
LINK_SIDE = 10
NEGATIVE_POWER = 0.6


def bags(texts: Sequence[str], words: VectorTable) -> tuple[Ints, Ints]:
    """Each known content word of the texts: which text it is in, and its row in `words`."""
    split = [content_words(text) for text in texts]
    row = words.find_words(word for text in split for word in text)
    text = np.repeat(np.arange(len(split)), [len(some) for some in split])
    return text[row >= 0], row[row >= 0]


def bag_means(owner: Ints, word: Ints, count: int, words: VectorTable) -> Floats:
    """The direction of each owner's words. Zero if it has none."""
    ones = np.ones(len(word), np.float32)
    return unit(sparse.csr_array((ones, (owner, word)), (count, len(words.rows))) @ words.rows)


def train_entity_vectors(
    entities: pa.Table,
    corpora: Sequence[Corpus],
    words: VectorTable,
    config: EntityVectorConfig,
    device: str,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> tuple[pa.ChunkedArray, Floats]:
    """The entities that have any known word, and their unit vectors."""
    titles = entities["name"].to_pylist()
    own = [
        bags(texts, words) for texts in (titles, entities["description"].fill_null("").to_pylist())
    ]
    owner, word = map(np.concatenate, zip(*own[:1] * config.title_weight, own[1], strict=True))
    vectors = bag_means(owner, word, len(titles), words)

    for corpus in corpora:
        context = Context(corpus).content(words, LINK_SIDE)
        gold = places(corpus.mentions["gold"], entities["entity"])[:, None]
        uses = np.unique(np.hstack([gold, corpus.document[:, None]]), axis=0)[:, 0]
        documents = np.bincount(uses[uses >= 0], minlength=len(titles))
        usable = (context >= 0) & (gold >= 0) & (documents[gold] >= config.link_documents)
        owner = np.append(owner, np.broadcast_to(gold, context.shape)[usable])
        word = np.append(word, context[usable])

    described = np.bincount(owner, minlength=len(titles)) > 0
    wordless = ~vectors.any(axis=1)
    vectors[wordless] = bag_means(owner, word, len(titles), words)[wordless]
    order = np.argsort(owner, kind="stable")
    offsets = np.unique(offsets_of(owner, len(titles)))
    trained = _train(vectors[described], offsets, word[order], words.rows, config, device, report)
    return entities["entity"].filter(described), trained


def hinge(
    entities: Tensor, positives: Tensor, pool: Tensor, picks: Tensor, margin: float
) -> Tensor:
    """Each entity's own words should beat the words `pool[picks]` by `margin`, in cosine."""
    entities = functional.normalize(entities)
    own = positives @ entities[:, :, None]
    random = (entities @ pool.T).gather(1, picks.flatten(1)).view_as(picks)
    return (margin - own + random).relu().sum()


def _train(
    start: Floats,
    offsets: Ints,
    word: Ints,
    rows: Floats,
    config: EntityVectorConfig,
    device: str,
    report: Callable[[int, int], None],
) -> Floats:
    """The words are frozen, so entities are independent, and each batch is trained to its end."""
    random, table = np.random.default_rng(config.seed), torch.from_numpy(rows).to(device)
    frequency = np.cumsum(np.bincount(word) ** NEGATIVE_POWER)

    def vectors_of(ids: Ints) -> Tensor:
        return functional.embedding(torch.from_numpy(ids).to(device), table)

    for first in range(0, len(start) if config.epochs else 0, BATCH):
        batch = torch.tensor(start[first : first + BATCH], device=device, requires_grad=True)
        bounds = offsets[first : first + BATCH + 1, None]
        squares = torch.zeros(len(batch), 1, device=device)
        for _ in range(config.epochs):
            own = word[random.integers(bounds[:-1], bounds[1:], (len(batch), POSITIVES))]
            pool = np.searchsorted(frequency, random.random(POOL) * frequency[-1], "right")
            picks = torch.from_numpy(random.integers(POOL, size=(*own.shape, NEGATIVES)))
            loss = hinge(batch, vectors_of(own), vectors_of(pool), picks.to(device), config.margin)
            (slope,) = torch.autograd.grad(loss, batch)
            squares += slope.square().mean(1, keepdim=True)
            batch.data -= config.learning_rate * slope / (squares.sqrt() + 1e-10)
        start[first : first + BATCH] = batch.detach().cpu().numpy()
        report(first + len(batch), len(start))
    return unit(start)
