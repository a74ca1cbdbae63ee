"""What a linker knows of words and entities: everything but its own weights."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from kg.vectors import Vectors
from kgel_common.arrays import Floats, Ints
from modelling.data.arrays import matrix, places, unit, with_columns
from modelling.data.corpus import Corpus
from modelling.knowledge.edges import Edges
from modelling.knowledge.name_index import AliasIndex
from modelling.knowledge.name_statistics import Usage

PERSON_TYPES = ("per", "person", "human", "q5")


class Embeddings:
    """Vectors by name. Row -1 is zero, and stands for every name that has none."""

    def __init__(self, names: list[str], rows: Floats, normalise: bool = True) -> None:
        self.index = {name: row for row, name in enumerate(names)}
        self.rows = np.concatenate([rows, np.zeros((1, rows.shape[1]), np.float32)])
        if normalise:
            unit(self.rows)

    @classmethod
    def of(cls, table: pa.Table, normalise: bool = True) -> "Embeddings":
        """From a table of names and a `vector` column."""
        return cls(table.column(0).to_pylist(), matrix(table["vector"]), normalise)

    @property
    def dim(self) -> int:
        return int(self.rows.shape[1])

    def centred(self, rows: Ints) -> Floats:
        """Less the mean of all, so that unrelated words have nothing in common. -1 stays zero."""
        return self.rows[rows] - self._mean * (rows >= 0)[:, None]

    @cached_property
    def _mean(self) -> Floats:
        return self.rows.mean(axis=0)

    def find(self, names: Iterable[str]) -> Ints:
        return np.array([self.index.get(name, -1) for name in names], np.int64)

    def find_words(self, words: Iterable[str]) -> Ints:
        """As spelt, or else as it would be spelt outside a headline or a sentence's start."""
        get = self.index.get
        rows = [
            get(word) if word in self.index else get(word.capitalize(), get(word.lower(), -1))
            for word in words
        ]
        return np.array(rows, np.int64)

    def means(self, rows: Ints) -> Floats:
        """The mean vector of each row of ids, leaving out -1."""
        known = rows >= 0
        counts = known.sum(axis=1)
        weights = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
        bags = (weights, rows[known], np.append(0, counts.cumsum()))
        return np.asarray(sparse.csr_array(bags, shape=(len(rows), len(self.rows))) @ self.rows)


@dataclass(frozen=True)
class Profiles:
    """What is known of each distinct candidate of a corpus."""

    names: pa.ChunkedArray
    descriptions: pa.ChunkedArray
    rows: Ints
    """In the knowledge base's entities, or -1."""
    of_candidate: Ints
    """Each candidate's profile."""


