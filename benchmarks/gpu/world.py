"""A seeded, made-up knowledge base in memory, with documents about it.

Each word and each entity belongs to a topic, and has a vector near that topic's. A document keeps
to one topic, so a linker has something to learn from its words and from its other mentions.
"""

from itertools import product

import numpy as np
import pyarrow as pa

from benchmarks.gpu.row import scaled
from modelling.data.columns import vector_column
from modelling.data.corpus import Corpus
from modelling.knowledge.arrow_store import ArrowStore

SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
TOPICS = 20
MEANINGS = 8
"""The entities that share a name, and so are the candidates of its mentions."""
NAMES = 2500
NAMES_PER_ENTITY = 3
WORDS = 10_000
RELATIONS = 200
DIM = 300
"""Of all the vectors, as in the KGEL paper."""
DESCRIPTION_WORDS = 20
WORDS_BEFORE_MENTION = 9
NIL_TYPES = ("person", "place", "work")
NIL_SHARE = 0.2


class World:
    """The words, the entities and their store. Entity `e` has the name `e // MEANINGS`."""

    def __init__(self, size: float) -> None:
        self._random = np.random.default_rng(0)
        word_count = scaled(WORDS, size, least=5 * TOPICS)
        name_count = scaled(NAMES, size, least=TOPICS)
        spellings = self._spellings(word_count + name_count)
        self.words = spellings[:word_count]
        self.names = [name.title() for name in spellings[word_count:]]
        self.entities = [
            f"{name} ({qualifier})" for name in self.names for qualifier in self.words[:MEANINGS]
        ]
        self.descriptions = [
            self.prose(entity % TOPICS, DESCRIPTION_WORDS) for entity in range(len(self.entities))
        ]
        self.store = ArrowStore(self._tables(size))

    def prose(self, topic: int, length: int) -> str:
        """Draw some of a topic's words."""
        return " ".join(self._random.choice(self.words[topic::TOPICS], length))

    def corpus(self, document_count: int, mentions_each: int) -> Corpus:
        """Draw labelled documents. A NIL mention's type follows from its document's topic."""
        documents = []
        mentions = []
        candidates = []
        for doc_id in map(str, range(document_count)):
            topic = self._random.integers(TOPICS)
            text = ""
            for entity in self._random.choice(
                range(topic, len(self.entities), TOPICS), mentions_each
            ):
                text += f"{self.prose(topic, WORDS_BEFORE_MENTION)} "
                candidates += self._candidates(entity // MEANINGS, len(mentions))
                mentions.append({"doc_id": doc_id, **self._mention(entity, start=len(text))})
                text += f"{mentions[-1]['mention']}. "
            documents.append({"doc_id": doc_id, "text": text})
        listed = pa.Table.from_pylist(candidates)
        listed = listed.append_column("description", pa.nulls(len(listed), pa.string()))
        return Corpus(pa.Table.from_pylist(documents), pa.Table.from_pylist(mentions), listed)

    def synonyms(self) -> pa.Table:
        """Return each entity's own name, and then its others, which begin as its description."""
        rows = []
        for entity, description in zip(self.entities, self.descriptions, strict=True):
            first, *others = description.split()[:NAMES_PER_ENTITY]
            names = [entity, *(f"{first} {other}" for other in others)]
            rows += [{"name": name, "entity": entity} for name in names]
        return pa.Table.from_pylist(rows)

    def _spellings(self, count: int) -> list[str]:
        """Draw distinct words of three syllables."""
        shape = (len(SYLLABLES),) * 3
        numbers = self._random.choice(np.prod(shape), count, replace=False)
        return ["".join(parts) for parts in np.take(SYLLABLES, np.unravel_index(numbers, shape)).T]

    def _mention(self, entity: int, start: int) -> dict[str, object]:
        name = self.names[entity // MEANINGS]
        is_nil = self._random.random() < NIL_SHARE
        return {
            "mention": name,
            "start_offset": start,
            "end_offset": start + len(name),
            "listed": True,
            "gold": None if is_nil else self.entities[entity],
            "nil_types": [NIL_TYPES[entity % TOPICS % len(NIL_TYPES)]] if is_nil else [],
        }

    def _candidates(self, name: int, mention_id: int) -> list[dict[str, object]]:
        entities = self.entities[name * MEANINGS : (name + 1) * MEANINGS]
        return [
            {"mention_id": mention_id, "entity": entity, "prior": 0.5**rank}
            for rank, entity in enumerate(entities, 1)
        ]

    def _tables(self, size: float) -> dict[str, pa.Table]:
        dim = scaled(DIM, size, least=16)
        centres = self._random.standard_normal((TOPICS, dim), np.float32)

        def vectors(key: str, names: list[str]) -> pa.Table:
            noise = self._random.standard_normal((len(names), dim), np.float32)
            rows = centres[np.arange(len(names)) % TOPICS] + noise
            return pa.table({key: names, "vector": vector_column(rows)})

        entities = {
            "entity": self.entities,
            "name": self.entities,
            "node": self.entities,
            "description": self.descriptions,
            "types": pa.array([[]] * len(self.entities), pa.list_(pa.string())),
        }
        return {
            "entities": pa.table(entities),
            "word_vectors": vectors("word", self.words),
            "entity_vectors": vectors("entity", self.entities),
            "node_vectors": vectors("node", self.entities),
            "relation_vectors": vectors("relation", self.words[: scaled(RELATIONS, size)]),
            "embeddings": pa.table({"norm": [1], "gamma": [12.0]}),
        }
