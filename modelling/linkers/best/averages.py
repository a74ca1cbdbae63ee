"""Means within groups, for features and gate inputs."""

import numpy as np

from kgel_common.arrays import Ints


def means(values: np.ndarray, group: Ints, count: int) -> np.ndarray:
    """Return the mean of the values in each of `count` groups, or 0 for an empty one."""
    sizes = np.bincount(group, minlength=count)
    return np.bincount(group, values, count) / np.maximum(sizes, 1)


def centred(values: np.ndarray, group: Ints, is_known: np.ndarray) -> np.ndarray:
    """Return each value less the mean of the known values of its group, or 0 if it is unknown.

    A candidate that lacks a description or a vector so counts as average, and merely having one
    is no evidence.
    """
    group_means = means(values[is_known], group[is_known], int(group.max(initial=-1)) + 1)
    return (values - group_means[group]) * is_known