class KnowledgeStore:
    """Reads each table, by its name, when it is first needed."""

    def __init__(self, read: Callable[[str], pa.Table], has: Callable[[str], bool]) -> None:
        self._read, self.has = read, has

    @classmethod
    def of(cls, **tables: pa.Table) -> "KnowledgeStore":
        return cls(tables.__getitem__, tables.__contains__)

    @classmethod
    def in_files(cls, files: Mapping[str, Path]) -> "KnowledgeStore":
        """From Parquet files, by their tables' names."""
        return cls(lambda name: pq.ParquetFile(files[name]).read(), files.__contains__)

    def replacing(self, **tables: pa.Table) -> "KnowledgeStore":
        return KnowledgeStore(
            lambda name: tables[name] if name in tables else self._read(name), self.has
        )

    def table(self, name: str) -> pa.Table | None:
        return self._read(name) if self.has(name) else None

    @cached_property
    def entities(self) -> pa.Table:
        """Every entity has a `name` here. That of a title is the title with spaces."""
        entities = self._read("entities")
        name = pc.replace_substring(entities["entity"], "_", " ")
        if "name" in entities.column_names:
            name = pc.coalesce(entities["name"], name)
        return with_columns(entities, name=name)

    def read_ahead(self, *parts: str) -> None:
        """Make these properties side by side, since Arrow and numpy let go of the GIL."""
        if missing := [part for part in parts if part not in vars(self)]:
            _ = self.entities  # Most of them need it.
            with ThreadPoolExecutor() as pool:
                list(pool.map(partial(getattr, self), missing))

    def rows(self, entities: Iterable[str | None]) -> Ints:
        """Each entity's row in `entities`, or -1."""
        return np.array([self._row_of.get(entity, -1) for entity in entities], np.int64)

    def profiles(self, corpus: Corpus) -> Profiles:
        """A description that came with a candidate stands in for the knowledge base's."""
        lists, given = corpus.lists, corpus.candidates["description"]
        pair = lists.entity * len(given) + places(given, given)
        _, first, of_candidate = np.unique(pair, return_index=True, return_inverse=True)
        entity = lists.entity[first]
        rows = self.rows(lists.names)[entity]
        known = self.entities.select(["name", "description"]).take(pa.array(rows, mask=rows < 0))
        titles = pc.replace_substring(pa.array(lists.names, pa.string()).take(entity), "_", " ")
        descriptions = pc.coalesce(given.take(first), known["description"])
        return Profiles(pc.coalesce(known["name"], titles), descriptions, rows, of_candidate)

    @cached_property
    def _row_of(self) -> dict[str | None, int]:
        return {entity: row for row, entity in enumerate(self.entities["entity"].to_pylist())}

    @cached_property
    def aliases(self) -> AliasIndex:
        return AliasIndex(self._read("aliases"), self.entities, self.people)

    @cached_property
    def edges(self) -> Edges:
        return Edges(self.entities["node"], self.table("triples"))

    @cached_property
    def usage(self) -> Usage:
        return Usage(self._read("usage").to_pylist() if self.has("usage") else [])

    @cached_property
    def people(self) -> frozenset[str]:
        types = self.entities["types"].combine_chunks()
        is_person = pc.is_in(pc.utf8_lower(types.flatten()), pa.array(PERSON_TYPES))
        rows = pc.list_parent_indices(types).filter(is_person)
        return frozenset(self.entities["entity"].take(rows).to_pylist())

    @cached_property
    def words(self) -> Embeddings:
        return Embeddings.of(self._read("word_vectors"))

    @cached_property
    def mention_words(self) -> Embeddings:
        """The words for the mention's vector f: a second table as it is, or else `words`."""
        if self.has("mention_word_vectors"):
            return Embeddings.of(self._read("mention_word_vectors"), normalise=False)
        return self.words

    @cached_property
    def entity_vectors(self) -> Embeddings:
        return Embeddings.of(self._read("entity_vectors"))

    @cached_property
    def transe(self) -> tuple[dict[str, int], Vectors]:
        """TransE's vectors for the entities that have one, and the row of each."""
        nodes, facts = self._read("node_vectors"), self._read("embeddings").to_pylist()[0]
        node = places(self.entities["node"], nodes["node"])
        used, row = np.unique(node[node >= 0], return_inverse=True)
        names = self.entities["entity"].filter(node >= 0).to_pylist()
        relations = matrix(self._read("relation_vectors")["vector"])
        rows = matrix(nodes["vector"].take(used)).reshape(len(used), relations.shape[1])
        vectors = Vectors(rows, relations, facts["norm"], facts["gamma"])
        return dict(zip(names, row.tolist(), strict=True)), vectors

    def graph_vectors(self, rows: Ints) -> Floats:
        """TransE's, as directions from their mean, for rows of `entities`; or else zero."""
        node, vectors = self.nodes
        return unit(vectors.centred(node[rows]))

    @cached_property
    def nodes(self) -> tuple[Ints, Embeddings]:
        """For each row of `entities` and for -1, its row in TransE's vectors; and those."""
        if not self.has("node_vectors"):
            return np.full(len(self.entities) + 1, -1), Embeddings([], np.zeros((0, 1), np.float32))
        nodes = self._read("node_vectors")
        vectors = Embeddings([], matrix(nodes["vector"]), normalise=False)
        return np.append(places(self.entities["node"], nodes["node"]), -1), vectors

    def neighbour_means(self, sources: Sequence[str] | None) -> Floats:
        """For each entity vector, the mean of those that share a triple with it (equation 20).

        An entity with no such neighbour gets its own vector, so any blend leaves it as it is.
        """
        vectors, triples = self.entity_vectors, self._read("triples")
        if sources is not None:
            triples = triples.filter(pc.field("source").isin(pa.array(sources, pa.string())))
        row = vectors.find(self.entities["entity"].to_pylist())
        row_of_node = np.append(row, -1)
        head, tail = (
            row_of_node[places(triples[e], self.entities["node"])] for e in ("head", "tail")
        )
        usable = (head >= 0) & (tail >= 0) & (head != tail)
        size = (len(vectors.rows),) * 2
        links = sparse.csr_array((np.ones(usable.sum()), (head[usable], tail[usable])), shape=size)
        links = (links + links.T).sign().astype(np.float32)
        counts = links.sum(axis=1)[:, None]
        return np.where(counts > 0, links @ vectors.rows / np.maximum(counts, 1), vectors.rows)
