"""Evidence from the other mentions that may mean the very same entity."""

import numpy as np
import pyarrow.compute as pc

from modelling.data.arrays import places
from modelling.data.ragged import expand
from modelling.linkers.best.batch.bags import capitals
from modelling.linkers.best.batch.terms import Reading
from modelling.linkers.best.local import LEAST_PRIOR, Measures
from modelling.text.normaliser import normalise_column


class Coreference:
    def __init__(self, reading: Reading) -> None:
        self.senses, self.shares = senses, _ = reading.senses, reading.corpus.lists.shares
        keys = senses.block << 32 | senses.entity
        order = np.argsort(keys, kind="stable")
        one, at = expand(*(np.searchsorted(keys[order], keys, side) for side in ("left", "right")))
        self.one, self.other = one[order[at] != one], order[at[order[at] != one]]

        names, last_words = (
            normalise_column(reading.spelt),
            pc.replace_substring_regex(reading.spelt, "^.* ", ""),
        )
        own = places(names, names)[senses.mention[self.one]]
        surname, initials = (
            places(form, names)[senses.mention[self.other]] == own
            for form in (normalise_column(last_words), capitals(reading.spelt))
        )
        self.is_short = surname | initials

    def measures(self, belief: np.ndarray, held: np.ndarray) -> Measures:
        sense = self.senses.of_candidate
        same, longer = (
            np.minimum(np.bincount(self.one, held[self.other] * counted, len(held)), 1)[sense]
            for counted in (1, self.is_short)
        )
        return {
            "coreference.same": same,
            "coreference.longer": longer,
            "coreference.prior": np.log1p(longer**2 / (self.shares + LEAST_PRIOR)) / 4,
            "coreference.again": held[sense] - belief * self.senses.voice,
        }
