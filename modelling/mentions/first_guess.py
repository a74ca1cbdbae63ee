"""A first guess at whether each proposal is a mention, which needs no labels.

It goes by the span's spelling and by what unlabelled text shows of its words. Where there are
labels, their counts outweigh it, and a network corrects the result. Scores are log odds.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import regex

from modelling.data.indices import take_or
from modelling.data.mlp import sigmoid
from modelling.data.ragged import maxima
from modelling.mentions.cues import Cue, smoothed
from modelling.mentions.proposals import Proposals
from modelling.text.inflection import RESPELT
from modelling.text.layout import Case, Gap

LIKELY = 2.0
"""The score of an alias with nothing against it."""
UNLIKELY = -2.0
"""That of a span with one thing against it, which a few labels can overturn."""
RULED_OUT = -6.0
SHORT_WORD = 3
"""Letters. Words of grammar are seldom longer, and an alias so short is often matched by chance."""
TINY_WORD = 2
"""Letters. If so few open a sentence, as in `In` or `As`, they are seldom a name."""
LONG_STEM = 6
"""Letters. A capitalised word that begins with a name so long is nearly always a form of it."""
LONG_NAME = 10
"""Letters. So many do not spell an alias by chance, however they are split into words."""
GRAMMAR_FREQUENCY = 1e-3
"""A short word that is a larger share of running text is a word of grammar."""
ENOUGH_WORDS = 10_000
"""With less text than this, that a word was not seen does not show that it is rare."""
SOME_WORDS = 200
"""With less, nothing is known of the language, not even whether it capitalises all its nouns."""
PLURALS = (">s", ">es", "y>ies")
SINGULARS = ("s>", "es>", "ies>y")
"""The endings that most languages of the Latin script share, if they inflect a noun at all."""
_KATAKANA = regex.compile(r"[\p{Katakana}\u30fc]")


def log_odds(probability: np.ndarray) -> np.ndarray:
    """Return the log odds of each probability, within those of RULED_OUT."""
    least = sigmoid(np.array(RULED_OUT))
    clipped = np.clip(probability, least, 1 - least)
    return np.log(clipped / (1 - clipped))


def _is_katakana(word: str) -> bool:
    return not word.isascii() and bool(_KATAKANA.match(word))


def are_common_nouns(lower_case_share: float) -> bool:
    """Return whether names are common nouns, given the share of their uses in lower case."""
    return lower_case_share > 0.5


def name_cues(proposals: Proposals) -> dict[str, Cue]:
    """Return the cues whose counts are link probabilities: the name in any case, and in its own."""
    name = Cue(*proposals.names)
    return {"name": name, "name_in_case": name.tagged(proposals.case)}


class FirstGuess:
    """The guess for some proposals, and its parts. Each array is [proposals]."""

    def __init__(self, proposals: Proposals, lower_case_share: float) -> None:
        """`lower_case_share` is how many of this knowledge base's mentions are in lower case."""
        self._proposals = proposals
        self._has_common_nouns = are_common_nouns(lower_case_share)
        self._is_word = proposals.size == 1
        self._length = proposals.end - proposals.start
        self._has_text = proposals.lexicon.size >= ENOUGH_WORDS

    @cached_property
    def scores(self) -> np.ndarray:
        """The guess. Of two likely spans, one within the other, the longer is taken."""
        is_within = self._proposals.best_overlapping(self.alone, RULED_OUT)["around"] > 0
        return np.where(is_within, np.minimum(self.alone, UNLIKELY), self.alone)

    @cached_property
    def alone(self) -> np.ndarray:
        """The guess, with no regard to overlaps. An abbreviation follows its long form."""
        abbreviation = self._proposals.source["abbreviation"]
        return np.where(abbreviation >= 0, self.of_long_form, self.by_counts)

    @cached_property
    def of_long_form(self) -> np.ndarray:
        """For an abbreviation, the best score of a span that ends where its long form does."""
        proposals = self._proposals
        by_last_word = maxima(self.by_counts, proposals.last, len(proposals.layout), RULED_OUT)
        scores = by_last_word[proposals.definitions.long_last]
        return take_or(np.maximum(scores, UNLIKELY), proposals.source["abbreviation"], 0)

    @cached_property
    def name_counts(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each of `name_cues`, how often its value was found and marked."""
        lexicon = self._proposals.lexicon
        cues = name_cues(self._proposals)
        return {name: cue.counts(lexicon.cues(name)) for name, cue in cues.items()}

    @cached_property
    def by_counts(self) -> np.ndarray:
        """The name's link probability, with its looks as the prior."""
        proposals = self._proposals
        any_case, own_case = self.name_counts.values()
        found, marked = np.where(proposals.case == Case.UNKNOWN, any_case, own_case)
        scores = log_odds(smoothed(found, marked, sigmoid(self.by_looks)))
        # The counts are of the name, and say nothing of its being part of a longer one here.
        scores = np.where(self.doubts["part_of_a_name"], np.minimum(scores, UNLIKELY), scores)
        return np.where(self._is_ruled_out, RULED_OUT, scores)

    @cached_property
    def by_looks(self) -> np.ndarray:
        """The guess from the span's spelling and its words alone."""
        proposals = self._proposals
        is_likely = proposals.is_alias & ~np.any(list(self.doubts.values()), axis=0)
        is_likely |= (proposals.source["short_form"] >= 0) & ~self.doubts["common_word"]
        is_unusable = self._is_ruled_out | self.doubts["tiny"] | self.doubts["word_of_grammar"]
        return np.select([is_unusable, is_likely], [RULED_OUT, LIKELY], UNLIKELY)

    @cached_property
    def doubts(self) -> dict[str, np.ndarray]:
        """By name, each reason to doubt that a match is a mention."""
        accents_differ = self._agreement("accents_differ")
        return {
            "other_accents": accents_differ & ~self._is_inflected,
            "other_words": self._agreement("words_differ") & (self._length < LONG_NAME),
            "tiny": self._is_tiny(),
            "word_of_grammar": self._is_word_of_grammar(),
            "common_word": self._is_common_word(),
            "lower_case": self._is_wrongly_lower(),
            "not_an_acronym": self._is_not_the_acronym(),
            "strange_ending": self._has_strange_ending(),
            "part_of_a_name": self._is_part_of_a_name() | self._is_part_of_a_loanword(),
        }

    @cached_property
    def _is_ruled_out(self) -> np.ndarray:
        """Whether the span only looks like its alias by the letters, or is a piece of a word."""
        proposals = self._proposals
        gap = proposals.layout.gap
        after = gap[proposals.last + 1]
        ends_with_word = proposals.end == proposals.layout.tokens.end[proposals.last]
        is_piece = (gap[proposals.first] == Gap.BROKEN_WORD) | (after == Gap.BROKEN_WORD)
        is_piece |= (after == Gap.SYMBOL) & ends_with_word & (self._length == 1)
        return is_piece | self._agreement("symbols_differ") | self._agreement("crosses_clause")

    @cached_property
    def _is_inflected(self) -> np.ndarray:
        return self._proposals.of_known(self._proposals.known.is_inflected)

    def _agreement(self, field: str) -> np.ndarray:
        return self._proposals.of_known(self._proposals.known.agreement[field])

    def _has_alias_in(self, case: Case) -> np.ndarray:
        return self._proposals.of_known(self._proposals.known.has_alias_in(case))

    def _is_tiny(self) -> np.ndarray:
        """One character, or only digits."""
        proposals = self._proposals
        digits = proposals.sum_over_words(proposals.layout.tokens.where(str.isdigit))
        return (self._length < 2) | (digits == proposals.size)

    def _is_word_of_grammar(self) -> np.ndarray:
        """A short, frequent word with no capital of its own; or, with no counts, a short one."""
        proposals = self._proposals
        is_short = self._is_word & (self._length <= SHORT_WORD)
        is_short &= proposals.end == proposals.layout.tokens.end[proposals.last]
        if self._has_text:
            is_frequent = proposals.words.frequency[proposals.first] > GRAMMAR_FREQUENCY
            return is_short & is_frequent & ~np.isin(proposals.case, (Case.CAPITAL, Case.UPPER))
        has_one_capital = proposals.layout.case[proposals.first] == Case.CAPITAL
        is_tiny = has_one_capital & (self._length <= TINY_WORD)
        could_be_word = self._agreement("case_differs") | is_tiny
        return is_short & (proposals.case == Case.UNKNOWN) & could_be_word

    def _is_common_word(self) -> np.ndarray:
        """A word whose case says nothing here, and which is in lower case where it does."""
        proposals = self._proposals
        is_usually_lower = proposals.words.lower_share[proposals.first] > 0.5
        is_name_only = ~self._has_alias_in(Case.LOWER) & (not self._has_common_nouns)
        return self._is_word & (proposals.case == Case.UNKNOWN) & is_usually_lower & is_name_only

    def _is_wrongly_lower(self) -> np.ndarray:
        """A word in lower case, among capitals, for a name that is written with one."""
        is_name_only = ~self._has_alias_in(Case.LOWER) & (not self._has_common_nouns)
        is_short = self._is_word | (self._length < LONG_NAME) | self._is_inflected
        # With no text to show how this vocabulary's names are written, a long one is let pass.
        return (self._proposals.case == Case.LOWER) & is_name_only & (is_short | self._has_text)

    def _is_not_the_acronym(self) -> np.ndarray:
        """A word such as `All` or `us`, whose only alias is `ALL` or `US`."""
        proposals = self._proposals
        has_other_alias = self._has_alias_in(Case.LOWER) | self._has_alias_in(Case.CAPITAL)
        is_acronym = self._has_alias_in(Case.UPPER) & ~has_other_alias
        is_known_word = proposals.words.counts["lower"][proposals.first] > 0
        is_known_word |= proposals.words.in_own_text[Case.LOWER][proposals.first] > 0
        is_written_otherwise = self._agreement("case_differs")
        could_be_word = is_known_word | ~proposals.layout.is_in_one_case[proposals.first]
        return is_acronym & self._is_word & is_written_otherwise & could_be_word

    def _has_strange_ending(self) -> np.ndarray:
        """An inflection other than `s` in a text of plain ASCII, as `Indiana` is of `India`.

        The languages that inflect names in other ways have letters of their own. A short text may
        lack them, so an ending on a long name is let pass.
        """
        proposals = self._proposals
        layout = proposals.layout
        has_other_letters = layout.tokens.where(lambda word: not word.isascii())
        has_other_letters &= layout.chosen_case != Case.CAPITAL  # That may be a foreign name.
        is_ascii = np.bincount(layout.text, has_other_letters)[proposals.text] == 0
        is_ascii &= proposals.sum_over_words(~layout.tokens.where(str.isascii)) == 0
        is_plural = self._of_change(lambda change: change in PLURALS)
        is_singular = self._of_change(lambda change: change in SINGULARS)
        is_cut = self._of_change(lambda change: change.endswith(">"))
        is_number = is_plural | (is_singular & (proposals.case == Case.LOWER))
        is_extended = self._of_change(lambda change: change.startswith(">"))
        ending_length = self._of_change(lambda change: len(change.partition(">")[2]))
        has_long_stem = is_extended & (self._length - ending_length >= LONG_STEM)
        is_ascii &= ~(has_long_stem & (proposals.case == Case.CAPITAL))
        # `tumour` is a `tumor`, but a proper name with one more vowel is usually another name.
        is_respelt = self._of_change(lambda change: change == RESPELT)
        is_strange = self._is_inflected & ~is_number & (is_ascii | is_cut)
        return np.where(is_respelt, not self._has_common_nouns, is_strange)

    def _of_change(self, function: Callable[[str], int]) -> np.ndarray:
        """Return a function of each span's inflection, which is 0 or False for one of no alias."""
        known = self._proposals.known
        # With no match at all, the "" still gives the array its type.
        values = np.array([function(change) for change in [*known.changes, ""]])
        return self._proposals.of_known(values[known.change])

    def _is_part_of_a_name(self) -> np.ndarray:
        """One word beside a rare capitalised one, as `Chelsea` is in `Chelsea Manning`."""
        proposals = self._proposals
        layout = proposals.layout
        is_rare = (layout.chosen_case == Case.CAPITAL) & (proposals.words.counts["texts"] == 0)
        is_rare[proposals.known.first] = False
        is_rare[proposals.known.last] = False
        is_spaced = layout.gap == Gap.SPACE
        before = is_spaced[proposals.first] & is_rare[proposals.first - 1]
        after = is_spaced[proposals.last + 1] & is_rare.take(proposals.last + 1, mode="clip")
        # A name is more often after a title or a weekday than before one, so that takes more text.
        is_beside = (before & self._has_text) | (after & (proposals.lexicon.size >= SOME_WORDS))
        return self._is_word & (proposals.case == Case.CAPITAL) & is_beside

    def _is_part_of_a_loanword(self) -> np.ndarray:
        """A span that cuts a run of katakana, in which Japanese writes one foreign word."""
        proposals = self._proposals
        is_katakana = proposals.layout.tokens.where(_is_katakana)
        is_joined = proposals.layout.gap == Gap.NOTHING
        is_joined[1:-1] &= is_katakana[:-1] & is_katakana[1:]
        return (is_joined[proposals.first] | is_joined[proposals.last + 1]) & (
            self._length <= SHORT_WORD
        )
