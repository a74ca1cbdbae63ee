"""Features of the group `graph` that go by hubs: better connected neighbours, such as a state."""

from typing import NamedTuple

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import grouped, pair_keys, search
from modelling.data.ragged import maxima
from modelling.linkers.best.batch import Batch, Posterior, once_per_batch

REGION_SCALE = 3
"""The log of how many times the knowledge base is larger than a hub is seldom above 7."""
NAMESAKE_SCALE = 3
"""The feature has to outweigh the hub's higher prior and its many edges."""


class Memberships(NamedTuple):
    """An item for each hub of each sense. Each array is [items]."""

    sense: Ints
    hub: Ints
    """The hub's node."""


def region(batch: Batch) -> np.ndarray:
    """Return the log of how much likelier than by chance the other names lie round its hub.

    A text that is about a hub takes half its names from there, and the rest from anywhere. So a
    name counts much if it mostly means a member of a small hub, and little if it seldom does.
    """
    senses = batch.senses
    sense, hub = _with_hubs_themselves(batch)
    # A name's rare meanings are likelier round a hub that the text is about, hence the root.
    weight = np.sqrt(Posterior(batch, batch.prior).of_sense)
    weight /= np.bincount(senses.name, weight)[senses.name]

    # A vote is one name's for one hub: the log of a likelihood ratio.
    keys = pair_keys(senses.name[sense], hub)
    sample, vote = grouped(keys)
    rarity = batch.knowledge.entity_count / (batch.knowledge.degrees(hub[sample]) + 1)
    votes = np.log1p(rarity * np.bincount(vote, weight[sense], len(sample)))
    _, in_block = grouped(pair_keys(senses.block[sense], hub)[sample])
    of_others = np.bincount(in_block, votes)[in_block] - votes

    # However sure the hub is, it makes its members only so much likelier.
    evidence = np.minimum(of_others, np.log(rarity))
    return maxima(evidence[vote], sense, len(senses), floor=0.0)[senses.of_candidate] / REGION_SCALE


def namesake(batch: Batch) -> np.ndarray:
    """Return minus the share of a hub's popularity that a member of the same name has.

    A province that is named after its capital is seldom what the name means.
    """
    senses = batch.senses
    sense, hub = memberships(batch)
    keys = pair_keys(senses.name, _nodes(batch) + 1)
    order = np.argsort(keys)
    position = search(pair_keys(senses.name[sense], hub + 1), keys[order])
    member = sense[position >= 0]
    hub_sense = order[position[position >= 0]]

    popularity = batch.knowledge.popularity(batch.entities.rows[senses.entity])
    share = np.minimum(popularity[member] / popularity[hub_sense], 1)
    return -NAMESAKE_SCALE * maxima(share, hub_sense, len(senses), floor=0.0)[senses.of_candidate]


@once_per_batch
def memberships(batch: Batch) -> Memberships:
    """Return the hubs of the senses that are in the graph."""
    known = np.flatnonzero(batch.subgraph.is_known)
    owner, hub = batch.knowledge.hubs(batch.entities.rows[batch.senses.entity[known]])
    return Memberships(known[owner], hub)


def _with_hubs_themselves(batch: Batch) -> Memberships:
    """Return the memberships, where a sense that is a hub in its block is its own member too."""
    sense, hub = memberships(batch)
    block = batch.senses.block
    node = _nodes(batch)
    is_hub = search(pair_keys(block, node + 1), np.sort(pair_keys(block[sense], hub + 1))) >= 0
    return Memberships(np.append(sense, np.flatnonzero(is_hub)), np.append(hub, node[is_hub]))


def _nodes(batch: Batch) -> Ints:
    """Return each sense's node, or -1 if it is not in the graph, [senses]."""
    nodes = batch.knowledge.nodes(batch.entities.rows[batch.senses.entity])
    return np.where(batch.subgraph.is_known, nodes, -1)
