"""Filtered link prediction: where the true head and tail rank among all entities."""

from functools import partial

import numpy as np

from kg.backends.interface import Array, Backend
from kg.graph import HEAD, RELATION, TAIL, Graph, sorted_distinct
from kg.vectors import Vectors
from kgel_common.arrays import Ints, padded

HITS_AT = (1, 3, 10)
"""The cut-offs that papers on link prediction report."""


class Ranker:
    """Ranks `triples` against every entity, leaving out the graph's other true answers.

    An entity as near as the true one counts against it. A query starts from its anchor: the head
    when it asks for the tail, and the tail when it asks for the head. A block of queries meets a
    slice of the entities at a time, so memory grows with neither the table nor its hubs.
    """

    def __init__(self, graph: Graph, triples: Ints, backend: Backend) -> None:
        self.backend = backend
        self.triples = triples
        self._true_answers = {
            anchor: _TrueAnswers(graph, triples, anchor) for anchor in (HEAD, TAIL)
        }

    def ranks(self, entities: Array, relations: Array, norm: int) -> Ints:
        """Return the ranks of the tails and then of the heads, from 1: `[2 * triples]`.

        `entities` and `relations` are padded rows on the device.
        """
        size = self.backend.queries_per_block

        def rank_block(anchor: int, start: int) -> Ints:
            block = self.triples[start : start + size]
            return self._block_ranks(block, anchor, entities, relations, norm)

        starts = range(0, len(self.triples), size)
        of_tails = self.backend.map(partial(rank_block, HEAD), starts)
        of_heads = self.backend.map(partial(rank_block, TAIL), starts)
        return np.concatenate(of_tails + of_heads)

    def _block_ranks(
        self, triples: Ints, anchor: int, entities: Array, relations: Array, norm: int
    ) -> Ints:
        backend = self.backend
        block = backend.put(triples)
        sign = 1 if anchor == HEAD else -1
        queries = entities[block[:, anchor]] + sign * relations[block[:, RELATION]]
        # By the same kernel as the other distances, so that equal vectors tie exactly.
        answers = entities[block[:, _other_end(anchor)]]
        true_distances = backend.distances(queries, answers, norm).diagonal()

        ranks = np.full(len(triples), len(entities) + 1)
        size = backend.distances_per_block // backend.queries_per_block
        for first in range(0, len(entities), size):
            rivals = entities[first : first + size]
            is_beaten = backend.distances(queries, rivals, norm) > true_distances[:, None]
            # True answers count as beaten, and so does the one that is being ranked.
            rows, columns = self._true_answers[anchor].among(triples, first, len(rivals))
            is_beaten[backend.put(rows), backend.put(columns)] = True
            ranks -= backend.get(is_beaten.sum(1))
        return ranks


class _TrueAnswers:
    """The entities that truly answer some triples' queries, anywhere in a graph.

    Each pair of a query and an answer is one integer, and those of a query are consecutive.
    """

    def __init__(self, graph: Graph, triples: Ints, anchor: int) -> None:
        self._graph = graph
        self._anchor = anchor
        asked = sorted_distinct(self._query_keys(triples))
        is_anchor = np.zeros(graph.entities, bool)
        is_anchor[triples[:, anchor]] = True

        pairs = []
        for split in (graph.train, graph.valid, graph.test):
            near = split[is_anchor[split[:, anchor]]]
            keys = self._query_keys(near)
            is_asked = asked.take(asked.searchsorted(keys), mode="clip") == keys
            pairs.append(keys[is_asked] + near[is_asked, _other_end(anchor)])
        self._pairs = sorted_distinct(np.concatenate(pairs))

    def among(self, triples: Ints, first: int, count: int) -> tuple[Ints, Ints]:
        """Return the true answers among `count` entities from `first` on.

        Each is a row of `triples`, and an entity's number less `first`.
        """
        lowest = self._query_keys(triples) + first
        starts = self._pairs.searchsorted(lowest)
        ends = self._pairs.searchsorted(lowest + count)
        counts = ends - starts
        # Each query's range from its start to its end, one after another.
        positions = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
        rows = np.repeat(np.arange(len(triples)), counts)
        return rows, self._pairs[positions] - lowest[rows]

    def _query_keys(self, triples: Ints) -> Ints:
        """Return the integer of each triple's query with entity 0 as its answer."""
        anchors = triples[:, self._anchor].astype(np.int64)
        return (anchors * self._graph.relations + triples[:, RELATION]) * self._graph.entities


def _other_end(anchor: int) -> int:
    return TAIL if anchor == HEAD else HEAD


def summarise(ranks: Ints) -> dict[str, float]:
    """Return the mean reciprocal rank, and the share of ranks within each of HITS_AT."""
    hits = {f"hits_at_{k}": float(np.mean(ranks <= k)) for k in HITS_AT}
    return {"mrr": float(np.mean(1 / ranks)), **hits}


def evaluate(vectors: Vectors, graph: Graph, triples: Ints, backend: Backend) -> dict[str, float]:
    """Return the filtered MRR and hits of `triples`, which are some of the graph's."""
    entities = backend.put(padded(vectors.entities))
    relations = backend.put(padded(vectors.relations))
    return summarise(Ranker(graph, triples, backend).ranks(entities, relations, vectors.norm))
