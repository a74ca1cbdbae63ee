"""A knowledge store that reads each table into memory when it is first needed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from kgel_common.arrays import Ints
from kgel_common.errors import ModelError
from modelling.data.columns import nullable, positions_in, to_matrix, with_columns
from modelling.data.corpus import Corpus
from modelling.data.indices import take_or
from modelling.data.ragged import expand
from modelling.knowledge.alias_uses import alias_uses
from modelling.knowledge.edges import EdgeIndex
from modelling.knowledge.feature_vectors import FeatureVectors
from modelling.knowledge.link_counts import counts_without
from modelling.knowledge.link_table import LinkVectors
from modelling.knowledge.name_index import NameIndex
from modelling.knowledge.nearest_names import INDEX_TABLES, NearestNames
from modelling.knowledge.nearest_names_grams import idf
from modelling.knowledge.short_names import ShortNames
from modelling.knowledge.store import (
    SCAN_ROWS,
    EncoderTables,
    KnowledgeStore,
    NameCounts,
    SharedEdges,
    Spelling,
)
from modelling.knowledge.vector_table import TransEVectors, VectorTable
from modelling.needs import Need
from modelling.text.normaliser import Texts, normalise_column, unqualified

PERSON_TYPES = ("per", "person", "human", "q5")
"""In lower case, the types that mark a person. Q5 is Wikidata's class of humans."""
TABLE_OF_NEED: dict[Need, str] = {
    "names": "aliases",
    "words": "word_vectors",
    "mention_words": "mention_word_vectors",
    "entity_vectors": "entity_vectors",
    "transe": "node_vectors",
    "triples": "triples",
    "links": "link_vectors",
    "encoder": "context_encoder",
}
"""The table whose presence shows that a store has each part."""
_PROPERTY_OF_NEED = {"names": "_name_index", "triples": "_edge_index"}
"""The property that loads a part, where it does not have the part's own name."""
_RAREST_WORD = (1, 0.0)
"""The `entities` and `optional` of a word that the table `name_words` lacks."""


