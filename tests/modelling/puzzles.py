"""For each feature group of `best`, documents that no other group can link.

A puzzle's first mention has two candidates, which are alike in all but what one group measures.
Each puzzle has entities and names of its own, so those that are held out share none with training.
"""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from zlib import crc32

import numpy as np
import pyarrow as pa

from modelling.data.columns import vector_column
from modelling.encoders.context_encoder import Kind
from modelling.knowledge.link_table import packed
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.model import Best
from modelling.training.data import TrainingData
from tests.modelling.toy import corpus, store_of
from warehouse.schema import tables as t

DIM = 16
TYPE_OF_VERB = {"defeated": "team", "visited": "town"}
TOPICS = ["rain", "snow", "wind", "hail", "frost", "mist"]
"""They keep the verbs from being the topics, across which the entity type must carry."""
WORDS_WITH_VECTORS = [*TYPE_OF_VERB, *TYPE_OF_VERB.values(), *TOPICS]
SUBJECTS = ["opera", "chess"]
"""The terms that have a topic vector."""
GAMES = ["polo", "golf"]
"""The words that the context encoder knows."""
QUICK = BestConfig(epochs=3, rounds=1)


@dataclass
class World:
    """A knowledge base that grows as puzzles are made."""

    entities: list = field(default_factory=list)
    triples: list = field(default_factory=list)
    transe: dict = field(default_factory=dict)
    link_vectors: dict = field(default_factory=dict)
    numbers: count = field(default_factory=count)
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def word(self):
        """Return a new word, which has no vector."""
        return f"W{next(self.numbers)}x"

    def entity(self, title, description=None, types=None):
        """Add an entity, and return its id."""
        entity = f"E{next(self.numbers)}"
        row = {"entity": entity, "node": entity, "name": title, "description": description}
        self.entities.append(row | {"types": types})
        return entity

    def link(self, head, tail):
        self.triples.append({"head": head, "relation": "near", "tail": tail, "source": "facts"})

    def vectors(self, rows):
        return self.random.standard_normal((rows, DIM)).astype(np.float32)

    def store(self):
        node_vectors = np.array(list(self.transe.values()))
        word_vectors = self.vectors(len(WORDS_WITH_VECTORS))
        return store_of(
            entities=t.ENTITIES.of(self.entities),
            triples=t.TRIPLES.of(self.triples),
            word_vectors=vector_table("word", WORDS_WITH_VECTORS, word_vectors),
            node_vectors=vector_table("node", list(self.transe), node_vectors),
            relation_vectors=vector_table("relation", ["near"], self.vectors(1)),
            embeddings=t.EMBEDDINGS.of([{"norm": 1, "gamma": 6}]),
            term_vectors=vector_table("term", SUBJECTS, np.eye(len(SUBJECTS), dtype=np.float32)),
            link_vectors=pa.table(
                [list(self.link_vectors), packed(np.array(list(self.link_vectors.values())))],
                ["entity", "vector"],
            ),
            context_encoder=encoder_table(),
        )


def vector_table(key, names, rows):
    return pa.table({key: names, "vector": vector_column(rows)})


def encoder_table():
    """Return an encoder by which a subject just before a mention calls for a title with it."""
    kinds = (Kind.BEFORE, Kind.NAME_WORD)
    keys = np.array([kind << 32 | crc32(word.encode()) for kind in kinds for word in GAMES])
    vectors = 3 * np.tile(np.eye(len(GAMES), dtype=np.float32), (len(kinds), 1))
    return vector_table("feature", np.sort(keys), vectors[keys.argsort()])


def choice(name, right, wrong):
    """Return a mention whose candidates have equal priors. A tie goes to the wrong one."""
    return f"[{name}|{right}|{wrong} .5 {right} .5]"


def certain(name, entity):
    return f"[{name}|{entity}|{entity} 1]"


def by_prior(world):
    name = world.word()
    right = world.entity(name)
    return f"[{name}|{right}|{right} .9 {world.entity(name)} .1]"


def by_name(world):
    surname = world.word()
    name = f"{world.word()} {surname}"
    return choice(name, world.entity(name), world.entity(surname))


