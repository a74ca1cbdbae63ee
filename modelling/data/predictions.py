"""What a linker says of each mention and each candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Ints
from modelling.data.columns import nullable
from modelling.data.corpus import CandidateLists
from modelling.data.indices import take_or
from modelling.data.ragged import ranks


@dataclass(frozen=True)
class Predictions:
    """A linker's scores for a corpus, and the links that follow from them.

    A mention is linked to its highest-scoring candidate if that is likely enough. Otherwise it
    is NIL. The length is the number of mentions.
    """

    lists: CandidateLists
    """The candidates that were scored. They are the corpus's, unless the linker changed them."""
    score: np.ndarray
    """[candidates]. The highest wins, and NaN marks one that was cut before scoring."""
    probability: np.ndarray
    """The probability that each candidate is right, [candidates]."""
    nil_probability: np.ndarray
    """The probability that no candidate is right, [mentions]."""
    threshold: np.ndarray | float | None = None
    """The probability that each winner must reach. Left out, its mention's `nil_probability`."""
    nil_types: Sequence[str | None] | None = None
    """The type that each mention has if it is NIL."""
    type_probability: np.ndarray | float = 1.0
    """The probability of that type, [mentions]."""
    min_confidence: np.ndarray | float = 0.0
    """A further threshold, which the caller sets."""
    group_scores: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For explanations: by feature group, its part of each candidate's score, [candidates]."""

    def __len__(self) -> int:
        return len(self.nil_probability)

    @cached_property
    def rank(self) -> Ints:
        """Each candidate's rank in its list, from 0. Ties go to the earlier candidate."""
        return ranks(self.lists.mention, -np.nan_to_num(self.score, nan=-np.inf))

    def at_rank(self, rank: int) -> Ints:
        """Return each mention's scored candidate of this rank, or -1, [mentions]."""
        candidates = np.flatnonzero((self.rank == rank) & ~np.isnan(self.score))
        by_mention = np.full(len(self), -1)
        by_mention[self.lists.mention[candidates]] = candidates
        return by_mention

    @cached_property
    def top(self) -> Ints:
        """Each mention's highest-scoring candidate, or -1 if it has none, [mentions]."""
        return self.at_rank(0)

    @cached_property
    def winner(self) -> Ints:
        """Each mention's chosen candidate, or -1 for NIL, [mentions]."""
        threshold = self.nil_probability if self.threshold is None else self.threshold
        threshold = np.maximum(threshold, self.min_confidence)
        return np.where(take_or(self.probability, self.top, 0) >= threshold, self.top, -1)

    @cached_property
    def entity(self) -> pa.Array:
        """Each mention's chosen entity, or null for NIL."""
        chosen = take_or(self.lists.entity, self.winner, -1)
        return pa.array(self.lists.entity_ids, pa.string()).take(nullable(chosen))

    @cached_property
    def confidence(self) -> np.ndarray:
        """The probability of each mention's answer, be that an entity or NIL, [mentions]."""
        of_nil = np.where(self.top < 0, 1.0, self.nil_probability) * self.type_probability
        return np.where(self.winner < 0, of_nil, take_or(self.probability, self.winner, 0))

    @cached_property
    def nil_type(self) -> pa.Array:
        """Each NIL mention's type, or null."""
        types = self.nil_types or [None] * len(self)
        return pa.array(types, pa.string(), mask=self.winner >= 0)

    def scores(self) -> pa.Table:
        """Return a table of mention_id, entity, prior and score, which is null where it was cut."""
        return self.lists.table(score=pa.array(self.score, mask=np.isnan(self.score)))
