"""The edges between a knowledge base's entities, in memory."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.columns import positions_in
from modelling.data.indices import search, take_or
from modelling.data.ragged import expand, offsets_of
from modelling.knowledge.store import SharedEdges


class EdgeIndex:
    """Finds the edges among a batch of nodes.

    A node is numbered by the row of the first entity that has it. An edge is stored once, at the
    end that has fewer triples, so that a hub such as a country costs a search no time.
    """

    def __init__(self, node_names: pa.ChunkedArray, triples: pa.Table) -> None:
        """`node_names` has each entity's name in `triples`."""
        self._count = max(len(node_names), 1)
        self._triples = triples
        self.node = positions_in(node_names, node_names)
        """Each entity's node, [entities]."""

        head = positions_in(triples["head"], node_names)
        tail = positions_in(triples["tail"], node_names)
        usable = np.flatnonzero((head >= 0) & (tail >= 0) & (head != tail))
        keys = self._edge_keys(head[usable], tail[usable])
        order = np.argsort(keys, kind="stable")
        keys = keys[order]

        # A ragged array of each edge's triples, and another of each node's edges.
        self._triple_rows = usable[order]
        self._triple_offsets = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))
        stored_at, self._far_end = np.divmod(keys[self._triple_offsets[:-1]], self._count)
        self._edge_offsets = offsets_of(stored_at, self._count)

        self.degree = np.bincount(np.append(stored_at, self._far_end), minlength=self._count)
        """Each node's number of edges."""
        self._rarity = self._rarity_of_edges()

    def shared(self, node: Ints, group: Ints) -> SharedEdges:
        """Return the pairs of items of one group whose nodes share an edge. -1 is no node."""
        # Items with the same group and node are searched for once, as one key.
        keys = np.where(node >= 0, group * self._count + node, -1)
        items = np.argsort(keys, kind="stable")[np.count_nonzero(node < 0) :]
        distinct, starts = np.unique(keys[items], return_index=True)
        item_offsets = np.append(starts, len(items))
        own_node = distinct % self._count

        near, edge = expand(self._edge_offsets[own_node], self._edge_offsets[own_node + 1])
        far = search((distinct - own_node)[near] + self._far_end[edge], distinct)
        is_in_group = far >= 0
        near = near[is_in_group]
        far = far[is_in_group]
        edge = edge[is_in_group]

        # Each item of the near key is paired with each item of the far key.
        match, near_item = expand(item_offsets[near], item_offsets[near + 1])
        pair, far_item = expand(item_offsets[far[match]], item_offsets[far[match] + 1])
        edge = edge[match[pair]]
        return SharedEdges(items[near_item[pair]], items[far_item], edge, self._rarity[edge])

    def hubs(self, node: Ints) -> tuple[Ints, Ints]:
        """Return the edges stored at these nodes: an index into `node`, and the far end."""
        start = take_or(self._edge_offsets[:-1], node, 0)
        owner, edge = expand(start, take_or(self._edge_offsets[1:], node, 0))
        return owner, self._far_end[edge]

    def triples(self, edges: Ints) -> tuple[Ints, pa.Table]:
        """Return the triples behind some edges, and before them each one's index in `edges`."""
        owner, position = expand(self._triple_offsets[edges], self._triple_offsets[edges + 1])
        return owner, self._triples.take(self._triple_rows[position])

    def _edge_keys(self, head: Ints, tail: Ints) -> Ints:
        """Return a key for each triple's edge, which sorts by the end that stores it."""
        uses = np.bincount(np.append(head, tail), minlength=self._count)
        is_at_head = (uses[head] < uses[tail]) | ((uses[head] == uses[tail]) & (head < tail))
        return np.where(is_at_head, head * self._count + tail, tail * self._count + head)

    def _rarity_of_edges(self) -> np.ndarray:
        """Return the inverse frequency of each edge's rarest relation, from 0 to 1, [edges]."""
        if not len(self._far_end):
            return np.zeros(0)
        relations = pc.dictionary_encode(self._triples["relation"].combine_chunks())
        relation = relations.indices.to_numpy()
        counts = np.bincount(relation)
        rarity = np.log(counts.max() / counts) / np.log(counts.max() + 1)
        return np.maximum.reduceat(rarity[relation[self._triple_rows]], self._triple_offsets[:-1])
