"""From a corpus to blocks: coreference, pre-ranking, and the cutting of documents."""

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from kgel_common.arrays import Floats, Ints
from modelling.data.corpus import Corpus
from modelling.data.ragged import offsets_of, owners, runs
from modelling.encoders.context import Context
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.crf.blocks import Block, SharedVectors
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.coreference import share_candidates
from modelling.linkers.crf.graph_scores import GraphScores
from modelling.linkers.crf.related import neighbour_means
from modelling.linkers.crf.shortlist import shortlist

MIN_PRIOR = 1e-3
"""A lower prior counts as this, so that its logarithm stays in bounds."""
MAX_BATCH_PAIRS = 1 << 25
"""Blocks are made in batches of about so many pairs of candidates: 128 MB of graph scores."""
MAX_BATCH_MENTIONS = 1 << 13
"""Short documents have few pairs, so a batch's mentions, and with them its vectors, are limited."""


class PreparedCorpus:
    """A corpus after coreference and pre-ranking, ready to be cut into blocks.

    With `is_training`, a mention whose gold entity was not kept is in no block.
    """

    def __init__(
        self,
        corpus: Corpus,
        knowledge: KnowledgeStore,
        config: CrfConfig,
        graph: GraphScores | None,
        is_training: bool = False,
    ) -> None:
        self.corpus = corpus
        self._knowledge = knowledge
        self._config = config
        self._graph = graph

        ids = corpus.lists.entity_ids
        self._store_row = knowledge.find_entities(ids)
        self._vector_row = knowledge.entity_vectors.find(ids)
        self.lists = corpus.lists
        """The candidates after coreference."""
        if config.coreference:
            people = set(compress(ids, knowledge.are_people(self._store_row)))
            self.lists = share_candidates(corpus, people)

        context = Context(corpus)
        self._context_words = context.content(knowledge.words, config.window // 2)
        self._surroundings = context.surroundings(knowledge.mention_words)

        gold = corpus.gold if is_training else None
        self._is_gold = None if gold is None else self.lists.entity == gold[self.lists.mention]
        # The candidates that the network scores, as a ragged array of indices in `lists`.
        self._kept = self._pre_rank(gold)
        self._offsets = offsets_of(self.lists.mention[self._kept], len(corpus))

    def stream_blocks(self, device: str) -> Iterator[Block]:
        """Yield the blocks, made a batch at a time, so that they need not all fit in memory."""
        for batch in self._batches():
            vectors = self._shared_vectors(np.concatenate(batch), device)
            yield from self._blocks(batch, vectors)

    def all_blocks(self, device: str) -> list[Block]:
        """Return blocks to keep for many epochs. They share one copy of each vector."""
        mentions = self._scored_mentions()
        if not len(mentions):
            return []
        vectors = self._shared_vectors(mentions, device)
        return [block for batch in self._batches() for block in self._blocks(batch, vectors)]

    def _pre_rank(self, gold: Ints | None) -> Ints:
        """Return the candidates to score. Pre-ranking sees the nearer half of the context."""
        middle = self._config.window // 2
        nearby = self._context_words[:, middle - middle // 2 : middle + middle // 2]
        contexts = self._knowledge.words.means(nearby)
        vectors = self._knowledge.entity_vectors
        is_kept = shortlist(self.lists, vectors, self._vector_row, contexts, self._config, gold)
        if self._is_gold is not None:
            mention = self.lists.mention
            is_kept &= np.isin(mention, mention[is_kept & self._is_gold])
        return np.flatnonzero(is_kept)

    def _scored_mentions(self) -> Ints:
        return np.flatnonzero(np.diff(self._offsets))

    def _candidates_of(self, mentions: Ints) -> Ints:
        """Return the kept candidates of a run of the scored mentions."""
        return self._kept[self._offsets[mentions[0]] : self._offsets[mentions[-1] + 1]]

    def _batches(self) -> Iterator[list[Ints]]:
        """Yield the mentions of each block, in batches. A long document is cut into even blocks."""
        scored = self._scored_mentions()
        batch: list[Ints] = []
        pair_count = 0
        mention_count = 0
        for document in runs(self.corpus.document[scored]):
            block_count = math.ceil(len(document) / self._config.block)
            for mentions in np.array_split(scored[document.start : document.stop], block_count):
                batch.append(mentions)
                pair_count += len(self._candidates_of(mentions)) ** 2
                mention_count += len(mentions)
                if pair_count >= MAX_BATCH_PAIRS or mention_count >= MAX_BATCH_MENTIONS:
                    yield batch
                    batch = []
                    pair_count = 0
                    mention_count = 0
        if batch:
            yield batch

    def _shared_vectors(self, mentions: Ints, device: str) -> SharedVectors:
        """Fetch the distinct vectors that a run of the scored mentions uses."""
        knowledge = self._knowledge
        word_rows = np.unique(self._context_words[mentions])
        entity = self.lists.entity[self._candidates_of(mentions)]
        entity_rows, first_use = np.unique(self._vector_row[entity], return_index=True)
        neighbours = None
        if self._config.related != "none":
            store_rows = self._store_row[entity[first_use]]
            sources = self._config.related_sources
            neighbours = _on(device, neighbour_means(knowledge, store_rows, entity_rows, sources))
        return SharedVectors(
            word_rows=word_rows,
            words=_on(device, knowledge.words.take(word_rows)),
            entity_rows=entity_rows,
            entities=_on(device, knowledge.entity_vectors.take(entity_rows)),
            neighbours=neighbours,
        )

    def _blocks(self, batch: list[Ints], vectors: SharedVectors) -> Iterator[Block]:
        """Yield a batch's blocks. Their graph scores are computed together, as pairs recur."""
        if self._graph is None:
            yield from (self._block(mentions, vectors, None) for mentions in batch)
            return
        groups = []
        for mentions in batch:
            entity = self.lists.entity[self._candidates_of(mentions)]
            nodes = self._graph.find(self._store_row[entity])
            groups.append(np.append(nodes, -1) if self._config.has_padding_mention else nodes)
        for mentions, scores in zip(batch, self._graph.among(groups), strict=True):
            yield self._block(mentions, vectors, scores)

    def _block(self, mentions: Ints, vectors: SharedVectors, graph_scores: Floats | None) -> Block:
        device = vectors.words.device
        candidates = self._candidates_of(mentions)
        offsets = np.append(self._offsets[mentions] - self._offsets[mentions[0]], len(candidates))
        slots = offsets[:-1, None] + np.arange(np.diff(offsets).max())
        is_filled = slots < offsets[1:, None]
        prior = self.lists.prior[candidates].clip(MIN_PRIOR, 1)
        gold = None if self._is_gold is None else np.flatnonzero(self._is_gold[candidates])

        context_words = self._context_words[mentions]
        word_rows, context = np.unique(context_words, return_inverse=True)
        candidate_rows = self._vector_row[self.lists.entity[candidates]]
        entity_rows, entity = np.unique(candidate_rows, return_inverse=True)
        if self._config.has_padding_mention:
            offsets = np.append(offsets, len(candidates) + 1)
            entity = np.append(entity, len(entity_rows))

        return Block(
            candidates=candidates,
            offsets=_on(device, offsets),
            owner=_on(device, owners(offsets)),
            entity=_on(device, entity),
            slots=_on(device, np.where(is_filled, slots, slots[:, :1])),
            is_filled=_on(device, is_filled),
            log_prior=_on(device, np.log(prior, dtype=np.float32)),
            context=_on(device, context.reshape(context_words.shape)),
            has_word=_on(device, context_words >= 0),
            surroundings=_on(device, self._surroundings[mentions]),
            graph_scores=None if graph_scores is None else _on(device, graph_scores),
            gold=None if gold is None else _on(device, gold),
            vectors=vectors,
            entities=_on(device, vectors.entity_rows.searchsorted(entity_rows)),
            words=_on(device, vectors.word_rows.searchsorted(word_rows)),
        )


def _on(device: str | torch.device, array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device)
