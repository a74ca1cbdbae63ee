"""A graph as integer triples, and its split for validation."""

from dataclasses import dataclass, field, replace

import numpy as np

from kgel_common.arrays import Ints
from kgel_common.errors import ModelError

# The columns of an array of triples.
HEAD = 0
RELATION = 1
TAIL = 2

MIN_HELD_OUT = 20
"""Fewer held-out triples than this give a figure too noisy to stop on."""


def no_triples() -> Ints:
    """Return an empty array of triples."""
    return np.empty((0, 3), np.int64)


@dataclass(frozen=True)
class Graph:
    """The counts of entities and relations, and three splits of shape `[triples, 3]`.

    A row is a head, a relation and a tail, each numbered from 0.
    """

    entities: int
    relations: int
    train: Ints
    valid: Ints = field(default_factory=no_triples)
    test: Ints = field(default_factory=no_triples)

    def __post_init__(self) -> None:
        if not len(self.train):
            raise ModelError("the graph has no triples to train on")
        for split in (self.train, self.valid, self.test):
            if len(split) and (split.min() < 0 or (split.max(axis=0) >= self.shape).any()):
                raise ModelError("a triple names an entity or a relation that the graph lacks")

    @property
    def shape(self) -> tuple[int, int, int]:
        """How many values a head, a relation and a tail can each take."""
        return self.entities, self.relations, self.entities


def without_leaks(graph: Graph) -> Graph:
    """Return the graph with each triple in one split only: test, or else valid, or else train.

    A model that has learnt a triple ranks it well, which would inflate the score.
    """
    held_out = np.concatenate([graph.valid, graph.test])
    if not len(held_out):
        return graph
    train = _without(graph.train, held_out, graph)
    if not len(train):
        raise ModelError("every training triple is also a test or validation triple")
    return replace(graph, train=train, valid=_without(graph.valid, graph.test, graph))


def with_validation(graph: Graph, share: float, max_triples: int, seed: int) -> Graph:
    """Return the graph itself if it has validation triples, or else with some from training."""
    if len(graph.valid):
        return graph
    triples = _distinct(graph.train, graph)  # A repeat left in training would give its twin away.
    train, valid = hold_out(triples, min(round(share * len(triples)), max_triples), seed)
    return replace(graph, train=train, valid=valid)


def hold_out(triples: Ints, count: int, seed: int) -> tuple[Ints, Ints]:
    """Split off up to `count` triples, leaving every entity and relation one to learn from.

    A graph too small or too sparse to spare MIN_HELD_OUT is returned whole.
    """
    # In a random order, the first triple of each entity and of each relation must stay.
    position = np.random.default_rng(seed).permutation(len(triples))
    is_spare = np.ones(len(triples), bool)
    for columns in ((HEAD, TAIL), (RELATION,)):
        first_position = np.full(triples.max() + 1, len(triples))
        for column in columns:
            np.minimum.at(first_position, triples[:, column], position)
        for column in columns:
            is_spare &= first_position[triples[:, column]] != position
    held_out = np.random.default_rng([seed, 1]).permutation(np.flatnonzero(is_spare))[:count]
    if len(held_out) < MIN_HELD_OUT:
        return triples, no_triples()
    return np.delete(triples, held_out, axis=0), triples[held_out]


def sorted_distinct(keys: Ints) -> Ints:
    """Return what `np.unique` does for keys that are not negative, several times as fast."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def _keys(triples: Ints, graph: Graph) -> Ints:
    """Return one integer for each triple, which sorts as the triple does."""
    return np.asarray(np.ravel_multi_index(tuple(triples.T), graph.shape))


def _distinct(triples: Ints, graph: Graph) -> Ints:
    """Return the triples sorted and without repeats."""
    keys = sorted_distinct(_keys(triples, graph))
    return np.stack(np.unravel_index(keys, graph.shape), axis=1)


def _without(triples: Ints, others: Ints, graph: Graph) -> Ints:
    """Return the triples that are not among `others`."""
    return triples[~np.isin(_keys(triples, graph), _keys(others, graph))]
