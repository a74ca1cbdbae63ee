"""What the lexicon says of each word of some texts."""

from functools import cached_property

import numpy as np

from modelling.data.indices import grouped, numbered, pair_keys
from modelling.mentions.cues import Cue, smoothed, tagged_value
from modelling.mentions.lexicon import PLACES_IN_NAMES, Lexicon
from modelling.text.layout import Case, Layout

SUFFIX_LENGTH = 4
"""Letters. So many tell what kind of word an unseen one is, as `itis` and `burg` do."""
SELDOM = 0.01
"""A word that has a place in a mention more seldom than this is not tried there. In a wiki, where
nearly every word is some alias, that saves most of the time."""


def word_cues(layout: Layout) -> dict[str, Cue]:
    """Return the cues that say how likely a word is to be inside a mention, most general first."""
    word = Cue(layout.keys, layout.key)
    suffixes, suffix = numbered(key[-SUFFIX_LENGTH:] for key in layout.keys)
    return {
        "case": Cue([""], np.zeros(len(layout), np.int64))
        .tagged(layout.case)
        .tagged(layout.chosen_case),
        "suffix": Cue(suffixes, suffix[layout.key]).tagged(layout.chosen_case),
        "word": word,
        "inside": word.tagged(layout.chosen_case),
    }


class WordEvidence:
    """The counts of each word, and the shares that follow from them. Each array is [words]."""

    def __init__(self, layout: Layout, lexicon: Lexicon) -> None:
        self.layout = layout
        self._lexicon = lexicon
        counts = lexicon.words.of(layout.keys)
        self.counts = {name: values[layout.key] for name, values in counts.items()}
        """Each of `WORD_COUNTS`."""
        self.frequency = self.counts["uses"] / max(lexicon.size, 1)
        """Its share of running text."""

    @cached_property
    def in_own_text(self) -> dict[Case, np.ndarray]:
        """By case, how often its own text chooses to write it so."""
        layout = self.layout
        _, word = grouped(pair_keys(layout.text, layout.key))
        cases = (Case.LOWER, Case.CAPITAL, Case.UPPER)
        return {case: np.bincount(word, layout.chosen_case == case)[word] for case in cases}

    @cached_property
    def lower_share(self) -> np.ndarray:
        """How likely a writer is to choose lower case for it. Its own text outweighs the others."""
        lower = self.counts["lower"]
        elsewhere = smoothed(lower + self.counts["capital"], lower, prior=0.25)
        uses = np.sum(list(self.in_own_text.values()), axis=0)
        return smoothed(uses, self.in_own_text[Case.LOWER], elsewhere)

    @cached_property
    def rates(self) -> dict[str, np.ndarray]:
        """The chance that it is `inside` a mention, `begins` one and `ends` one: 0 with no labels.

        Each cue's estimate is the prior of the next, so an unseen word is judged by its looks.
        """
        inside: np.ndarray = np.zeros(len(self.layout))
        for name in self._cues:
            if name == "word":  # It mixes the cases, so it is for a word whose case says nothing.
                by_word = smoothed(*self._cue_counts[name], inside)
                inside = np.where(self.layout.chosen_case == Case.UNKNOWN, by_word, inside)
            else:
                inside = smoothed(*self._cue_counts[name], inside)
        rates = {"inside": inside}
        for place in ("begins", "ends"):
            rates[place] = smoothed(*self._cue_counts[place], inside / 2)
        return rates

    @cached_property
    def places_in_names(self) -> dict[str, np.ndarray]:
        """The shares of the knowledge base's names with it that it opens, and that it closes."""
        word = self._cues["word"]
        counts = {place: word.counts(self._lexicon.cues(place)) for place in PLACES_IN_NAMES}
        return {place: smoothed(*counts[place], prior=0.0) for place in PLACES_IN_NAMES}

    def is_hopeless(self, place: str) -> np.ndarray:
        """Return whether each word is in lower case, and the labels seldom have it in that place.

        Where they seldom have any lower-case word, one that they never have there is hopeless too,
        unless it may belong to a capitalised one, as `van` does.
        """
        layout = self.layout
        found, marked = self._cue_counts[place]
        is_hopeless = marked + 1 < SELDOM * found
        lower_case = tagged_value(tagged_value("", Case.LOWER), Case.LOWER)
        totals = self._lexicon.cues("case").of([lower_case])
        if totals["marked"] + 1 < SELDOM * totals["found"]:
            is_before_lower = np.append(layout.case[1:] == Case.LOWER, True)
            is_hopeless |= (marked == 0) & is_before_lower
        return is_hopeless & (layout.chosen_case == Case.LOWER)

    @cached_property
    def _cues(self) -> dict[str, Cue]:
        return word_cues(self.layout)

    @cached_property
    def _cue_counts(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By cue, how often each word's value was found and marked."""
        cues = self._cues | dict.fromkeys(("begins", "ends"), self._cues["inside"])
        return {name: cue.counts(self._lexicon.cues(name)) for name, cue in cues.items()}