def by_entity_type(world):
    name = world.word()
    verb, other_verb = world.random.permutation(list(TYPE_OF_VERB))
    right = world.entity(f"{name} ({TYPE_OF_VERB[verb]})")
    wrong = world.entity(f"{name} ({TYPE_OF_VERB[other_verb]})")
    return f"In {world.random.choice(TOPICS)} they {verb} {choice(name, right, wrong)}"


def by_title(world):
    name = world.word()
    clue = world.word()
    right = world.entity(f"{name} ({clue})")
    wrong = world.entity(f"{name} ({world.word()})")
    return f"{clue} {choice(name, right, wrong)}"


def by_description(world):
    name = world.word()
    clue = world.word()
    right = world.entity(name, description=clue)
    wrong = world.entity(name, description=world.word())
    return f"{clue} {choice(name, right, wrong)}"


def by_graph(world):
    name = world.word()
    right = world.entity(name)
    wrong = world.entity(name)
    other_name = world.word()
    other = world.entity(other_name)
    world.link(right, other)
    world.link(wrong, world.entity(world.word()))
    return f"{choice(name, right, wrong)} and {certain(other_name, other)}"


def by_transe(world):
    name = world.word()
    right = world.entity(name)
    wrong = world.entity(name)
    other_name = world.word()
    other = world.entity(other_name)
    [vector] = world.vectors(1)
    world.transe |= {right: vector, other: vector, wrong: -vector}
    return f"{choice(name, right, wrong)} and {certain(other_name, other)}"


def by_coreference(world):
    surname = world.word()
    right = world.entity(surname)
    full_name = f"{world.word()} {surname}"
    return f"{choice(surname, right, world.entity(surname))} is {certain(full_name, right)}"


def by_coherence(world):
    name = world.word()
    subject = world.word()
    right = world.entity(f"{name} ({subject})")
    wrong = world.entity(f"{name} ({world.word()})")
    other_name = world.word()
    other = world.entity(f"{other_name} ({subject})")
    return f"{choice(name, right, wrong)} and {certain(other_name, other)}"


def by_links(world):
    name = world.word()
    right = world.entity(name)
    wrong = world.entity(name)
    subject = world.random.integers(len(SUBJECTS))
    vector = np.where(np.arange(len(SUBJECTS)) == subject, 1.0, -1.0)
    world.link_vectors |= {right: vector, wrong: -vector}
    return f"{SUBJECTS[subject]} {choice(name, right, wrong)}"


def by_encoder(world):
    name = world.word()
    game, other_game = world.random.permutation(GAMES)
    right = world.entity(f"{name} ({game})")
    wrong = world.entity(f"{name} ({other_game})")
    return f"{game} {choice(name, right, wrong)}"


def by_listed_type(world):
    name = world.word()
    verb, other_verb = world.random.permutation(list(TYPE_OF_VERB))
    right = world.entity(name, types=[TYPE_OF_VERB[verb]])
    wrong = world.entity(name, types=[TYPE_OF_VERB[other_verb]])
    return f"In {world.random.choice(TOPICS)} they {verb} {choice(name, right, wrong)}"


PUZZLES = {
    "prior": by_prior,
    "name": by_name,
    "kind": by_entity_type,
    "title": by_title,
    "description": by_description,
    "graph": by_graph,
    "transe": by_transe,
    "coreference": by_coreference,
    "coherence": by_coherence,
    "links": by_links,
    "encoder": by_encoder,
    "kind.types": by_listed_type,
}
_WORLD = World()
TRAINING = corpus(*(make(_WORLD) for make in PUZZLES.values() for _ in range(40)))
HELD_OUT_TEXTS = {group: [make(_WORLD) for _ in range(6)] for group, make in PUZZLES.items()}
HELD_OUT = corpus(*(text for texts in HELD_OUT_TEXTS.values() for text in texts))
KNOWLEDGE = _WORLD.store()


def train(seed=1, training=TRAINING, **settings):
    """Return the result of a short training on the puzzles."""
    return Best(replace(QUICK, **settings), KNOWLEDGE, seed).fit(TrainingData([training], []))


def load(result, **settings):
    """Return a model that has only what a training saves."""
    model = Best(replace(QUICK, **settings), KNOWLEDGE, seed=1)
    model.load(result.weights, result.metadata)
    return model


@cache
def usual_training():
    """Return the result of `train` with its defaults, which many tests share."""
    return train()
