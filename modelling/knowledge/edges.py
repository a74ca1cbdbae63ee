"""Which entities share a triple."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.arrays import expand, offsets_of, places, search


class Edges:
    """An edge is stored once, at the end that has fewer, so that a hub costs no time."""

    def __init__(self, nodes: pa.ChunkedArray, triples: pa.Table | None) -> None:
        """`nodes` names the node of each entity."""
        count, self._triples = len(nodes), triples
        self.node = np.append(places(nodes, nodes), -1)
        """For each entity's row, and for -1."""
        head = tail = np.zeros(0, np.int64)
        if triples:
            head, tail = (places(triples[end], nodes) for end in ("head", "tail"))
        self._rows = np.flatnonzero((head >= 0) & (tail >= 0) & (head != tail))
        head, tail = head[self._rows], tail[self._rows]
        uses = np.bincount(np.append(head, tail), minlength=count)
        is_lighter = (uses[head] < uses[tail]) | ((uses[head] == uses[tail]) & (head < tail))
        keys = np.where(is_lighter, head * count + tail, tail * count + head)
        order = np.argsort(keys, kind="stable")
        keys, self._rows = keys[order], self._rows[order]
        self._starts = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))
        own, self._other = np.divmod(keys[self._starts[:-1]], max(count, 1))
        self._offsets = offsets_of(own, count)
        self.degree = np.bincount(np.append(own, self._other), minlength=count + 1)

        self.rarity = np.zeros(len(own))
        """For each edge, the surprise of its rarest relation: 0 for the commonest, and up to 1."""
        if triples and len(own):
            relation = pc.dictionary_encode(triples["relation"].combine_chunks()).indices.to_numpy()
            counts = np.bincount(relation)
            surprise = np.log(counts.max() / counts) / np.log(counts.max() + 1)
            self.rarity = np.maximum.reduceat(surprise[relation[self._rows]], self._starts[:-1])

    def within(self, group: Ints, node: Ints) -> tuple[Ints, Ints, Ints]:
        """Every two items of one group that share an edge, and that edge. -1 is no node."""
        count = len(self.node)
        keys = np.where(node >= 0, group * count + node, -1)
        order = np.argsort(keys, kind="stable")[np.count_nonzero(node < 0) :]
        distinct, starts = np.unique(keys[order], return_index=True)
        starts, own = np.append(starts, len(order)), distinct % count
        first, edge = expand(self._offsets[own], self._offsets[own + 1])
        second = search((distinct - own)[first] + self._other[edge], distinct)
        first, second, edge = (column[second >= 0] for column in (first, second, edge))
        pair, one = expand(starts[first], starts[first + 1])
        longer, other = expand(starts[second[pair]], starts[second[pair] + 1])
        return order[one[longer]], order[other], edge[pair[longer]]

    def triples(self, edges: Ints) -> tuple[Ints, pa.Table]:
        """The triples behind some edges, each with its place in `edges`."""
        assert self._triples
        owner, at = expand(self._starts[edges], self._starts[edges + 1])
        return owner, self._triples.take(self._rows[at])
