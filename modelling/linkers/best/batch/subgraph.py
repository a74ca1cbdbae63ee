"""The part of the graph that a batch uses, thinned out if augmentation asks for that."""

from dataclasses import dataclass

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.indices import pair_keys
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.best.batch.senses import Senses


@dataclass(frozen=True)
class Subgraph:
    """The edges between senses of one block that have different names, in both directions."""

    senses: Senses
    source: Ints
    """The sense that each edge starts at, [edges]."""
    target: Ints
    """The sense that it leads to, [edges]."""
    rarity: np.ndarray
    """How rare each edge's relation is, from 0 to 1, [edges]."""
    degree: Ints
    """How many edges each sense's entity has in the whole graph, [senses]."""
    is_known: np.ndarray
    """Whether each sense's entity is in the graph, [senses]."""

    @classmethod
    def of(
        cls, senses: Senses, entity_rows: Ints, knowledge: KnowledgeStore, edge_share: float
    ) -> "Subgraph":
        """Look up the edges, and keep a share of them, which is drawn anew for each block."""
        rows = entity_rows[senses.entity]
        degree = knowledge.degrees(rows)
        edges = knowledge.shared_edges(rows, senses.block)
        is_known = degree > 0
        is_kept = senses.name[edges.first] != senses.name[edges.second]
        if edge_share < 1:
            # A sparse graph lacks whole entities as well as edges. An edge is kept if both its
            # ends and it are drawn, and these three chances multiply to `edge_share`.
            node_share = edge_share**0.25
            node = knowledge.nodes(rows) + 1  # A key cannot hold the -1 of an unknown entity.
            is_known &= _draw(pair_keys(senses.block, node), node_share)
            is_kept &= is_known[edges.first] & is_known[edges.second]
            is_kept &= _draw(pair_keys(senses.block[edges.first], edges.edge), node_share**2)

        first = edges.first[is_kept]
        second = edges.second[is_kept]
        rarity = np.tile(edges.rarity[is_kept], 2)
        return cls(
            senses, np.append(first, second), np.append(second, first), rarity, degree, is_known
        )

    def support(self, of_sense: np.ndarray, edge_weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Return the weighted sum of each candidate's neighbours' probabilities, [candidates].

        `of_sense` is the probability of each sense, [senses].
        """
        votes = edge_weights * of_sense[self.target]
        return np.bincount(self.source, votes, len(of_sense))[self.senses.of_candidate]


def transe_directions(entity_rows: Ints, knowledge: KnowledgeStore, edge_share: float) -> Floats:
    """Return the entities' TransE directions, [entities, dim], with zeros for those not drawn.

    A pair of entities keeps both its vectors with a chance of `edge_share`.
    """
    directions = knowledge.transe.directions(knowledge.transe.find(entity_rows))
    if edge_share < 1:
        directions *= _draw(entity_rows, edge_share**0.5)[:, None]
    return directions


def _draw(keys: Ints, share: float) -> np.ndarray:
    """Return a mask of a random share of the keys. Equal keys are drawn together."""
    distinct, index = np.unique(keys, return_inverse=True)
    return (np.random.default_rng(0).random(len(distinct)) < share)[index]
