"""The interface through which everything reads a knowledge base.

Each method answers a batch of questions, and what it returns is as large as the batch. No caller
sees a whole table, so an implementation is free to leave its tables on disk.

An entity has an **id**, such as `Michael_Jordan`, and a **row**, which is its number in this
store. Row -1 stands for an entity that the store lacks, and every method accepts it.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Ints
from modelling.data.corpus import Corpus
from modelling.knowledge.feature_vectors import FeatureVectors
from modelling.knowledge.link_table import LinkVectors
from modelling.knowledge.vector_table import TransEVectors, VectorTable
from modelling.needs import Need
from modelling.text.normaliser import Texts

SCAN_ROWS = 1 << 16
"""Rows in each batch of a scan: tens of megabytes, if they have descriptions."""


Spelling = tuple[str, str, float | None]
"""A name, an entity that has it, and the entity's prior; or None if it is only its own name.

A text's names have so many of these that a named tuple would slow linking down.
"""


class NameCounts(NamedTuple):
    """How the training corpora use one name. The empty name has the totals of all names."""

    uses: int
    """Its mentions."""
    nil: int
    """Its mentions that are NIL."""
    nil_type: str | None
    """The commonest type of those."""
    nil_type_uses: int | None = None
    """Its NIL mentions of that type."""
    entities: list[str] | None = None
    """Its gold entities. They are kept only if some label is NIL, to be weighed against that."""
    entity_uses: list[int] | None = None
    """Its mentions of each of those."""


class EncoderTables(NamedTuple):
    """A name encoder: the tables `name_encoder`, `name_features` and `name_vectors`."""

    parts: pa.Table
    features: pa.Table
    vectors: pa.Table


@dataclass(frozen=True)
class SharedEdges:
    """Pairs of a batch's items whose entities share an edge. Each array is [pairs]."""

    first: Ints
    second: Ints
    edge: Ints
    """The edge's number, which `triples` takes."""
    rarity: np.ndarray
    """How rare the edge's rarest relation is: 0 for the graph's commonest, and up to 1."""


