"""A corpus as the features see it.

A **block** is the mentions that are decided together: a document, or a part of a long one. A
**name** is the mentions of one block that are spelt alike. A **sense** is one entity under one
name. An **entity** is one of the batch's distinct candidates.

An array called `x_y` has, for each x, the index of its y: `candidate_mention` is [candidates].
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Floats, Ints
from modelling.data.corpus import Corpus
from modelling.data.indices import firsts, grouped, pair_keys
from modelling.data.mlp import Mlp
from modelling.data.ragged import expand, maxima
from modelling.encoders.context import Context
from modelling.knowledge.descriptions import CandidateEntities, describe_candidates
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.best.batch.bags import Bags
from modelling.linkers.best.batch.senses import Senses
from modelling.linkers.best.batch.subgraph import Subgraph, transe_directions
from modelling.linkers.best.batch.terms import Terms
from modelling.needs import Need
from modelling.text.normaliser import normalise_column

PARTS_READ: tuple[Need, ...] = ("words", "triples", "transe", "links")
"""The parts of the knowledge store that take time to load, if a model has them."""
MAX_BLOCK_MENTIONS = 100
"""The work on a block grows with the square of its mentions, so a longer document is cut up."""
ADJACENT_MENTIONS = 2
"""So many mentions on each side of one are adjacent to it: about those of its sentence."""


@dataclass(frozen=True)
class EntityVectors:
    """A unit vector for each of a batch's entities, or zeros for one that has none."""

    rows: Floats
    """[entities, dim]"""

    @cached_property
    def is_known(self) -> np.ndarray:
        """Whether each entity has a vector, [entities]."""
        return np.vecdot(self.rows, self.rows) > 0