class ArrowStore(KnowledgeStore):
    """A store over tables as the warehouse declares them: each in memory, or a Parquet file."""

    def __init__(self, tables: Mapping[str, pa.Table | Path]) -> None:
        self._tables = tables
        self._adjacency: dict[tuple[str, ...] | None, sparse.csr_array] = {}

    def has(self, need: Need) -> bool:
        """Return whether the part's table was given."""
        return TABLE_OF_NEED[need] in self._tables

    def prefetch(self, needs: Collection[Need]) -> None:
        """Load and index these parts, each on a thread of its own."""
        properties = [_PROPERTY_OF_NEED.get(need, need) for need in needs if self.has(need)]
        missing = [name for name in properties if name not in vars(self)]
        if missing:
            _ = self._entities  # Most parts need it, and it is to be read only once.
            with ThreadPoolExecutor() as pool:  # Arrow and numpy let go of the interpreter's lock.
                list(pool.map(partial(getattr, self), missing))

    def shuffled(self, parts: Sequence[Literal["description", "graph"]], seed: int) -> "ArrowStore":
        """Return a store whose entities have a permuted column of descriptions, or of nodes."""
        entities = self._entities
        random = np.random.default_rng(seed)
        for part in parts:
            if part == "description":
                column = "description"
                has_one = np.array(entities["description"].is_valid())
            else:
                column = "node"
                has_one = self.degrees(np.arange(len(entities))) > 0
            order = np.arange(len(entities))
            order[has_one] = random.permutation(order[has_one])
            entities = with_columns(entities, **{column: entities[column].take(order)})
        return ArrowStore({**self._tables, "entities": entities})

    def without(self, corpus: Corpus) -> "ArrowStore":
        """Return a store that shares all that this one has loaded, but for the labels' counts."""
        names = self._name_index.without(alias_uses(corpus))
        view = copy(self)
        if self.is_from_wiki:
            counts, lost = counts_without(self._read("link_counts"), corpus)
            view._tables = {**self._tables, "link_counts": counts}
            vars(view).pop("_popularity", None)
            names = names.without_entities(lost)
        view._name_index = names
        return view

    def _read(self, name: str) -> pa.Table:
        if name not in self._tables:
            raise ModelError(f"the model has no {name}: its settings must list them in `needs`")
        table = self._tables[name]
        return pq.ParquetFile(table).read() if isinstance(table, Path) else table

    def _read_or_empty(self, name: str, *columns: str) -> pa.Table:
        """Return a table that a knowledge base may lack."""
        if name in self._tables:
            return self._read(name)
        return pa.table({column: pa.array([], pa.string()) for column in columns})

    # Entities

    @property
    def entity_count(self) -> int:
        """The number of rows in the table of entities."""
        return len(self._entities)

    def find_entities(self, ids: Iterable[str | None]) -> Ints:
        """Return each id's row, from a dictionary of all ids."""
        row_of = self._row_of_entity
        return np.array([row_of.get(entity, -1) for entity in ids], np.int64)

    def find_qids(self, qids: Texts) -> Ints:
        """Return each QID's first row."""
        return positions_in(qids, self._entities["qid"])

    def entities(self, rows: Ints, *columns: str) -> pa.Table:
        """Return these columns of these rows."""
        return self._entities.select(columns).take(nullable(rows))

    def are_people(self, rows: Ints) -> np.ndarray:
        """Return whether each entity has one of the `PERSON_TYPES`."""
        return take_or(self._is_person, rows, False)

    def popularity(self, rows: Ints) -> np.ndarray:
        """Return each entity's number in the table `popularity`, scaled."""
        return take_or(self._popularity, rows, 1.0)

    @property
    def is_from_wiki(self) -> bool:
        """Whether there is a table `link_counts`."""
        return "link_counts" in self._tables

    def most_popular(self, count: int) -> Ints:
        """Return the first rows in the order of falling popularity."""
        return self._by_popularity[:count]

    def redirects(self, titles: Texts) -> pa.Table:
        """Return the rows of the table of redirects that have these titles."""
        if not len(titles):
            return self._redirects.slice(0, 0)
        return self._redirects.filter(pc.is_in(self._redirects["title"], titles.unique()))

    @cached_property
    def _entities(self) -> pa.Table:
        entities = self._read("entities")
        with_spaces = pc.replace_substring(entities["entity"], "_", " ")
        return with_columns(
            entities,
            name=pc.coalesce(entities["name"], with_spaces),
            short_name=pc.coalesce(entities["name"], unqualified(with_spaces)),
        )

    @cached_property
    def _row_of_entity(self) -> dict[str | None, int]:
        return {entity: row for row, entity in enumerate(self._entities["entity"].to_pylist())}

    @cached_property
    def _is_person(self) -> np.ndarray:
        types = self._entities["types"].combine_chunks()
        is_person_type = pc.is_in(pc.utf8_lower(types.flatten()), pa.array(PERSON_TYPES))
        is_person = np.zeros(len(types), bool)
        is_person[pc.list_parent_indices(types).filter(is_person_type).to_numpy()] = True
        return is_person

    @cached_property
    def _popularity(self) -> np.ndarray:
        if self.is_from_wiki:
            counts = self._read("link_counts")
            row = positions_in(self._entities["entity"], counts["entity"])
            return 1.0 + take_or(counts["pages"].to_numpy(), row, 0)
        table = self._read_or_empty("popularity", "entity", "popularity")
        given = np.array(table["popularity"], np.float64)
        if not given.any():
            return np.ones(self.entity_count)
        scaled = np.maximum(given / given[given > 0].min(), 1)
        return take_or(scaled, positions_in(self._entities["entity"], table["entity"]), 1.0)

    @cached_property
    def _by_popularity(self) -> Ints:
        return np.argsort(-self._popularity, kind="stable")

    @cached_property
    def _redirects(self) -> pa.Table:
        return self._read_or_empty("redirects", "title", "entity")

    # Names

    def spellings(self, keys: Sequence[str]) -> list[list[Spelling]]:
        """Return each key's names, by binary search."""
        return self._name_index.spellings(keys)

    def name_weights(self, keys: Sequence[str]) -> list[float]:
        """Return the sum of each key's weights. A model from before they were kept has zeros."""
        return self._name_index.weights(keys)

    def total_alias_weight(self) -> float:
        """Return the sum of all the weights."""
        return self._name_index.total_weight()

    def alias_weights(self, keys: Sequence[str]) -> list[dict[str, float]]:
        """Return the same sums for each name of each key."""
        return self._name_index.weights_by_name(keys)

    def nearest_names(self, names: Sequence[str], count: int) -> tuple[Ints, list[str], np.ndarray]:
        """Return the nearest names, from an index that is read or built when first needed."""
        return self._name_index.nearest(names, count)

    def index_tables(self) -> dict[str, pa.Table]:
        """Return that index as tables. A store that is given them need not build it."""
        return self._name_index.by_grams().tables()

    def word_synonyms(self, words: Sequence[str]) -> list[list[str]]:
        """Return each word's rows of the table `word_synonyms`."""
        return [self._synonyms_by_word.get(word, []) for word in words]

    def word_weights(self, words: Sequence[str]) -> np.ndarray:
        """Return each word's IDF, less the share in which the table `name_words` has it optional.

        The IDF is squared, as it is in a cosine of TF-IDF.
        """
        rows = [self._name_words.get(word, _RAREST_WORD) for word in words]
        entities, optional = np.reshape(rows, (-1, 2)).T
        return idf(entities, self.entity_count) ** 2 * (1 - optional)

    def next_keys(self, keys: Sequence[str]) -> list[str]:
        """Return the key at or after each, by binary search."""
        return self._name_index.next_keys(keys)

    def longer_names(self, keys: Sequence[str], count: int) -> list[list[Spelling]]:
        """Return the names that follow each key's own, by binary search."""
        return self._name_index.longer(keys, count)

    def short_names(self, keys: Sequence[str]) -> list[dict[str, float]]:
        """Return each key's rows of the table `short_names`."""
        return self._short_names.of(keys)

    def people_named(self, keys: Sequence[str]) -> list[list[str]]:
        """Return the people whose name, without its qualifier, ends in each key's word."""
        return [list(self._people_by_surname.get(key, ())) for key in keys]

    def name_counts(self, names: Sequence[str]) -> list[NameCounts | None]:
        """Return each name's row of the table `usage`."""
        return [self._counts_by_name.get(name) for name in names]

    def type_names(self, types: Sequence[str]) -> list[str]:
        """Return each type's name in the table `type_names`, or else the type."""
        table = self._read_or_empty("type_names", "type", "name").to_pydict()
        name_of = dict(zip(table["type"], table["name"], strict=True))
        return [name_of.get(label, label) for label in types]

    def scan_aliases(self) -> Iterator[list[str]]:
        """Yield the distinct aliases, in the order of their table."""
        aliases = self._read("aliases")["alias"].unique()
        for start in range(0, len(aliases), SCAN_ROWS):
            yield aliases.slice(start, SCAN_ROWS).to_pylist()

    def detector_table(self, name: str) -> pa.Table | None:
        """Return the table of that name, if it was given."""
        return self._read(name) if name in self._tables else None

    @cached_property
    def _name_index(self) -> NameIndex:
        is_saved = all(name in self._tables for name in INDEX_TABLES)
        saved = self._read_nearest_names if is_saved else None
        return NameIndex(self._read("aliases"), self._entities, saved)

    def _read_nearest_names(self) -> NearestNames:
        return NearestNames.from_tables({name: self._read(name) for name in INDEX_TABLES})

    @cached_property
    def _short_names(self) -> ShortNames:
        return ShortNames(self._read_or_empty("short_names", "key", "entity", "weight"))

    @cached_property
    def _synonyms_by_word(self) -> dict[str, list[str]]:
        table = self._read_or_empty("word_synonyms", "word", "synonym").to_pydict()
        by_word = defaultdict(list)
        for word, synonym in zip(table["word"], table["synonym"], strict=True):
            by_word[word].append(synonym)
        return by_word

    @cached_property
    def _name_words(self) -> dict[str, tuple[int, float]]:
        table = self._read_or_empty("name_words", "word", "entities", "optional").to_pydict()
        rows = zip(table["entities"], table["optional"], strict=True)
        return dict(zip(table["word"], rows, strict=True))

    @cached_property
    def _people_by_surname(self) -> dict[str, list[str]]:
        people = self._entities.select(["entity", "short_name"]).filter(self._is_person)
        surnames = pc.replace_substring_regex(people["short_name"], r"^.* ", "")
        keys = normalise_column(surnames).to_pylist()
        by_surname = defaultdict(list)
        for key, entity in zip(keys, people["entity"].to_pylist(), strict=True):
            by_surname[key].append(entity)
        return by_surname

    @cached_property
    def _counts_by_name(self) -> dict[str, NameCounts]:
        table = self._read_or_empty("usage", "name", *NameCounts._fields).to_pydict()
        # Model format 2 has only the fields with no default.
        counts = map(NameCounts, *(table[name] for name in NameCounts._fields if name in table))
        return dict(zip(table["name"], counts, strict=True))

    # Edges

    def nodes(self, rows: Ints) -> Ints:
        """Return the row of the first entity that has each entity's node."""
        return take_or(self._edge_index.node, rows, -1)

    def degrees(self, rows: Ints) -> Ints:
        """Return each entity's number of edges to other entities."""
        return take_or(self._edge_index.degree, self.nodes(rows), 0)

    def shared_edges(self, rows: Ints, group: Ints) -> SharedEdges:
        """Return the edges within each group, from the edge index."""
        return self._edge_index.shared(self.nodes(rows), group)

    def triples(self, edges: Ints) -> tuple[Ints, pa.Table]:
        """Return the triples behind these edges of the edge index."""
        return self._edge_index.triples(edges)

    def neighbours(self, rows: Ints, sources: Sequence[str] | None = None) -> tuple[Ints, Ints]:
        """Return the neighbours, from an adjacency matrix that is kept for these sources."""
        chosen = None if sources is None else tuple(sources)
        if chosen not in self._adjacency:
            self._adjacency[chosen] = self._adjacency_in(chosen)
        adjacency = self._adjacency[chosen]
        node = self.nodes(rows)
        start = take_or(adjacency.indptr[:-1], node, 0)
        stop = take_or(adjacency.indptr[1:], node, 0)
        owner, position = expand(start, stop)
        return owner, adjacency.indices[position].astype(np.int64)

    def hubs(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the far ends of the edges that the edge index keeps at each entity."""
        return self._edge_index.hubs(self.nodes(rows))

    @cached_property
    def _edge_index(self) -> EdgeIndex:
        return EdgeIndex(self._entities["node"], self._read_triples())

    def _read_triples(self) -> pa.Table:
        return self._read_or_empty("triples", "head", "relation", "tail", "source")

    def _adjacency_in(self, sources: tuple[str, ...] | None) -> sparse.csr_array:
        """Return which nodes share a triple of these sources, [entities, entities]."""
        triples = self._read_triples()
        if sources is not None:
            triples = triples.filter(pc.is_in(triples["source"], pa.array(sources, pa.string())))
        head = positions_in(triples["head"], self._entities["node"])
        tail = positions_in(triples["tail"], self._entities["node"])
        usable = (head >= 0) & (tail >= 0) & (head != tail)
        cells = (np.ones(usable.sum(), bool), (head[usable], tail[usable]))
        one_way = sparse.csr_array(cells, shape=(self.entity_count, self.entity_count))
        return one_way + one_way.T

    # Vectors

    def name_encoder(self) -> EncoderTables:
        """Read the name encoder's tables."""
        names = "name_encoder", "name_features", "name_vectors"
        if lacking := [name for name in names if name not in self._tables]:
            raise ModelError(f"the model is incomplete: its encoder lacks {lacking[0]}.parquet")
        return EncoderTables(*map(self._read, names))

    @cached_property
    def words(self) -> VectorTable:
        """The table `word_vectors`."""
        return VectorTable.of(self._read("word_vectors"))

    @cached_property
    def mention_words(self) -> VectorTable:
        """The table `mention_word_vectors`, or else `words`."""
        if not self.has("mention_words"):
            return self.words
        return VectorTable.of(self._read("mention_word_vectors"), normalise=False)

    @cached_property
    def entity_vectors(self) -> VectorTable:
        """The table `entity_vectors`."""
        return VectorTable.of(self._read("entity_vectors"))

    @cached_property
    def links(self) -> LinkVectors:
        """The tables `term_vectors` and `link_vectors`."""
        terms = self._read_or_empty("term_vectors", "term", "vector")
        vectors = self._read_or_empty("link_vectors", "entity", "vector")
        return LinkVectors(terms, vectors, self._entities["entity"])

    @cached_property
    def encoder(self) -> FeatureVectors:
        """The table `context_encoder`."""
        return FeatureVectors(self._read_or_empty("context_encoder", "feature", "vector"))

    @cached_property
    def transe(self) -> TransEVectors:
        """The tables `node_vectors`, `relation_vectors` and `embeddings`."""
        if not self.has("transe") or not len(self._read("embeddings")):
            return TransEVectors.empty(self.entity_count)
        nodes = self._read("node_vectors")
        [settings] = self._read("embeddings").to_pylist()
        return TransEVectors(
            row_of_entity=positions_in(self._entities["node"], nodes["node"]),
            nodes=to_matrix(nodes["vector"]),
            relations=to_matrix(self._read("relation_vectors")["vector"]),
            norm=settings["norm"],
            gamma=settings["gamma"],
        )
