"""Filtered link prediction: where the true head and tail rank among all entities."""

from functools import partial

import numpy as np

from kg.backends.interface import Array, Backend
from kg.graph import Graph
from kg.vectors import Vectors
from kgel_common.arrays import Ints, padded

FEWEST_QUERIES = 32
"""Each pass over the entity table serves at least this many queries."""


class Ranker:
    """Ranks `triples` against every entity, leaving out the graph's other true answers.

    An entity as near as the true one counts against it.
    """

    def __init__(self, graph: Graph, triples: Ints, backend: Backend) -> None:
        self.backend, self.triples = backend, triples
        known = graph.known
        self.answers = {
            anchor: _true_answers(known, triples, anchor, graph.relations) for anchor in (0, 2)
        }

    def ranks(self, entities: Array, relations: Array, norm: int) -> Ints:
        """The ranks of the tails and then of the heads, from padded rows on the device."""
        put, size = self.backend.put, max(self.backend.cells // len(entities), FEWEST_QUERIES)

        def rank_block(anchor: int, first: int) -> Ints:
            block, (rows, columns) = put(self.triples[first : first + size]), self.answers[anchor]
            queries = entities[block[:, anchor]] + (1 - anchor) * relations[block[:, 1]]
            apart = self.backend.distances(queries, entities, norm)
            behind = apart > apart[put(np.arange(len(block))), block[:, 2 - anchor]][:, None]
            known = slice(*np.searchsorted(rows, [first, first + size]))
            behind[put(rows[known] - first), put(columns[known])] = True
            return len(entities) + 1 - self.backend.get(behind.sum(1))

        firsts = range(0, len(self.triples), size)
        sides = (self.backend.map(partial(rank_block, anchor), firsts) for anchor in (0, 2))
        return np.concatenate([ranks for side in sides for ranks in side])


def _true_answers(known: Ints, triples: Ints, anchor: int, relations: int) -> tuple[Ints, Ints]:
    """Pairs of (a row of `triples`, an entity that truly answers it), in row order."""
    questions = triples[:, anchor] * relations + triples[:, 1]
    keys = known[:, anchor] * relations + known[:, 1]
    order = np.flatnonzero(np.isin(keys, questions))
    order = order[np.argsort(keys[order])]
    starts, ends = (np.searchsorted(keys[order], questions, side) for side in ("left", "right"))
    counts = ends - starts
    places = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
    return np.repeat(np.arange(len(triples)), counts), known[order[places], 2 - anchor]


def summarise(ranks: Ints) -> dict[str, float]:
    hits = {f"hits_at_{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)}
    return {"mrr": float(np.mean(1 / ranks)), **hits}


def evaluate(vectors: Vectors, graph: Graph, triples: Ints, backend: Backend) -> dict[str, float]:
    """Filtered MRR and hits of `triples`, which are some of the graph's."""
    entities, relations = (backend.put(padded(m)) for m in (vectors.entities, vectors.relations))
    return summarise(Ranker(graph, triples, backend).ranks(entities, relations, vectors.norm))