class KnowledgeStore(ABC):
    """Batched lookups of a knowledge base's entities, names, edges and vectors."""

    @abstractmethod
    def has(self, need: Need) -> bool:
        """Return whether the store has this part."""

    @abstractmethod
    def prefetch(self, needs: Collection[Need]) -> None:
        """Get these parts ready side by side, if that saves time. No result depends on it."""

    @abstractmethod
    def shuffled(
        self, parts: Sequence[Literal["description", "graph"]], seed: int
    ) -> "KnowledgeStore":
        """Return a control: the same entities have descriptions or edges, dealt out anew."""

    @abstractmethod
    def without(self, corpus: Corpus) -> "KnowledgeStore":
        """Return a view whose aliases are as if these training documents had no labels.

        A name that only they use is unknown to it. If the knowledge base is a wiki's, their links
        add no popularity, and an entity that only they link to has no names. All else stays.
        """

    # Entities

    @property
    @abstractmethod
    def entity_count(self) -> int:
        """How many entities there are. Their rows are numbered from 0."""

    @abstractmethod
    def find_entities(self, ids: Iterable[str | None]) -> Ints:
        """Return the row of each entity, or -1."""

    @abstractmethod
    def find_qids(self, qids: Texts) -> Ints:
        """Return the row of the entity that has each Wikidata id, or -1."""

    @abstractmethod
    def entities(self, rows: Ints, *columns: str) -> pa.Table:
        """Return these columns for each row, with nulls for -1.

        The columns are entity (the id), name, short_name, description, types, qid and node (its
        name in the triples). A title's name is the title with spaces, and its short name lacks any
        qualifier. Any other entity's short name is its name.
        """

    @abstractmethod
    def are_people(self, rows: Ints) -> np.ndarray:
        """Return whether each entity is a person."""

    @abstractmethod
    def popularity(self, rows: Ints) -> np.ndarray:
        """Return each entity's popularity over that of the least popular, so 1 if it has none."""

    @property
    @abstractmethod
    def is_from_wiki(self) -> bool:
        """Whether a wiki's links gave the names. A popularity is then 1 more than those pages."""

    @property
    def has_popularity(self) -> bool:
        """Whether any entity is more popular than another."""
        return bool(np.any(self.popularity(self.most_popular(1)) > 1))

    @abstractmethod
    def most_popular(self, count: int) -> Ints:
        """Return the rows of up to `count` entities. Ties go to the earlier row."""

    @abstractmethod
    def redirects(self, titles: Texts) -> pa.Table:
        """Return a table of title and entity, for those of the titles that mean another entity."""

    # Names. A key is a name as `modelling.text.normaliser` gives it.

    @abstractmethod
    def spellings(self, keys: Sequence[str]) -> list[list[Spelling]]:
        """Return, for each key, the aliases and the entities' own names that normalise to it."""

    @abstractmethod
    def name_weights(self, keys: Sequence[str]) -> list[float]:
        """Return, for each key, how many labelled uses its aliases are worth in all."""

    @abstractmethod
    def total_alias_weight(self) -> float:
        """Return how many labelled uses all the aliases together are worth."""

    @abstractmethod
    def alias_weights(self, keys: Sequence[str]) -> list[dict[str, float]]:
        """Return, for each key, how many labelled uses each of its names is worth."""

    @abstractmethod
    def nearest_names(self, names: Sequence[str], count: int) -> tuple[Ints, list[str], np.ndarray]:
        """Return up to `count` known names that are spelt most like each of `names`, best first.

        The result is each one's index in `names`, itself, and the cosine of their 3-grams.
        """

    @abstractmethod
    def word_synonyms(self, words: Sequence[str]) -> list[list[str]]:
        """Return, for each normalised word, those that take its place in an entity's names."""

    @abstractmethod
    def word_weights(self, words: Sequence[str]) -> np.ndarray:
        """Return how much each normalised word does to tell names apart, which is above 0."""

    @abstractmethod
    def next_keys(self, keys: Sequence[str]) -> list[str]:
        """Return, for each key, the first key of any name that does not sort before it, or "".

        That is the key itself if it is a name, and begins with it if any longer name does.
        """

    @abstractmethod
    def longer_names(self, keys: Sequence[str], count: int) -> list[list[Spelling]]:
        """Return, for each key, the first `count` names whose keys begin with it and go on."""

    @abstractmethod
    def short_names(self, keys: Sequence[str]) -> list[dict[str, float]]:
        """Return, for each key, the entities whose names may be cut to it, with their weights."""

    @abstractmethod
    def people_named(self, keys: Sequence[str]) -> list[list[str]]:
        """Return, for each key, the ids of the people with that surname."""

    @abstractmethod
    def name_counts(self, names: Sequence[str]) -> list[NameCounts | None]:
        """Return how the training corpora use each name, as spelt; or None if they lack it."""

    @abstractmethod
    def type_names(self, types: Sequence[str]) -> list[str]:
        """Return what texts call each type of NIL mention; or else the type itself."""

    @abstractmethod
    def scan_aliases(self) -> Iterator[list[str]]:
        """Yield each alias of the alias table once, in batches."""

    @abstractmethod
    def detector_table(self, name: str) -> pa.Table | None:
        """Return a table that the mention detector has learnt, or None if there is none."""

    # Edges. Two entities share an edge if a triple joins them, in either direction.

    @abstractmethod
    def nodes(self, rows: Ints) -> Ints:
        """Return a number for each entity's node of the graph. Entities of one QID share theirs."""

    @abstractmethod
    def degrees(self, rows: Ints) -> Ints:
        """Return how many edges each entity has."""

    @abstractmethod
    def shared_edges(self, rows: Ints, group: Ints) -> SharedEdges:
        """Return, once each, the pairs of items of one group whose entities share an edge.

        `rows` and `group` are [items]. A group is a number from 0, such as a document's.
        """

    @abstractmethod
    def triples(self, edges: Ints) -> tuple[Ints, pa.Table]:
        """Return the triples behind some edges: each one's index in `edges`, and a table of them.

        The table has head, relation and tail. Its nodes are named as in the entities' `node`.
        """

    @abstractmethod
    def neighbours(self, rows: Ints, sources: Sequence[str] | None = None) -> tuple[Ints, Ints]:
        """Return each entity's distinct neighbours: an index into `rows`, and the neighbour's row.

        With `sources`, only the triples of those sources count.
        """

    @abstractmethod
    def hubs(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return each entity's neighbours that are better connected than it, such as its state.

        The result is an index into `rows`, and the neighbour's row.
        """

    # Vectors

    @property
    @abstractmethod
    def words(self) -> VectorTable:
        """Unit vectors of words."""

    @property
    @abstractmethod
    def mention_words(self) -> VectorTable:
        """A second table of word vectors, as it was given; or else `words`."""

    @property
    @abstractmethod
    def entity_vectors(self) -> VectorTable:
        """Unit vectors of entities, by id, in the same space as `words`."""

    @property
    @abstractmethod
    def transe(self) -> TransEVectors:
        """TransE's vectors of the entities. With no graph, no entity has one."""

    @property
    @abstractmethod
    def links(self) -> LinkVectors:
        """The contexts of the entities' incoming links. With no wiki, no entity has any."""

    @property
    @abstractmethod
    def encoder(self) -> FeatureVectors:
        """The vectors of the context encoder. With no wiki to train it, there are none."""

    @abstractmethod
    def name_encoder(self) -> EncoderTables:
        """Return the name encoder, which only a model with `[candidates] kind = "encoder"` has."""

    def scan_entities(self, *columns: str) -> Iterator[pa.Table]:
        """Yield these columns of every entity, in the order of the rows, in one batch or more."""
        for start in range(0, max(self.entity_count, 1), SCAN_ROWS):
            stop = min(start + SCAN_ROWS, self.entity_count)
            yield self.entities(np.arange(start, stop), *columns)
