"""A graph as integer triples, and its split for validation."""

from dataclasses import dataclass, field, replace

import numpy as np

from kgel_common.arrays import Ints
from kgel_common.errors import ModelError

FEWEST_HELD_OUT = 20
"""Fewer held-out triples than this give a figure too noisy to stop on."""


def no_triples() -> Ints:
    return np.empty((0, 3), np.int64)


@dataclass(frozen=True)
class Graph:
    """Rows are (head, relation, tail), numbered from 0."""

    entities: int
    relations: int
    train: Ints
    valid: Ints = field(default_factory=no_triples)
    test: Ints = field(default_factory=no_triples)

    def __post_init__(self) -> None:
        if not len(self.train):
            raise ModelError("the graph has no triples to train on")
        limits = (self.entities, self.relations, self.entities)
        for part in (self.train, self.valid, self.test):
            if len(part) and (part.min() < 0 or (part.max(axis=0) >= limits).any()):
                raise ModelError("a triple names an entity or a relation that the graph lacks")

    @property
    def known(self) -> Ints:
        return np.concatenate([self.train, self.valid, self.test])


def distinct(graph: Graph) -> Ints:
    """The training triples, sorted and without repeats."""
    shape = graph.entities, graph.relations, graph.entities
    keys = np.sort(np.ravel_multi_index(tuple(graph.train.T), shape))
    return np.stack(np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], shape), axis=1)


def _are_among(triples: Ints, others: Ints, graph: Graph) -> np.ndarray:
    """Return whether each of a graph's `triples` is also one of `others`."""
    shape = graph.entities, graph.relations, graph.entities
    keys = np.ravel_multi_index(tuple(triples.T), shape)
    return np.isin(keys, np.ravel_multi_index(tuple(others.T), shape))


def without_leaks(graph: Graph) -> Graph:
    """Return the graph with each triple in one split only: test, or else valid, or else train.

    A model that has learnt a triple ranks it well, which would inflate the score.
    """
    held_out = np.concatenate([graph.valid, graph.test])
    if not len(held_out):
        return graph
    train = graph.train[~_are_among(graph.train, held_out, graph)]
    if not len(train):
        raise ModelError("every training triple is also a test or validation triple")
    return replace(
        graph, train=train, valid=graph.valid[~_are_among(graph.valid, graph.test, graph)]
    )


def hold_out(triples: Ints, count: int, seed: int) -> tuple[Ints, Ints]:
    """Split off up to `count` triples, leaving every entity and relation one to learn from.

    A graph too small or too sparse to spare FEWEST_HELD_OUT is returned whole.
    """
    turn = np.random.default_rng(seed).permutation(len(triples))
    spare = np.ones(len(triples), bool)
    for columns in ((0, 2), (1,)):
        first_turn = np.full(triples.max() + 1, len(triples))
        for column in columns:
            np.minimum.at(first_turn, triples[:, column], turn)
        for column in columns:
            spare &= first_turn[triples[:, column]] != turn
    held = np.random.default_rng([seed, 1]).permutation(np.flatnonzero(spare))[:count]
    if len(held) < FEWEST_HELD_OUT:
        return triples, no_triples()
    return np.delete(triples, held, axis=0), triples[held]


def with_validation(graph: Graph, share: float, most: int, seed: int) -> Graph:
    """The graph itself if it has validation triples; else with some taken from training."""
    if len(graph.valid):
        return graph
    triples = distinct(graph)  # A repeat left in training would give its twin away.
    train, valid = hold_out(triples, min(round(share * len(triples)), most), seed)
    return replace(graph, train=train, valid=valid)
