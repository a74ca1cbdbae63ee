"""Trained TransE vectors."""

from dataclasses import dataclass

from kgel_common.arrays import Floats


@dataclass(frozen=True)
class Vectors:
    entities: Floats
    relations: Floats
    norm: int
    gamma: float
