"""Filtered link prediction: where the true head and tail rank among all entities."""

from functools import partial

import numpy as np

from kg.backends.interface import Array, Backend, queries_per_block
from kg.graph import HEAD, RELATION, TAIL, Graph
from kg.vectors import Vectors
from kgel_common.arrays import Ints, padded

HITS_AT = (1, 3, 10)
"""The cut-offs that papers on link prediction report."""


class Ranker:
    """Ranks `triples` against every entity, leaving out the graph's other true answers.

    An entity as near as the true one counts against it. A query starts from its anchor: the head
    when it asks for the tail, and the tail when it asks for the head.
    """

    def __init__(self, graph: Graph, triples: Ints, backend: Backend) -> None:
        self.backend = backend
        self.triples = triples
        known = graph.known
        self._true_answers = {
            anchor: _true_answers(known, triples, anchor, graph.relations)
            for anchor in (HEAD, TAIL)
        }

    def ranks(self, entities: Array, relations: Array, norm: int) -> Ints:
        """Return the ranks of the tails and then of the heads, from 1: `[2 * triples]`.

        `entities` and `relations` are padded rows on the device.
        """
        put = self.backend.put
        size = queries_per_block(self.backend.distances_per_block, len(entities))

        def rank_block(anchor: int, start: int) -> Ints:
            block = put(self.triples[start : start + size])
            sign = 1 if anchor == HEAD else -1
            queries = entities[block[:, anchor]] + sign * relations[block[:, RELATION]]
            distances = self.backend.distances(queries, entities, norm)
            true_distances = distances[put(np.arange(len(block))), block[:, _other_end(anchor)]]
            is_beaten = distances > true_distances[:, None]
            # True answers count as beaten, and so does the one that is being ranked.
            rows, answers = self._true_answers[anchor]
            in_block = slice(*np.searchsorted(rows, [start, start + size]))
            is_beaten[put(rows[in_block] - start), put(answers[in_block])] = True
            return len(entities) + 1 - self.backend.get(is_beaten.sum(1))

        starts = range(0, len(self.triples), size)
        of_tails = self.backend.map(partial(rank_block, HEAD), starts)
        of_heads = self.backend.map(partial(rank_block, TAIL), starts)
        return np.concatenate(of_tails + of_heads)


def _other_end(anchor: int) -> int:
    return TAIL if anchor == HEAD else HEAD


def _true_answers(known: Ints, triples: Ints, anchor: int, relations: int) -> tuple[Ints, Ints]:
    """Return pairs of a row of `triples` and an entity that truly answers it, in row order."""
    query_keys = triples[:, anchor] * relations + triples[:, RELATION]
    known_keys = known[:, anchor] * relations + known[:, RELATION]
    relevant = np.flatnonzero(np.isin(known_keys, query_keys))
    relevant = relevant[np.argsort(known_keys[relevant])]
    starts = np.searchsorted(known_keys[relevant], query_keys, "left")
    ends = np.searchsorted(known_keys[relevant], query_keys, "right")
    counts = ends - starts
    # Each query's range from its start to its end, one after another.
    positions = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
    rows = np.repeat(np.arange(len(triples)), counts)
    return rows, known[relevant[positions], _other_end(anchor)]


def summarise(ranks: Ints) -> dict[str, float]:
    """Return the mean reciprocal rank, and the share of ranks within each of HITS_AT."""
    hits = {f"hits_at_{k}": float(np.mean(ranks <= k)) for k in HITS_AT}
    return {"mrr": float(np.mean(1 / ranks)), **hits}


def evaluate(vectors: Vectors, graph: Graph, triples: Ints, backend: Backend) -> dict[str, float]:
    """Return the filtered MRR and hits of `triples`, which are some of the graph's."""
    entities = backend.put(padded(vectors.entities))
    relations = backend.put(padded(vectors.relations))
    return summarise(Ranker(graph, triples, backend).ranks(entities, relations, vectors.norm))
