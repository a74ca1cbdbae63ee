"""The KG pair score between candidates, on a scale that a linker can use."""

import numpy as np

from kg.backends.interface import Backend
from kg.pairs import PairScorer
from kg.vectors import Vectors
from kgel_common.arrays import Floats, Ints
from modelling.data.indices import take_or
from modelling.knowledge.vector_table import TransEVectors

RANDOM_PAIRS = 4096
"""Enough to estimate the mean of all pairs' scores to 2% of their standard deviation."""


class GraphScores:
    """Scores a pair by how many standard deviations it is above a pair of random entities.

    So the scale does not depend on TransE's settings, and 0 means no evidence. That is the score
    where either entity has no triples, and of an entity with itself. A `shuffle_seed` makes a
    control, in which the vectors are dealt out anew among the entities that have one.
    """

    def __init__(self, transe: TransEVectors, backend: Backend, shuffle_seed: int | None) -> None:
        self._transe = transe
        self._backend = backend
        self._shuffled = None
        if shuffle_seed is not None:
            self._shuffled = np.random.default_rng(shuffle_seed).permutation(len(transe))

        self.mean = 0.0
        self.spread = 1.0
        if len(transe) > 1:
            pairs = np.random.default_rng(0).integers(len(transe), size=(2, RANDOM_PAIRS))
            nodes, pairs = np.unique(pairs[:, pairs[0] != pairs[1]], return_inverse=True)
            scores = self._scorer(nodes)(*pairs)
            self.mean = float(scores.mean())
            self.spread = float(scores.std()) or 1.0

    def find(self, store_rows: Ints) -> Ints:
        """Return the node of each of the store's entities, or -1 if it has no vector."""
        nodes = self._transe.find(store_rows)
        return nodes if self._shuffled is None else take_or(self._shuffled, nodes, -1)

    def among(self, groups: list[Ints]) -> list[Floats]:
        """Return each group's scores, [nodes, nodes]. A pair in many groups is scored once."""
        members = [np.unique(nodes[nodes >= 0]) for nodes in groups]
        everyone = np.unique(np.concatenate(members))
        pairs = [_pairs_below(len(nodes)) for nodes in members]
        ends = [
            everyone.searchsorted(nodes)[pair] for nodes, pair in zip(members, pairs, strict=True)
        ]
        scores = (self._scorer(everyone)(*np.hstack(ends)) - self.mean) / self.spread

        squares = []
        start = 0
        for nodes, distinct, (first, second) in zip(groups, members, pairs, strict=True):
            # The last row and column stay zero. They are for the nodes that are -1.
            square = np.zeros((len(distinct) + 1, len(distinct) + 1), np.float32)
            square[first, second] = square[second, first] = scores[start : start + len(first)]
            start += len(first)
            index = np.where(nodes >= 0, distinct.searchsorted(nodes), -1)
            squares.append(square.take(index, 0).take(index, 1))
        return squares

    def _scorer(self, nodes: Ints) -> PairScorer:
        """Return a scorer that holds only these nodes, and takes indices into them."""
        transe = self._transe
        vectors = Vectors(transe.take(nodes), transe.relations, transe.norm, transe.gamma)
        return PairScorer(vectors, self._backend)


def _pairs_below(count: int) -> Ints:
    """Return each pair of two different numbers below `count` once, [2, pairs]."""
    numbers = np.arange(count)
    return np.array(np.nonzero(numbers[:, None] < numbers))
