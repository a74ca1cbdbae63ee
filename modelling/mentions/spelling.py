"""How the spelling of a match agrees with its aliases, with which it shares only a key."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from modelling.knowledge.priors import priors_among
from modelling.knowledge.store import Spelling
from modelling.text.layout import COMMAS, HYPHENS, Case, case_of
from modelling.text.normaliser import accents, symbols
from modelling.text.tokeniser import words

_CLAUSE_BREAK = re.compile(rf"[{COMMAS}!?()\[\]\u3002]|\.\s")
_WORD_BREAK = re.compile(rf"[{HYPHENS}] *[\r\n]+[> ]*")
_WHITE_SPACE = re.compile(r"\s+")


class Agreement(NamedTuple):
    """How a span is spelt, against the alias that is most like it. By default, just as it is."""

    symbols_differ: bool = False
    """As `C` and `C++` do."""
    crosses_clause: bool = False
    """It has a comma, a bracket or a full stop that the alias lacks."""
    accents_differ: bool = False
    """It has accents, and they are not the alias's."""
    words_differ: bool = False
    """It is split into other words, as `may be` is against `Maybe`."""
    accents_missing: bool = False
    signs_differ: bool = False
    """It differs in more than its case."""
    case_differs: bool = False


@dataclass
class Aliases:
    """The names that share a key."""

    spellings: list[Spelling]

    @cached_property
    def names(self) -> list[str]:
        """The distinct names."""
        return list(dict.fromkeys(name for name, _, _ in self.spellings))

    @cached_property
    def cases(self) -> set[Case]:
        """The cases that the names are written in."""
        return set(map(case_of, self.names))

    @cached_property
    def with_signs_at_an_edge(self) -> list[str]:
        """The names that begin or end with a sign, longest first."""
        names = [name for name in self.names if not (name[0].isalnum() and name[-1].isalnum())]
        return sorted(names, key=len, reverse=True)

    def likeliest(self, spelt: str) -> tuple[str, float]:
        """Return the entity that has the most of a span's priors, and its share of them."""
        if len(self.spellings) == 1:
            return self.spellings[0][1], 1.0
        priors = priors_among(spelt, self.spellings)
        entity = max(priors, key=priors.__getitem__)
        return entity, priors[entity] / (sum(priors.values()) or 1)

    def widened(self, text: str, start: int, end: int) -> tuple[int, int]:
        """Return a span of words with the signs that an alias has round them, as `.NET` has."""
        for name in self.with_signs_at_an_edge:
            name_words = words(name)
            before = name[: name.index(name_words[0])].lstrip()
            after = name[name.rindex(name_words[-1]) + len(name_words[-1]) :].rstrip()
            if text.endswith(before, 0, start) and text.startswith(after, end):
                span = (start - len(before), end + len(after))
                if _squeezed(text[slice(*span)]) == _squeezed(name):
                    return span
        return start, end

    def agreement(self, spelt: str) -> Agreement:
        """Return how a span agrees with the name that is most like it."""
        if spelt in self.names:
            return Agreement()
        if spelt.lower() in map(str.lower, self.names):
            return Agreement(case_differs=True)
        unbroken = _WHITE_SPACE.sub(" ", _WORD_BREAK.sub("", spelt))
        return min(_agreement(unbroken, name) for name in self.names)


def _squeezed(name: str) -> str:
    return _WHITE_SPACE.sub("", name).casefold()


def _clause_breaks(name: str) -> set[str]:
    return set(_CLAUSE_BREAK.findall(name))


def _agreement(spelt: str, alias: str) -> Agreement:
    spelt_accents = accents(spelt)
    same_accents = spelt_accents == accents(alias)
    return Agreement(
        symbols_differ=symbols(spelt) != symbols(alias),
        crosses_clause=not _clause_breaks(spelt) <= _clause_breaks(f"{alias} "),
        accents_differ=not same_accents and bool(spelt_accents) and bool(accents(alias)),
        words_differ=len(words(spelt)) != len(words(alias)),
        accents_missing=not same_accents,
        signs_differ=spelt.casefold() != alias.casefold(),
        case_differs=case_of(spelt) != case_of(alias),
    )
