"""The KG pair score between candidates, on a scale that a linker can use."""

import numpy as np

from kg.backends.interface import Backend
from kg.pairs import PairScorer
from kg.vectors import Vectors
from kgel_common.arrays import Floats, Ints
from modelling.knowledge.store import KnowledgeStore

SAMPLE = 4096


class GraphScores:
    """How many standard deviations a pair's score is above that of two random entities.

    So the scale does not depend on TransE's settings, and 0 means no evidence. That is the
    score where either entity has no triples, and of an entity with itself.
    """

    def __init__(
        self, knowledge: KnowledgeStore, backend: Backend, shuffle_seed: int | None
    ) -> None:
        self.knowledge, transe = knowledge, knowledge.transe
        nodes = transe.take(np.arange(len(transe)))
        vectors = Vectors(nodes, transe.relations, transe.norm, transe.gamma)
        self.scorer, count = PairScorer(vectors, backend), len(vectors.entities)
        self.stand_in = np.arange(count)
        if shuffle_seed is not None:
            self.stand_in = np.random.default_rng(shuffle_seed).permutation(count)

        first, second = np.random.default_rng(0).integers(max(count, 1), size=(2, SAMPLE))
        chance = self.scorer(first[first != second], second[first != second])
        self.mean, self.spread = (
            (float(chance.mean()), float(chance.std()) or 1.0) if len(chance) else (0.0, 1.0)
        )

    def find(self, entities: list[str]) -> Ints:
        """Each entity's node, or -1."""
        rows = self.knowledge.transe.find(self.knowledge.find_entities(entities))
        return np.append(self.stand_in, -1)[rows]

    def among(self, groups: list[Ints]) -> list[Floats]:
        """A square of scores for each group of nodes. A pair in many groups is scored once."""
        distinct = [np.unique(np.append(nodes, -1), return_inverse=True) for nodes in groups]
        pairs = [np.add(np.triu_indices(len(nodes) - 1, 1), 1) for nodes, _ in distinct]
        ends = [nodes[pair] for (nodes, _), pair in zip(distinct, pairs, strict=True)]
        scores = self.scorer(*np.hstack([np.empty((2, 0), np.int64), *ends]))
        scores = (scores - self.mean) / self.spread

        squares, done = [], 0
        for (nodes, place), (i, j) in zip(distinct, pairs, strict=True):
            square = np.zeros((len(nodes), len(nodes)), np.float32)
            square[i, j] = square[j, i] = scores[done : done + len(i)]
            squares.append(square.take(place[:-1], 0).take(place[:-1], 1))
            done += len(i)
        return squares
