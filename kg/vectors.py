"""Trained TransE vectors."""

from dataclasses import dataclass

from kgel_common.arrays import Floats


@dataclass(frozen=True)
class Vectors:
    """A TransE model. A triple scores `gamma - |head + relation - tail|`."""

    entities: Floats
    """`[entities, dim]`"""
    relations: Floats
    """`[relations, dim]`"""
    norm: int
    """1 for the L1 distance, 2 for L2."""
    gamma: float
