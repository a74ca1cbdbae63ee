"""What a linker says of each mention and each candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Ints
from modelling.data.arrays import ranks
from modelling.data.corpus import CandidateLists


@dataclass(frozen=True)
class Predictions:
    lists: CandidateLists
    score: np.ndarray
    """For each candidate. The highest wins, and NaN marks one that was cut before scoring."""
    probability: np.ndarray
    """That each candidate is right."""
    nil: np.ndarray
    """For each mention, the probability that no candidate is."""
    threshold: float | None = None
    """The probability that the winner must reach. Left out, that of NIL."""
    nil_types: Sequence[str | None] | None = None
    """What each mention is, should it be NIL."""
    type_probability: np.ndarray | float = 1.0
    least: float = 0.0
    """A further bar for the winner, which the caller sets."""
    evidence: Mapping[str, np.ndarray] = field(default_factory=dict)
    """By kind, what each candidate's score is the sum of."""

    @cached_property
    def rank(self) -> Ints:
        """Each candidate's place in its list, from 0. Ties go to the earlier candidate."""
        return ranks(self.lists.mention, -np.nan_to_num(self.score, nan=-np.inf))

    @cached_property
    def top(self) -> Ints:
        """Each mention's highest-scoring candidate, or -1."""
        rows, top = np.flatnonzero((self.rank == 0) & ~np.isnan(self.score)), np.full(len(self), -1)
        top[self.lists.mention[rows]] = rows
        return top

    @cached_property
    def winner(self) -> Ints:
        """Each mention's chosen candidate, or -1 for NIL."""
        least = np.maximum(self.nil if self.threshold is None else self.threshold, self.least)
        return np.where(np.append(self.probability, 0)[self.top] >= least, self.top, -1)

    @cached_property
    def entity(self) -> pa.Array:
        names, chosen = self.lists.names, np.append(self.lists.entity, -1)[self.winner]
        return pa.array(names, pa.string()).take(pa.array(chosen, mask=chosen < 0))

    @cached_property
    def confidence(self) -> np.ndarray:
        """The probability of each answer, NIL included."""
        nil = np.where(self.top < 0, 1.0, self.nil) * self.type_probability
        return np.where(self.winner < 0, nil, np.append(self.probability, 0)[self.winner])

    @cached_property
    def nil_type(self) -> pa.Array:
        types = self.nil_types or [None] * len(self)
        return pa.array(types, pa.string(), mask=self.winner >= 0)

    def __len__(self) -> int:
        return len(self.nil)

    def scores(self) -> pa.Table:
        """mention_id, entity, prior and score, which is null for a candidate that was cut."""
        return self.lists.table(score=pa.array(self.score, mask=np.isnan(self.score)))
