"""Inputs for a detector that learns from a wiki, whose editors link what bears on the subject."""

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import grouped, pair_keys
from modelling.data.mlp import sigmoid
from modelling.data.ragged import maxima
from modelling.mentions.first_guess import FirstGuess
from modelling.mentions.proposals import Proposals

SPECIFICITY_SCALE = 20
"""With it, a neighbour that has about a hundred edges counts 1."""


def relatedness(
    proposals: Proposals, guess: FirstGuess, subjects: Ints | None = None
) -> dict[str, np.ndarray]:
    """Return how far each proposal's likeliest entity shares edges with its text's likely others.

    `subjects` has the row of each text's own entity, if the texts are pages of the graph. Its edges
    are the page's links, which are the labels, so they do not count.
    """
    entity = proposals.entity_row
    if subjects is not None:
        entity = np.where(entity == subjects[proposals.text], -1, entity)
    # An item is one entity in one text. It votes with the probability of its likeliest proposal.
    keys = pair_keys(proposals.text, entity + 1)
    sample, item = grouped(keys)
    rows = entity[sample]
    text = proposals.text[sample]
    vote = maxima(sigmoid(guess.scores), item, len(rows)) * (rows >= 0)

    edges = proposals.knowledge.shared_edges(rows, text)
    target = np.append(edges.first, edges.second)
    voter = np.append(edges.second, edges.first)
    specificity = SPECIFICITY_SCALE / np.log(proposals.knowledge.degrees(rows) + 3) ** 2
    support = np.bincount(target, vote[voter], len(rows))
    columns = {
        "graph.support": np.log1p(support),
        "graph.specific": np.log1p(np.bincount(target, (vote * specificity)[voter], len(rows))),
        "graph.share": support / (np.bincount(text, vote)[text] + 1),
    }
    return {name: values[item] for name, values in columns.items()}
