"""Cues: the things about a word or a span whose bearing on being a mention is counted."""

from dataclasses import dataclass

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import grouped, pair_keys
from modelling.mentions.lexicon import Counts
from modelling.text.layout import Case


@dataclass(frozen=True)
class Cue:
    """One cue's value for each of some words or spans."""

    values: list[str]
    """The distinct values."""
    index: Ints
    """Each item's index in `values`, [items]."""

    def paired(self, other: "Cue") -> "Cue":
        """Return the cue whose value is this one's and another's together."""
        keys = pair_keys(self.index, other.index)
        sample, index = grouped(keys)
        pairs = zip(self.index[sample].tolist(), other.index[sample].tolist(), strict=True)
        return Cue([f"{self.values[own]} {other.values[others]}" for own, others in pairs], index)

    def tagged(self, tag: Ints) -> "Cue":
        """Return the cue whose values are these with each item's `tag`, such as its case."""
        return self.paired(Cue(list(map(str, range(tag.max(initial=0) + 1))), tag))

    def counts(self, table: Counts) -> tuple[np.ndarray, np.ndarray]:
        """Return how often each item's value was found, and how often marked, each [items]."""
        counts = table.of(self.values)
        return counts["found"][self.index], counts["marked"][self.index]


def tagged_value(value: str, tag: int | Case) -> str:
    """Return a cue's value with a tag."""
    return f"{value} {tag:d}"


def smoothed(found: np.ndarray, marked: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
    """Return the share of `found` that is `marked`, where the `prior` counts as one more text."""
    return (marked + prior) / (found + 1)
