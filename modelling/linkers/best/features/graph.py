"""The group `graph`: the candidate's edges to what the other names of its block are taken to mean.

A candidate's support is the sum of the posteriors of the senses that it shares an edge with.
"""

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import grouped, pair_keys, stable_order
from modelling.data.ragged import expand, maxima, offsets_of
from modelling.linkers.best.batch import ADJACENT_MENTIONS, Batch, Posterior, once_per_batch
from modelling.linkers.best.features.hubs import memberships

SUPPORT_SCALE = 2
"""With it, one certain neighbour gives a feature of about 1."""
QUALIFIED_SCALE = 3
"""A qualifier has to outweigh the prior of the name's usual meaning."""
HUB_DEGREE = 8
"""An entity's specificity starts to fall at about so many edges."""
SPECIFICITY_SCALE = 3
"""With it, an edge between two entities of a few edges each counts about as a plain edge does."""
MIN_TOTAL_WEIGHT = 1e-9
"""Stands in for the weight of a list that has no entity of the graph, to be divided by."""


def any_edge(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of the candidate's support."""
    return _damped(posterior.support)


def specific(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of the support, where an edge counts less if either end has many edges."""
    return _damped(batch.subgraph.support(posterior.of_sense, _edge_specificity(batch)))


def rare(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of the support, where an edge counts by how rare its relation is."""
    return _damped(batch.subgraph.support(posterior.of_sense, batch.subgraph.rarity))


def possible(batch: Batch) -> np.ndarray:
    """Return the log of the support if all the senses of a name are taken as equally likely."""
    name = batch.senses.name
    return np.log1p(batch.subgraph.support(1 / np.bincount(name)[name]))


def adjacent(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of the support from adjacent mentions, of which the nearest count most."""
    candidate, neighbour, closeness = _adjacent_edges(batch)
    votes = closeness * posterior.of_candidate[neighbour]
    return np.log1p(np.bincount(candidate, votes, batch.candidate_count))


def qualified(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the support from a mention that it touches, as "Paris" does in "Paris, Texas"."""
    candidate, neighbour, closeness = _adjacent_edges(batch)
    later = batch.candidate_mention[np.maximum(candidate, neighbour)]
    is_touching = (closeness == 1) & batch.corpus.touches_previous[later]
    votes = is_touching * posterior.of_candidate[neighbour]
    return QUALIFIED_SCALE * np.bincount(candidate, votes, batch.candidate_count)


def sibling(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return the log of the support from senses that share a hub with it, such as a state."""
    return _support_at_hubs(batch, posterior.of_sense)


def possible_sibling(batch: Batch) -> np.ndarray:
    """Return `graph.sibling` if each sense counts by the root of one over its name's senses."""
    name = batch.senses.name
    return _support_at_hubs(batch, np.bincount(name)[name] ** -0.5)


def unknown(batch: Batch, posterior: Posterior) -> np.ndarray:
    """Return, for a candidate that the graph lacks, the mean `graph.any` of the rest of its list.

    To be missing from the graph is not to be unrelated. The mean is weighted by the prior's root.
    """
    is_known = batch.subgraph.is_known[batch.senses.of_candidate]
    weights = np.sqrt(batch.prior) * is_known
    totals = batch.sum_by_mention(weights * any_edge(batch, posterior))
    mean = totals / np.maximum(batch.sum_by_mention(weights), MIN_TOTAL_WEIGHT)
    return mean[batch.candidate_mention] * ~is_known


def _support_at_hubs(batch: Batch, of_sense: np.ndarray) -> np.ndarray:
    """Return the other names' votes at each candidate's best hub, from those of the senses."""
    sense, in_block, in_name, weight = _hubs(batch)
    votes = of_sense[sense]
    of_name = np.bincount(in_name, votes)[in_name]
    votes = votes / np.maximum(of_name, 1)  # A name has at most one vote at a hub.
    others = np.bincount(in_block, votes)[in_block] - np.minimum(of_name, 1)
    support = maxima(weight * _damped(np.maximum(others, 0)), sense, len(batch.senses), floor=0.0)
    return support[batch.senses.of_candidate]


def _damped(support: np.ndarray) -> np.ndarray:
    """Return the log of a support, so that each further edge adds less."""
    return np.log1p(SUPPORT_SCALE * support)


@once_per_batch
def _edge_specificity(batch: Batch) -> np.ndarray:
    """Return a weight for each edge, which is low if an end is a hub such as a country, [edges]."""
    subgraph = batch.subgraph
    specificity = np.log2(2 + subgraph.degree / HUB_DEGREE) ** -2  # 1 for no edges, and falling.
    return SPECIFICITY_SCALE * specificity[subgraph.source] * specificity[subgraph.target]


@once_per_batch
def _hubs(batch: Batch) -> tuple[Ints, Ints, Ints, np.ndarray]:
    """Return an item for each hub of each sense.

    The result is its sense, a number for its block and hub, one for its name and hub, and a weight
    from 0 to 1, which is the lower the more of the knowledge base the hub has round it.
    """
    senses = batch.senses
    sense, hub = memberships(batch)
    _, in_block = grouped(pair_keys(senses.block[sense], hub))
    first, in_name = grouped(pair_keys(senses.name[sense], hub))
    is_shared = np.bincount(in_block[first])[in_block] > 1  # A hub of one name gives no support.
    sense = sense[is_shared]
    hub = hub[is_shared]
    share = np.log(batch.knowledge.degrees(hub)) / np.log(batch.knowledge.entity_count + 1)
    return sense, in_block[is_shared], in_name[is_shared], SPECIFICITY_SCALE * (1 - share)


@once_per_batch
def _adjacent_edges(batch: Batch) -> tuple[Ints, Ints, np.ndarray]:
    """Return the pairs of candidates of adjacent mentions that share an edge.

    The result is the first candidate, the second, and one over their distance in mentions.
    """
    subgraph = batch.subgraph
    mention = batch.candidate_mention
    # In order of sense and then of mention, the candidates that a search wants are one run.
    order = stable_order(batch.senses.of_candidate)
    sorted_sense = batch.senses.of_candidate[order]
    keys = pair_keys(sorted_sense, mention[order])

    offsets = offsets_of(sorted_sense, len(batch.senses))
    edge, position = expand(offsets[subgraph.source], offsets[subgraph.source + 1])
    candidate = order[position]

    target_here = pair_keys(subgraph.target[edge], mention[candidate])
    start = np.searchsorted(keys, target_here - ADJACENT_MENTIONS, "left")
    stop = np.searchsorted(keys, target_here + ADJACENT_MENTIONS, "right")
    pair, position = expand(start, stop)
    candidate = candidate[pair]
    neighbour = order[position]
    return candidate, neighbour, 1 / np.abs(mention[candidate] - mention[neighbour])
