"""A small knowledge base with every part, and corpora about it, for the contract suites."""

import numpy as np
import pyarrow as pa

from modelling.data.columns import vector_column
from modelling.knowledge.arrow_store import ArrowStore
from tests.modelling.toy import corpus
from warehouse.schema import interim
from warehouse.schema import tables as t

ENTITIES = [
    ("Jordan", "Q810", [], "A desert kingdom whose capital is Amman."),
    ("Michael_Jordan", "Q41421", ["PER"], "A basketball player who scored for Chicago."),
    ("Amman", "Q3805", [], "The capital of a desert kingdom."),
    ("Chicago_Bulls", "Q128109", [], "A basketball team."),
    ("São_Paulo", None, [], None),
    ("Mercury_(planet)", None, [], "A planet."),
    ("北京", None, [], None),
]
ALIASES = [
    ("Jordan", "Jordan", 0.7),
    ("Jordan", "Michael_Jordan", 0.3),
    ("Bulls", "Chicago_Bulls", 1.0),
]
TRIPLES = [
    ("Q810", "capital", "Q3805", "facts"),
    ("Q3805", "links_to", "Q810", "links"),
    ("Q41421", "links_to", "Q128109", "links"),
    ("Q41421", "links_to", "Q0", "links"),
]
WORDS = ["desert", "kingdom", "capital", "basketball", "scored", "team", "planet", "visited"]
DIM = 8

COUNTRY = "[Jordan|Jordan|Jordan .7 Michael_Jordan .3]"
PLAYER = "[Jordan|Michael_Jordan|Jordan .7 Michael_Jordan .3]"
AMMAN = "[Amman|Amman|Amman 1]"
BULLS = "[Bulls|Chicago_Bulls|Chicago_Bulls 1]"
TOPICS = [
    (COUNTRY, AMMAN, ["desert", "kingdom", "capital"]),
    (PLAYER, BULLS, ["basketball", "scored", "team"]),
]
"""Each sense of Jordan, with a related mention and the words of its topic."""
FILLERS = ["we", "saw", "the", "of", "and", "in", "for"]


def training_texts(count):
    """Yield texts whose words are shuffled, so that only the topic tells which Jordan it is."""
    random = np.random.default_rng(0)
    for index in range(count):
        jordan, related, topic_words = TOPICS[index % 2]
        pieces = [jordan, *random.choice(topic_words, 2, replace=False)]
        pieces += list(random.choice(FILLERS, random.integers(1, 6)))
        if random.random() < 0.5:
            pieces.append(related)
        yield " ".join(random.permutation(pieces))


TRAINING = corpus(*training_texts(80))
HELD_OUT_TEXTS = [
    f"We saw the desert kingdom of {COUNTRY} and {AMMAN}",
    f"In basketball {PLAYER} scored for the {BULLS}",
]


def rows_of(table, columns, rows):
    return table.of([dict(zip(columns.split(), row, strict=True)) for row in rows])


def tables():
    """Return the knowledge base's tables, by name."""
    random = np.random.default_rng(0)

    def vectors(key, names):
        rows = random.standard_normal((len(names), DIM)).astype(np.float32)
        return pa.table({key: names, "vector": vector_column(rows)})

    entities = [(entity, qid, qid or entity, *rest) for entity, qid, *rest in ENTITIES]
    return {
        "entities": rows_of(t.ENTITIES, "entity qid node types description", entities),
        "aliases": rows_of(t.ALIASES, "alias entity prior", ALIASES),
        "redirects": rows_of(interim.REDIRECTS, "title entity", [("Air_Jordan", "Michael_Jordan")]),
        "type_names": rows_of(interim.TYPE_NAMES, "type name", [("LOC", "place")]),
        "usage": rows_of(interim.USAGE, "name uses nil", [("Jordan", 5, 0)]),
        "triples": rows_of(t.TRIPLES, "head relation tail source", TRIPLES),
        "word_vectors": vectors("word", WORDS),
        "entity_vectors": vectors("entity", [entity for entity, *_ in ENTITIES[:-1]]),
        "node_vectors": vectors("node", ["Q0", "Q128109", "Q3805", "Q41421", "Q810"]),
        "relation_vectors": vectors("relation", ["capital", "links_to"]),
        "embeddings": t.EMBEDDINGS.of([{"norm": 1, "gamma": 6}]),
    }


def store(*names):
    """Return a store of the named tables, or of them all."""
    return ArrowStore(
        {name: table for name, table in tables().items() if name in names or not names}
    )