@dataclass
class Batch:
    """A corpus, and the intermediate results that features share. Each is computed on first use."""

    corpus: Corpus
    knowledge: KnowledgeStore
    idf: Mapping[str, float]
    """The inverse document frequency of the terms that were common in training."""
    type_networks: Sequence[Mlp] = ()
    """The entity type network; or, in training, one for each fold."""
    without: Collection[str] = ()
    """Feature groups that are left out. Other groups then do without the graph or descriptions."""
    mention_fold: Ints | int = 0
    """Which of the `type_networks` judges each mention."""
    edge_share: float = 1.0
    """The share of the graph's edges that is used. Augmentation lowers it."""
    cache: dict[Any, Any] = field(default_factory=dict, init=False)
    """The features that need no posterior, and the results of `once_per_batch` functions."""

    # Mentions

    @property
    def mention_count(self) -> int:
        """How many mentions there are."""
        return len(self.corpus)

    @cached_property
    def mention_texts(self) -> pa.ChunkedArray:
        """Each mention as it is spelt, [mentions]."""
        return self.corpus.mentions["mention"]

    @cached_property
    def mention_keys(self) -> pa.ChunkedArray:
        """Each mention normalised, [mentions]."""
        return normalise_column(self.mention_texts)

    @cached_property
    def title_keys(self) -> pa.ChunkedArray:
        """Each entity's title normalised, [entities]."""
        return normalise_column(self.titles)

    @cached_property
    def mention_block(self) -> Ints:
        """Each mention's block, [mentions]. A long document is cut into equal blocks."""
        document_starts = np.flatnonzero(np.diff(self.corpus.document, prepend=-1))
        sizes = np.diff(document_starts, append=self.mention_count)
        block_counts = np.ceil(sizes / MAX_BLOCK_MENTIONS).astype(np.int64)
        first_block = block_counts.cumsum() - block_counts
        document, position = expand(np.zeros_like(sizes), sizes)
        return first_block[document] + position * block_counts[document] // sizes[document]

    @cached_property
    def block_count(self) -> int:
        """How many blocks there are."""
        return int(self.mention_block.max(initial=-1)) + 1

    @cached_property
    def mention_name(self) -> Ints:
        """Each mention's name, [mentions]."""
        spelling = pc.dictionary_encode(self.mention_keys.combine_chunks()).indices.to_numpy()
        return grouped(pair_keys(self.mention_block, spelling))[1]

    @cached_property
    def name_block(self) -> Ints:
        """Each name's block, [names]."""
        first_mention = firsts(self.mention_name)
        return self.mention_block[first_mention]

    # Candidates

    @property
    def candidate_count(self) -> int:
        """How many candidates there are, over all the mentions."""
        return len(self.candidate_mention)

    @property
    def candidate_mention(self) -> Ints:
        """Each candidate's mention, [candidates]."""
        return self.corpus.lists.mention

    @cached_property
    def candidate_entity(self) -> Ints:
        """Each candidate's index in `entities`, [candidates]."""
        return self.entities.of_candidate

    @cached_property
    def candidate_block(self) -> Ints:
        """Each candidate's block, [candidates]."""
        return self.mention_block[self.candidate_mention]

    @property
    def prior(self) -> np.ndarray:
        """Each candidate's prior, [candidates]. Those of a list add up to 1."""
        return self.corpus.lists.shares

    @cached_property
    def has_sure_find(self) -> np.ndarray:
        """Whether each mention has a candidate that is listed, or is more than like it, [mentions].

        The NIL classifier judges only these. The others are doubted by their likeness.
        """
        return self.max_by_mention(self.corpus.likeness) == 1

    def sum_by_mention(self, values: np.ndarray) -> np.ndarray:
        """Return the sum over each mention's candidates: from [candidates] to [mentions]."""
        return np.bincount(self.candidate_mention, values, self.mention_count)

    def max_by_mention(self, values: np.ndarray) -> np.ndarray:
        """Return the largest value of each mention's candidates, or 0 if that is larger."""
        return maxima(values, self.candidate_mention, self.mention_count, floor=0.0)

    # Entities

    @cached_property
    def entities(self) -> CandidateEntities:
        """The distinct candidates, with their names, descriptions and rows in `knowledge`."""
        return describe_candidates(self.corpus, self.knowledge)

    @property
    def titles(self) -> pa.ChunkedArray:
        """Each entity's name, such as `Mercury (planet)`, [entities]."""
        return self.entities.names

    @property
    def short_titles(self) -> pa.ChunkedArray:
        """Each title without its qualifier, such as `Mercury`, [entities]."""
        return self.entities.short_names

    @cached_property
    def senses(self) -> Senses:
        """The distinct pairs of a name and an entity."""
        return Senses.of(self.corpus.lists, self.mention_name, self.name_block, self.entities)

    # Words

    @cached_property
    def context(self) -> Context:
        """The tokens of the documents, and where each mention stands among them."""
        return Context(self.corpus)

    @cached_property
    def terms(self) -> Terms:
        """The terms of the mentions, the texts, and the entities' titles and descriptions."""
        return Terms(
            mentions=self.mention_texts,
            titles=self.titles,
            short_titles=self.short_titles,
            descriptions=self.entities.descriptions,
            context=self.context,
            mention_block=self.mention_block,
            word_vectors=self.knowledge.words,
            idf=self.idf,
        )

    @cached_property
    def extra_terms(self) -> Bags:
        """For each candidate, the terms of its title that its mention lacks."""
        title = self.terms.title
        candidate, item = title.items_of(self.candidate_entity)
        is_extra = ~self.terms.mention.has(self.candidate_mention[candidate], title.term[item])
        return title.regrouped(item[is_extra], candidate[is_extra], self.candidate_count)

    @cached_property
    def title_vectors(self) -> EntityVectors:
        """The mean word vector of each entity's title."""
        return EntityVectors(self.terms.vectors(self.terms.title))

    @cached_property
    def description_vectors(self) -> EntityVectors:
        """The mean word vector of each entity's description."""
        if "description" in self.without:
            return EntityVectors(np.zeros((len(self.titles), 1), np.float32))
        return EntityVectors(self.terms.vectors(self.terms.description))

    def free_texts(self) -> None:
        """Free the texts and their terms, which are large. They are computed again if needed."""
        for name in ("entities", "context", "terms"):
            vars(self).pop(name, None)

    # The graph

    @cached_property
    def subgraph(self) -> Subgraph:
        """The edges between the senses of each block."""
        return Subgraph.of(self.senses, self.entities.rows, self.knowledge, self._edges_in_use)

    @cached_property
    def transe_vectors(self) -> EntityVectors:
        """The direction of each entity's TransE vector."""
        rows = self.entities.rows
        return EntityVectors(transe_directions(rows, self.knowledge, self._edges_in_use))

    @property
    def _edges_in_use(self) -> float:
        return 0.0 if "graph" in self.without else self.edge_share


@dataclass(frozen=True)
class Posterior:
    """The probability of each candidate after a round. Before the first, it is the prior."""

    batch: Batch
    of_candidate: np.ndarray
    """[candidates]. Those of a list add up to 1."""

    @cached_property
    def votes(self) -> np.ndarray:
        """Each candidate's posterior over the number of its name's mentions, [candidates].

        So a name has one vote in its block, however often it is used.
        """
        return self.of_candidate * self.batch.senses.candidate_weight

    @cached_property
    def of_sense(self) -> np.ndarray:
        """The mean posterior of each sense over the mentions of its name, [senses]."""
        senses = self.batch.senses
        return np.bincount(senses.of_candidate, self.votes, len(senses))

    @cached_property
    def support(self) -> np.ndarray:
        """How many other names are expected to mean a neighbour of each candidate, [candidates]."""
        return self.batch.subgraph.support(self.of_sense)


def once_per_batch[Result](function: Callable[[Batch], Result]) -> Callable[[Batch], Result]:
    """Make a function of a batch keep its result, for several features or rounds to share."""

    @wraps(function)
    def cached(batch: Batch) -> Result:
        if function not in batch.cache:
            batch.cache[function] = function(batch)
        return batch.cache[function]

    return cached
