"""Compiled forms of `formula.pair_scores` and `formula.f_global`, and their backward passes."""

import numba
import numpy as np

from kgel_common.arrays import Floats, Ints

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
_at = np.uintp
"""An index that numba need not test for being negative."""


@_kernel
def pair_scores(similarity: Floats, weights: Floats, entity: Ints, owner: Ints) -> Floats:
    size = len(entity)
    pairs = np.zeros((size, size), np.float32)
    spread = np.empty((len(weights), size), np.float32)
    for x in range(size):
        for k in range(len(weights)):
            if x == 0 or owner[x] != owner[x - 1]:
                for y in range(size):
                    spread[k, y] = weights[k, _at(owner[x]), _at(owner[y])]
            row = similarity[k, entity[x]]
            for y in range(size):
                pairs[x, y] += spread[k, y] * row[_at(entity[y])]
    return pairs


@_kernel
def _nonzero(row: Floats, places: Ints) -> int:
    """List a row's nonzero places, without a branch to mispredict."""
    count = 0
    for y in range(len(row)):
        places[_at(count)] = y
        count += row[y] != 0
    return count


@_kernel
def pair_scores_backward(
    on_pairs: Floats, similarity: Floats, weights: Floats, entity: Ints, owner: Ints
) -> tuple[Floats, Floats]:
    """A maximum passes its gradient to one candidate of a list, so most pairs are skipped."""
    on_similarity, on_weights = np.zeros_like(similarity), np.zeros_like(weights)
    places = np.empty(len(entity), np.int64)
    for x in range(len(entity)):
        a, i = _at(entity[x]), _at(owner[x])
        for y in places[: _nonzero(on_pairs[x], places)]:
            b, j, slope = _at(entity[_at(y)]), _at(owner[_at(y)]), on_pairs[x, _at(y)]
            for k in range(len(weights)):
                on_similarity[k, a, b] += slope * weights[k, i, j]
                on_weights[k, i, j] += slope * similarity[k, a, b]
    return on_similarity, on_weights


@_kernel
def f_global(wiki: Floats, graph: Floats, layers: Floats, mentions: int) -> Floats:
    pairs, scale, zero = wiki.copy(), np.float32(mentions), np.float32(0)
    for x in range(len(wiki)):
        for h in range(layers.shape[1]):
            a, b, bias, out = layers[0, h] * scale, layers[1, h], layers[2, h], layers[3, h] / scale
            for y in range(len(wiki)):
                hidden = a * wiki[x, y] + b * graph[x, y] + bias
                pairs[x, y] += out * (hidden if hidden > zero else zero)
    return pairs


@_kernel
def f_global_backward(
    on_pairs: Floats, wiki: Floats, graph: Floats, layers: Floats, mentions: int
) -> tuple[Floats, Floats]:
    on_wiki, on_layers = on_pairs.copy(), np.zeros_like(layers)
    scale, zero = np.float32(mentions), np.float32(0)
    for x in range(len(wiki)):
        for h in range(layers.shape[1]):
            a, b, bias, out = layers[0, h], layers[1, h], layers[2, h], layers[3, h]
            by_wiki = by_graph = plain = zero
            for y in range(len(wiki)):
                hidden = a * scale * wiki[x, y] + b * graph[x, y] + bias
                slope = on_pairs[x, y] * np.float32(hidden > zero)
                on_wiki[x, y] += slope * a * out
                by_wiki += slope * wiki[x, y]
                by_graph += slope * graph[x, y]
                plain += slope
            on_layers[0, h] += by_wiki * out
            on_layers[1, h] += by_graph * out / scale
            on_layers[2, h] += plain * out / scale
            on_layers[3, h] += a * by_wiki + (b * by_graph + bias * plain) / scale
    return on_wiki, on_layers
