"""Evidence from a candidate's edges to what the other names of its block are believed to mean."""

import numpy as np
from scipy import sparse

from modelling.data.ragged import expand
from modelling.data.vectors import dots, unit
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.best.batch.terms import Reading
from modelling.linkers.best.local import Measures, centred

ADJACENT = 2
"""Mentions on each side that count as a mention's neighbours."""


class Graph:
    def __init__(self, reading: Reading, knowledge: KnowledgeStore, share: float) -> None:
        """Only a `share` of the edges is used, drawn anew for each block."""
        self.corpus, self.block, self.name = reading.corpus, reading.block, reading.name
        self.profile, senses = reading.profiles.of_candidate, reading.senses
        self.sense = senses.of_candidate
        rows = reading.profiles.rows[senses.profile]
        node, degree = knowledge.nodes(rows), knowledge.degrees(rows)
        shared = knowledge.shared_edges(rows, senses.block)
        one, other, edge = shared.first, shared.second, shared.edge
        usable = senses.name[one] != senses.name[other]
        self.vectors = knowledge.transe.directions(knowledge.transe.find(reading.profiles.rows))
        """TransE's, for each profile."""
        is_known = degree > 0
        if share < 1:
            self.vectors *= _drawn(reading.profiles.rows, share**0.5)[:, None]
            block, whole = senses.block << 32, share**0.25
            is_known &= _drawn(block | node + 1, whole)
            usable &= is_known[one] & is_known[other] & _drawn(block[one] | edge, whole**2)
        one, other = one[usable], other[usable]
        self.one, self.other = one, other = np.append(one, other), np.append(other, one)
        self.is_known = is_known[senses.of_candidate]
        obscurity = np.log2(2 + degree / 8) ** -2
        self.weights = {
            "any": np.ones(len(one)),
            "specific": 3 * obscurity[one] * obscurity[other],
            "rare": np.tile(shared.rarity[usable], 2),
        }
        evenly = 1 / np.bincount(senses.name)[senses.name]
        self.possible = np.log1p(self.support("any", evenly))

        order, mention = np.argsort(self.sense, kind="stable"), self.corpus.lists.mention
        keys = senses.of_candidate[order] << 32 | mention[order]
        pair, at = expand(*(np.searchsorted(keys, sense << 32) for sense in (one, one + 1)))
        here = (other[pair] << 32) + mention[order[at]]
        near, to = expand(*(np.searchsorted(keys, here + gap) for gap in (-ADJACENT, ADJACENT + 1)))
        self.candidate, self.neighbour = order[at[near]], order[to]
        self.closeness = 1 / np.abs(mention[self.candidate] - mention[self.neighbour])

    def support(self, weights: str, held: np.ndarray) -> np.ndarray:
        votes = self.weights[weights] * held[self.other]
        return np.bincount(self.one, votes, len(held))[self.sense]

    def measures(self, belief: np.ndarray, held: np.ndarray) -> Measures:
        adjacent = np.bincount(self.candidate, self.closeness * belief[self.neighbour], len(belief))
        return {
            f"graph.{name}": np.log1p(2 * self.support(name, held)) for name in self.weights
        } | {
            "graph.possible": self.possible,
            "graph.adjacent": np.log1p(adjacent),
            "graph.unknown": self._benefit_of_doubt(np.log1p(2 * self.support("any", held))),
            "transe.adjacent": self._like_neighbours(belief),
        }

    def _benefit_of_doubt(self, support: np.ndarray) -> np.ndarray:
        """A candidate that the graph lacks is not unlinked: it is taken to be like its rivals."""
        lists = self.corpus.lists
        weight = np.sqrt(lists.shares) * self.is_known
        totals, weights = (np.bincount(lists.mention, x) for x in (weight * support, weight))
        return (totals / np.maximum(weights, 1e-9))[lists.mention] * ~self.is_known

    def _like_neighbours(self, belief: np.ndarray) -> np.ndarray:
        block, name, profile, vectors = self.block, self.name, self.profile, self.vectors
        mention, weights = self.corpus.lists.mention, belief.astype(np.float32)
        shape = len(block), len(vectors)
        own = sparse.csr_array((weights, profile, self.corpus.offsets), shape) @ vectors
        near = np.zeros_like(own)
        for gap in range(1, ADJACENT + 1):
            counts = (block[gap:] == block[:-gap]) & (name[gap:] != name[:-gap])
            weight = (counts / gap).astype(np.float32)[:, None]
            near[gap:] += weight * own[:-gap]
            near[:-gap] += weight * own[gap:]
        known = np.vecdot(vectors, vectors)[profile] > 0
        return 4 * centred(dots(vectors, profile, unit(near), mention), block[mention], known)


def _drawn(keys: np.ndarray, share: float) -> np.ndarray:
    """Equal keys are drawn together."""
    distinct, place = np.unique(keys, return_inverse=True)
    return (np.random.default_rng(0).random(len(distinct)) < share)[place]
