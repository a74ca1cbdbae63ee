"""The spans that might be mentions, and what is known of each before it is judged.

A span is proposed if it is an alias, perhaps inflected; a short form of a name in its text; an
abbreviation that the text defines, or its long form; or made of words that are often in mentions.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import firsts, grouped, numbered, pair_keys, search, take_or
from modelling.data.ragged import expand, maxima
from modelling.knowledge.store import KnowledgeStore
from modelling.mentions import local_names
from modelling.mentions.alias_matching import match_aliases
from modelling.mentions.known_names import KnownNames
from modelling.mentions.lexicon import Lexicon
from modelling.mentions.unknown_names import name_like_runs
from modelling.mentions.word_evidence import WordEvidence
from modelling.text.layout import Case, Layout


class Proposals:
    """The proposals in some texts, sorted by their words. Each array is [proposals]."""

    def __init__(self, texts: Sequence[str], knowledge: KnowledgeStore, lexicon: Lexicon) -> None:
        layout = Layout(texts)
        self.layout = layout
        self.knowledge = knowledge
        self.lexicon = lexicon
        self.words = WordEvidence(layout, lexicon)
        matches = match_aliases(self.words, knowledge, lexicon.base_forms)
        self.known = KnownNames(layout, matches, knowledge)
        self.definitions = local_names.definitions_in(layout)

        sources = {
            "alias": (self.known.first, self.known.last),
            "short_form": local_names.short_forms_in(layout, self.known),
            "abbreviation": (self.definitions.first, self.definitions.last),
            "long_form": (self.definitions.long_first, self.definitions.long_last),
            "name_like": name_like_runs(self.words),
        }
        first, last = np.hstack([np.stack(runs) for runs in sources.values()])
        sample = firsts(pair_keys(first, last))
        self.first: Ints = first[sample]
        """Its first word."""
        self.last: Ints = last[sample]
        self._runs = pair_keys(self.first, self.last)
        self.source: dict[str, Ints] = {}
        """By each reason for a proposal, its index among the runs of that source, or -1."""
        for name, runs in sources.items():
            self.source[name] = np.full(len(self), -1)
            self.source[name][self.find(*runs)] = np.arange(len(runs[0]))

        self.is_alias = self.source["alias"] >= 0
        self.start: Ints = self._of_alias(self.known.start, layout.tokens.start[self.first])
        """Its first character in the joined texts."""
        self.end: Ints = self._of_alias(self.known.end, layout.tokens.end[self.last])
        self.text: Ints = layout.text[self.first]
        self.size: Ints = self.last - self.first + 1
        """How many words it has."""

    def __len__(self) -> int:
        return len(self._runs)

    def find(self, first: Ints, last: Ints) -> Ints:
        """Return the proposal of each run of words, or -1."""
        return search(pair_keys(first, last), self._runs)

    def of_known(self, values: np.ndarray) -> np.ndarray:
        """Return an array of `known` for each proposal, with 0 for one that is no alias."""
        return take_or(values, self.source["alias"], False)

    def _of_alias(self, values: Ints, otherwise: Ints) -> Ints:
        return np.where(self.is_alias, self.of_known(values), otherwise)

    def sum_over_words(self, values: np.ndarray) -> np.ndarray:
        """Return the sum over each proposal's words: from [words] to [proposals]."""
        totals = np.append(0, values.cumsum(dtype=np.float64))
        return totals[self.last + 1] - totals[self.first]

    @cached_property
    def names(self) -> tuple[list[str], Ints]:
        """The distinct keys of the proposals, and each proposal's index among them."""
        keys = self.layout.keys
        word_keys = [keys[key] for key in self.layout.key.tolist()]
        runs = zip(self.first.tolist(), (self.last + 1).tolist(), strict=True)
        return numbered("".join(word_keys[first:stop]) for first, stop in runs)

    @cached_property
    def name_in_text(self) -> Ints:
        """A number that the uses of one name in one text share. Lower case makes another name."""
        name = 2 * self.names[1] + (self.case == Case.LOWER)
        return grouped(pair_keys(self.text, name))[1]

    @cached_property
    def entity_row(self) -> Ints:
        """The row of its likeliest entity, or -1 if it is no alias."""
        return take_or(self.known.entity_row, self.source["alias"], -1)

    @cached_property
    def case(self) -> Ints:
        """The `Case` that the writer chose for it. One capital is enough to be CAPITAL."""
        chosen = self.layout.chosen_case
        counts = {case: self.sum_over_words(chosen == case) for case in Case}
        has_capital = counts[Case.CAPITAL] + counts[Case.UPPER] > 0
        is_upper = has_capital & (counts[Case.CAPITAL] + counts[Case.LOWER] == 0)
        conditions = [is_upper, has_capital, counts[Case.LOWER] > 0, counts[Case.UNKNOWN] > 0]
        return np.select(
            conditions, [Case.UPPER, Case.CAPITAL, Case.LOWER, Case.UNKNOWN], Case.NONE
        )

    @cached_property
    def overlaps(self) -> tuple[Ints, Ints]:
        """The pairs of proposals that share a word, in both orders."""
        stop = np.searchsorted(self.first, self.last, "right")
        earlier, later = expand(np.arange(len(self)) + 1, stop)
        return np.append(earlier, later), np.append(later, earlier)

    def best_overlapping(self, scores: np.ndarray, floor: float) -> dict[str, np.ndarray]:
        """Return the highest score of the proposals `around`, `within` and `across` each."""
        own, other = self.overlaps
        begins_later = np.sign(self.first[other] - self.first[own])
        ends_later = np.sign(self.last[other] - self.last[own])
        relations = {
            "around": ends_later > begins_later,
            "within": ends_later < begins_later,
            "across": ends_later == begins_later,
        }
        return {
            name: maxima(scores[other[holds]], own[holds], len(self), floor)
            for name, holds in relations.items()
        }
