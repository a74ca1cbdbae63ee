"""Cut a corpus into blocks: the mentions that are decided together, as tensors."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from kgel_common.arrays import Ints
from modelling.data.corpus import Corpus
from modelling.data.ragged import offsets_of, owners, runs
from modelling.encoders.context import Context
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.coreference import share_candidates
from modelling.linkers.crf.graph_scores import GraphScores
from modelling.linkers.crf.shortlist import shortlist

LOWEST_PRIOR = 1e-3
PAIRS_AT_ONCE = 1 << 25


@dataclass(frozen=True)
class Block:
    """Candidate lists are ragged, and lie end to end.

    Under Ment-Norm the last of `offsets`, `owner` and `entity` is the padding mention with its
    one entity, which draws the attention of mentions that have no related neighbour.
    """

    places: Ints
    """Where the real candidates are in the corpus's lists."""
    offsets: Tensor
    owner: Tensor
    """Each candidate's mention."""
    entity: Tensor
    """Each candidate's place in `entities`."""
    entities: Tensor
    """The distinct rows of the entity vectors."""
    slots: Tensor
    """For each real mention, its candidates, padded with its first."""
    filled: Tensor
    """Which slots are not padding."""
    log_prior: Tensor
    words: Tensor
    """The distinct rows of the word vectors."""
    context: Tensor
    """For each real mention, its context as places in `words`."""
    has_word: Tensor
    surroundings: Tensor
    graph: Tensor | None
    """The KG score of every two candidates."""
    gold: Tensor | None
    """Each real mention's right candidate."""


class Prepared:
    """A corpus after coreference and pre-ranking.

    For `training`, mentions whose gold entity was not kept are left out, also as neighbours.
    """

    def __init__(
        self,
        corpus: Corpus,
        knowledge: KnowledgeStore,
        config: CrfConfig,
        graph: GraphScores | None,
        training: bool = False,
    ) -> None:
        self.corpus, self.config, self.graph = corpus, config, graph
        ids = corpus.lists.entity_ids
        people = set(compress(ids, knowledge.are_people(knowledge.find_entities(ids))))
        self.lists = lists = (
            share_candidates(corpus, people) if config.coreference else corpus.lists
        )
        context, side = Context(corpus), config.window // 2
        self.words = context.content(knowledge.words, side)
        self.surroundings = context.surroundings(knowledge.mention_words)
        self.row = knowledge.entity_vectors.find(lists.entity_ids)
        self.node = graph.find(lists.entity_ids) if graph else None

        nearby = knowledge.words.means(self.words[:, side - side // 2 : side + side // 2])
        gold = corpus.gold if training else None
        kept = shortlist(lists, knowledge.entity_vectors.rows, self.row, nearby, config, gold)
        self.is_gold = None
        if gold is not None:
            self.is_gold = lists.entity == gold[lists.mention]
            kept &= np.isin(lists.mention, lists.mention[kept & self.is_gold])
        self.kept = np.flatnonzero(kept)
        self.offsets = offsets_of(lists.mention[self.kept], len(corpus))
        self.padded = config.kind != "rel-norm" and config.wiki

    def blocks(self, device: torch.device) -> Iterator[Block]:
        """Blocks are made some at a time, so memory does not grow with the corpus."""
        mentions = np.flatnonzero(np.diff(self.offsets))
        waiting: list[Ints] = []
        pairs = 0
        for document in runs(self.corpus.document[mentions]):
            pieces = -(-len(document) // self.config.block)
            for piece in np.array_split(mentions[document.start : document.stop], pieces):
                waiting.append(piece)
                pairs += (self.offsets[piece[-1] + 1] - self.offsets[piece[0]]) ** 2
                if pairs >= PAIRS_AT_ONCE:
                    yield from self._make(waiting, device)
                    waiting, pairs = [], 0
        yield from self._make(waiting, device)

    def _make(self, groups: list[Ints], device: torch.device) -> Iterator[Block]:
        places = [
            self.kept[self.offsets[group[0]] : self.offsets[group[-1] + 1]] for group in groups
        ]
        squares: list[np.ndarray] | list[None] = [None] * len(groups)
        if self.graph and self.node is not None:
            padding = np.full(int(self.padded), -1)
            nodes = [np.append(self.node[self.lists.entity[at]], padding) for at in places]
            squares = self.graph.among(nodes)
        for mentions, at, square in zip(groups, places, squares, strict=True):
            arrays = self._arrays(mentions, at) | {"graph": square}
            tensors = {
                name: None if array is None else torch.from_numpy(array).to(device)
                for name, array in arrays.items()
            }
            yield Block(places=at, **tensors)  # type: ignore[arg-type]

    def _arrays(self, mentions: Ints, at: Ints) -> dict[str, np.ndarray | None]:
        offsets = np.append(self.offsets[mentions] - self.offsets[mentions[0]], len(at))
        slots = offsets[:-1, None] + np.arange(np.diff(offsets).max())
        filled = slots < offsets[1:, None]
        entities, entity = np.unique(self.row[self.lists.entity[at]], return_inverse=True)
        words, context = np.unique(self.words[mentions], return_inverse=True)
        if self.padded:
            offsets, entity = np.append(offsets, len(at) + 1), np.append(entity, len(entities))
        return {
            "offsets": offsets,
            "owner": owners(offsets),
            "entity": entity,
            "entities": entities,
            "slots": np.where(filled, slots, slots[:, :1]),
            "filled": filled,
            "log_prior": np.log(self.lists.prior[at].clip(LOWEST_PRIOR, 1), dtype=np.float32),
            "words": words,
            "context": context.reshape(len(mentions), -1),
            "has_word": self.words[mentions] >= 0,
            "surroundings": self.surroundings[mentions],
            "gold": None if self.is_gold is None else np.flatnonzero(self.is_gold[at]),
        }
