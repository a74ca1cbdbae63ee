"""Find every run of words that is an alias, as it stands or inflected."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import eq

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.indices import firsts, grouped, numbered, pair_keys
from modelling.data.ragged import expand
from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.word_evidence import WordEvidence
from modelling.text.inflection import MIN_STEM, BaseForm, BaseForms
from modelling.text.layout import Gap

MAX_INFLECTED_WORDS = 3
"""Words of one name that may be inflected. Each multiplies the runs that are tried."""
POSSESSIVE = "s"
"""After an apostrophe it is a word of its own, which `Addison's disease` may do without."""


@dataclass(frozen=True)
class Matches:
    """Runs of words that are aliases. Each array is [matches], and no run is there twice."""

    first: Ints
    last: Ints
    alias: list[str]
    """The alias's key."""
    change: list[str]
    """How the last inflected word differs from the alias's, or "" if none does."""


class _Forms:
    """What each distinct word may stand for in a name: itself, and then its base forms."""

    def __init__(self, words: WordEvidence, base_forms: BaseForms) -> None:
        keys = words.layout.keys
        of_key = [[BaseForm(key, "")] for key in keys]
        hopeful_uses = np.bincount(words.layout.key, ~words.is_hopeless("inside"))
        for key in np.flatnonzero(hopeful_uses).tolist():
            of_key[key] += base_forms.of(keys[key])
        if POSSESSIVE in keys:
            of_key[keys.index(POSSESSIVE)].append(BaseForm("", f">{POSSESSIVE}"))
        self.offsets = np.cumsum([0, *map(len, of_key)])
        self.words = [form.word for forms in of_key for form in forms]
        self.openings, self.opening = numbered(word[:MIN_STEM] for word in self.words)
        """The distinct first letters, which a word's forms mostly share, and each form's index."""
        self.changes = [form.change for forms in of_key for form in forms]
        self.is_left_out = np.array([not word for word in self.words], bool)
        self.is_inflected = np.array([bool(change) for change in self.changes], bool)


def match_aliases(words: WordEvidence, knowledge: KnowledgeStore, base_forms: BaseForms) -> Matches:
    """Return all matches, which may overlap. A run that matches as it stands is not inflected.

    Each round makes the runs that begin some alias a word longer.
    """
    layout = words.layout
    forms = _Forms(words, base_forms)
    may_end = ~words.is_hopeless("ends")
    first = np.flatnonzero(~words.is_hopeless("begins"))
    prefixes = [""]
    prefix = np.zeros(len(first), np.int64)
    inflections = np.zeros(len(first), np.int64)
    changed_form = np.zeros(len(first), np.int64)  # The first form is a word as it stands.
    keys: list[str] = []
    found = [np.zeros((5, 0), np.int64)]
    further_words = 0
    while len(first):
        word = layout.key[first + further_words]
        run, form = expand(forms.offsets[word], forms.offsets[word + 1])
        is_possible = ~forms.is_left_out[form]
        if further_words:
            is_possible |= layout.gap[first[run] + further_words] == Gap.APOSTROPHE
            # Few runs go on, and one search by its opening rules out all of a word's forms.
            opened, index = _extended(prefixes, prefix[run], forms.openings, forms.opening[form])
            is_possible &= _each(str.startswith, knowledge.next_keys(opened), opened)[index]
        run = run[is_possible]
        form = form[is_possible]
        first = first[run]
        inflections = inflections[run] + forms.is_inflected[form]
        changed_form = np.where(forms.is_inflected[form], form, changed_form[run])
        prefixes, prefix = _extended(prefixes, prefix[run], forms.words, form)

        next_keys = knowledge.next_keys(prefixes)
        begins_alias = _each(str.startswith, next_keys, prefixes)[prefix]
        is_alias = (_each(eq, next_keys, prefixes) & _each(bool, prefixes))[prefix]
        last = first + further_words
        is_near = inflections <= MAX_INFLECTED_WORDS
        is_whole = ~forms.is_left_out[form] & (may_end[last] | (further_words > 0))
        match = np.flatnonzero(is_alias & is_near & is_whole)
        columns = first, last, inflections, prefix + len(keys), changed_form
        found.append(np.stack([column[match] for column in columns]))
        keys += prefixes

        goes_on = begins_alias & is_near & (layout.gap[last + 1] != Gap.PARAGRAPH)
        first = first[goes_on]
        prefix = prefix[goes_on]
        inflections = inflections[goes_on]
        changed_form = changed_form[goes_on]
        further_words += 1
    return _least_inflected(np.hstack(found), keys, forms)


def _each(test: Callable[..., bool], *arguments: list[str]) -> np.ndarray:
    return np.fromiter(map(test, *arguments), bool)


def _extended(
    prefixes: list[str], prefix: Ints, words: list[str], word: Ints
) -> tuple[list[str], Ints]:
    """Return the distinct strings of a prefix and a word, and each pair's index among them."""
    sample, index = grouped(pair_keys(prefix, word))
    pairs = zip(prefix[sample].tolist(), word[sample].tolist(), strict=True)
    return [prefixes[start] + words[end] for start, end in pairs], index


def _least_inflected(found: Ints, keys: list[str], forms: _Forms) -> Matches:
    """Return, for each run of words, its match with the fewest inflected words."""
    first, last, inflections, key, changed_form = found
    order = np.argsort(inflections, kind="stable")
    kept = firsts(pair_keys(first, last)[order])
    kept = order[kept]
    return Matches(
        first[kept],
        last[kept],
        alias=[keys[index] for index in key[kept].tolist()],
        change=[forms.changes[index] for index in changed_form[kept].tolist()],
    )
