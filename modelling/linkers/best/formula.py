"""The model's three small networks. The same lines run on numpy to link, and on torch to train."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kgel_common.arrays import Floats, Ints
from modelling.data.ragged import maxima

Array = Any
Parameters = Mapping[str, Array]


@dataclass(frozen=True)
class Evidence:
    names: list[str]
    measures: Floats
    """A row for each candidate, and a column for each of `names`."""
    situation: Floats
    """A row for each mention, from which the measures' weights are worked out."""
    resemblance: np.ndarray
    mention: Ints


def layers(parameters: Parameters, x: Array) -> Array:
    hidden = (x @ parameters["first"] + parameters["first_bias"]).clip(min=0)
    return hidden @ parameters["second"] + parameters["second_bias"]


def trust(parameters: Parameters, situation: Array) -> Array:
    """For each mention, the weight of each measure. None is negative."""
    raw = layers(parameters, situation)
    return (raw + (raw * raw + 1) ** 0.5) / 2


def terms(parameters: Parameters, situation: Array, measures: Array, mention: Array) -> Array:
    """A candidate's score is the sum of its row."""
    return trust(parameters, situation)[mention] * measures


def wanted_kind(parameters: Parameters, surroundings: Array) -> Array:
    """Its product with a candidate's further words, times `second`, says how well that one fits."""
    return (surroundings @ parameters["first"] + parameters["first_bias"]).clip(min=0)


def doubts(evidence: Evidence, belief: np.ndarray) -> np.ndarray:
    """What NIL is judged by: the situation, and the measures of the believed candidates."""
    count, mention = len(evidence.situation), evidence.mention
    believed = [np.bincount(mention, belief * column, count) for column in evidence.measures.T]
    top = maxima(belief, mention, count, floor=0.0)
    choice = np.log1p(np.bincount(mention, None, count)) / 2
    return np.vstack(
        [
            evidence.situation.T,
            *believed,
            top,
            choice,
            evidence.resemblance,
            evidence.resemblance > 0,
        ]
    ).T.astype(np.float32)
