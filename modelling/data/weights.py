"""A model's weights, as named arrays."""

from collections.abc import Mapping

import numpy as np

Weights = dict[str, np.ndarray]
SEPARATOR = ":"
"""Between the name of a part, such as one network, and the name of an array in it."""


def joined(parts: Mapping[str, Weights]) -> Weights:
    """Return the arrays of several parts in one dictionary, each named `part:name`."""
    return {
        f"{part}{SEPARATOR}{name}": array
        for part, weights in parts.items()
        for name, array in weights.items()
    }


def split(weights: Weights) -> dict[str, Weights]:
    """Return the parts that `joined` put together."""
    parts: dict[str, Weights] = {}
    for key, array in weights.items():
        part, _, name = key.partition(SEPARATOR)
        parts.setdefault(part, {})[name] = array
    return parts
