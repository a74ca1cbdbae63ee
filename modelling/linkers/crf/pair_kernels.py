"""Compiled forms of `formula.pair_scores` and `formula.f_global`, and their backward passes.

`x` and `y` are candidates, `k` is a relation and `h` a hidden unit. `grad_a` is the loss's gradient
with respect to `a`, and has its shape.
"""

import numba
import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.linkers.crf.formula import BIAS, GRAPH, OUTPUT, WIKI

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
"""With `fastmath`, the compiler may reorder sums, and so vectorise them."""
_index = np.uintp
"""An index that numba need not test for being negative."""


@_kernel
def pair_scores(similarity: Floats, weights: Floats, entity: Ints, owner: Ints) -> Floats:
    """Return each pair's score, [candidates, candidates].

    `similarity` is [relations, entities, entities], `weights` is [relations, mentions, mentions],
    and `entity` and `owner` are [candidates].
    """
    count = len(entity)
    pairs = np.zeros((count, count), np.float32)
    # The weights from x's mention to each candidate's, which all of a mention's candidates share.
    mention_weights = np.empty((len(weights), count), np.float32)
    for x in range(count):
        for k in range(len(weights)):
            if x == 0 or owner[x] != owner[x - 1]:
                for y in range(count):
                    mention_weights[k, y] = weights[k, _index(owner[x]), _index(owner[y])]
            row = similarity[k, entity[x]]
            for y in range(count):
                pairs[x, y] += mention_weights[k, y] * row[_index(entity[y])]
    return pairs


@_kernel
def _list_nonzero(row: Floats, columns: Ints) -> int:
    """Write the indices of a row's nonzero values into `columns`, and return their number."""
    count = 0
    for y in range(len(row)):
        columns[_index(count)] = y
        count += row[y] != 0  # An `if` here would be mispredicted often.
    return count


@_kernel
def pair_scores_backward(
    grad_pairs: Floats, similarity: Floats, weights: Floats, entity: Ints, owner: Ints
) -> tuple[Floats, Floats]:
    """Return the gradients of `similarity` and `weights`, from [candidates, candidates].

    A maximum passes its gradient to one candidate of a list, so most pairs have none to pass on.
    """
    grad_similarity = np.zeros_like(similarity)
    grad_weights = np.zeros_like(weights)
    columns = np.empty(len(entity), np.int64)
    for x in range(len(entity)):
        x_entity = _index(entity[x])
        x_mention = _index(owner[x])
        nonzero_count = _list_nonzero(grad_pairs[x], columns)
        for y in columns[:nonzero_count]:
            y_entity = _index(entity[_index(y)])
            y_mention = _index(owner[_index(y)])
            grad = grad_pairs[x, _index(y)]
            for k in range(len(weights)):
                grad_similarity[k, x_entity, y_entity] += grad * weights[k, x_mention, y_mention]
                grad_weights[k, x_mention, y_mention] += grad * similarity[k, x_entity, y_entity]
    return grad_similarity, grad_weights


@_kernel
def f_global(wiki: Floats, graph: Floats, layers: Floats, mentions: int) -> Floats:
    """Return the joint pair scores. They, `wiki` and `graph` are [candidates, candidates].

    `layers` is [4, hidden], with the rows that `formula` names.
    """
    pairs = wiki.copy()
    scale = np.float32(mentions)
    zero = np.float32(0)
    for x in range(len(wiki)):
        for h in range(layers.shape[1]):
            wiki_weight = layers[WIKI, h] * scale
            graph_weight = layers[GRAPH, h]
            bias = layers[BIAS, h]
            output_weight = layers[OUTPUT, h] / scale
            for y in range(len(wiki)):
                hidden = wiki_weight * wiki[x, y] + graph_weight * graph[x, y] + bias
                pairs[x, y] += output_weight * (hidden if hidden > zero else zero)
    return pairs


@_kernel
def f_global_backward(
    grad_pairs: Floats, wiki: Floats, graph: Floats, layers: Floats, mentions: int
) -> tuple[Floats, Floats]:
    """Return the gradients of `wiki` and `layers`, from [candidates, candidates]."""
    grad_wiki = grad_pairs.copy()
    grad_layers = np.zeros_like(layers)
    scale = np.float32(mentions)
    zero = np.float32(0)
    for x in range(len(wiki)):
        for h in range(layers.shape[1]):
            wiki_weight = layers[WIKI, h]
            graph_weight = layers[GRAPH, h]
            bias = layers[BIAS, h]
            output_weight = layers[OUTPUT, h]
            # Sums of the gradient where the unit is active: times each input, and alone.
            wiki_sum = graph_sum = plain_sum = zero
            for y in range(len(wiki)):
                hidden = wiki_weight * scale * wiki[x, y] + graph_weight * graph[x, y] + bias
                grad = grad_pairs[x, y] * np.float32(hidden > zero)  # ReLU's, with no branch.
                grad_wiki[x, y] += grad * wiki_weight * output_weight
                wiki_sum += grad * wiki[x, y]
                graph_sum += grad * graph[x, y]
                plain_sum += grad
            grad_layers[WIKI, h] += wiki_sum * output_weight
            grad_layers[GRAPH, h] += graph_sum * output_weight / scale
            grad_layers[BIAS, h] += plain_sum * output_weight / scale
            grad_layers[OUTPUT, h] += (
                wiki_weight * wiki_sum + (graph_weight * graph_sum + bias * plain_sum) / scale
            )
    return grad_wiki, grad_layers
