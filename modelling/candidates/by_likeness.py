"""Candidates from the aliases that are like a name, besides those of the name itself."""

from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import chain
from math import exp, inf
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Ints
from modelling.candidates.blending import blended, ranked
from modelling.candidates.by_alias import AliasGenerator, Lists, meanings_of_forms
from modelling.candidates.contractions import is_contraction, may_stand_for
from modelling.candidates.interface import Candidate
from modelling.candidates.likeness import likenesses, stems_of
from modelling.candidates.longer_names import LONGER_SHARE, has_thin_aliases, of_longer_names
from modelling.candidates.wiki_names import SHORT_NAME_USES, of_short_names, with_other_spellings
from modelling.data.ragged import maxima
from modelling.knowledge.priors import keys_of, look_up_priors
from modelling.text.inflection import shorter_spellings
from modelling.text.normaliser import normalise
from modelling.text.short_forms import any_part, short_forms
from modelling.text.tokeniser import words

BY_LIKENESS = "likeness"
BY_CONTRACTION = "contraction"
BY_PART = "part"
ALWAYS_KEPT = 20
MIN_TAIL_PRIOR = 1e-3
"""After an alias's first ALWAYS_KEPT entities, one under this prior is hardly ever right."""
NEAREST_ALIASES = 30
"""So many aliases are compared word by word with a name. One entity often has a dozen of them."""
MAX_NAME_LENGTH = 200
"""Characters. A longer mention is no name, and comparing its words would take quadratic time."""
MIN_LIKENESS = 0.4
"""An alias that is less like a name is hardly ever its entity's."""
STEEPNESS = 15.0
"""The log odds that a whole unit of likeness is worth, as a logistic regression found it."""
MAX_SHORTFALL = 0.4
"""An alias whose likeness is so far below that of the nearest has no chance."""
MAX_LIKE_CANDIDATES = 10
"""Each costs the ranker time, and those after the tenth are seldom right."""
REWORDED_LIKENESS = 0.9
"""What is left of a likeness if it took a synonym for one of the name's words."""
MAX_REWORDINGS = 6
"""Each costs a search."""
WELL_KNOWN_USES = 3.0
"""An alias with so many labelled uses has shown its meanings, and needs no search for more."""
MAX_LIKE_SHARE = 0.25
"""The most of an alias's prior that the aliases like it can take, so that its own come first."""
POPULARITY_POWER = 0.5
"""A popular entity is likelier to go by a name that its aliases lack, but not in proportion."""
WELL_KNOWN_ENTITIES = 5000
"""Writers contract only names that their readers know, so only the most popular are tried."""
CONTRACTION_SHARE = 0.7
CONTRACTION_LIKENESS = 0.9
"""A name with full stops is likelier a contraction than a rare alias that it happens to spell."""
PART_SHARE = 0.3
"""The share of the prior of a name that is no alias that goes to the longer names which hold it."""
PART_LIKENESS = 0.7
"""About that of a name to the same with one more word."""
CACHED_NAMES = 1 << 14
"""The parts of so many names are remembered, since texts repeat their names."""


class Match(NamedTuple):
    """An alias that is like a name."""

    name: str
    alias: str
    likeness: float


class LikenessGenerator(AliasGenerator):
    """Also gives a name the entities of the aliases that are spelt most like it."""

    def look_up(self, names: list[str]) -> Lists:
        """Return each name's own candidates, and unless it is well known, those of its likes."""
        lists = super().look_up(names)
        if self.knowledge.is_from_wiki:
            lists = with_other_spellings(lists, self.knowledge)
        lists = {name: _without_tail(own) for name, own in lists.items()}
        doubtful = [name for name, own in lists.items() if _is_doubtful(name, own)]
        for name, likes in self._candidates_of(self.matches(doubtful)).items():
            likes = _new_to(lists[name], likes)
            odds = sum(candidate.prior for candidate in likes)
            lists[name] = blended(lists[name], likes, min(odds / (1 + odds), MAX_LIKE_SHARE))
        lists |= self._with_longer_names(lists)
        for name in filter(is_contraction, names):
            share = CONTRACTION_SHARE * WELL_KNOWN_USES / max(_uses(lists[name]), WELL_KNOWN_USES)
            lists[name] = blended(lists[name], self._spelt_in_full(name), share)
        return lists

    def matches(self, names: list[str]) -> list[Match]:
        """Return the aliases that are like each name. Override this to add a further source."""
        rewordings = self._rewordings(names)
        matches = self._spelt_like(list(dict.fromkeys([*names, *rewordings])))
        asked = set(names)
        reworded = [
            Match(name, match.alias, REWORDED_LIKENESS * match.likeness)
            for match in matches
            for name in rewordings.get(match.name, ())
        ]
        return [match for match in matches if match.name in asked] + reworded

    def with_short_forms(
        self, lists: Lists, key_of: dict[str, str], forms_of: dict[str, set[str]]
    ) -> Lists:
        """Also give a name that is no alias the entities of the longer names that hold it."""
        lists = super().with_short_forms(lists, key_of, forms_of)
        unknown = [
            name
            for name, candidates in lists.items()
            if not candidates or candidates[0].found_by == BY_LIKENESS
        ]
        if not unknown:
            return lists
        parts_of = {name: _parts(name) for name, candidates in lists.items() if candidates}
        meanings = meanings_of_forms(lists, parts_of, BY_PART)
        for name in unknown:
            wholes = [
                whole._replace(likeness=PART_LIKENESS * whole.likeness)
                for whole in meanings.get(key_of[name], ())
            ]
            lists[name] = blended(lists[name], wholes, PART_SHARE)
        return lists

    def _with_longer_names(self, lists: Lists) -> Lists:
        """Return the lists of the names that may be cut short, with the entities of the longer."""
        if self.knowledge.is_from_wiki:
            longer = of_short_names(list(lists), self.knowledge)
            shares = {name: _short_name_share(lists[name]) for name in longer}
        else:
            enough_uses = inf if self._is_thin else WELL_KNOWN_USES
            little_known = [name for name, own in lists.items() if _uses(own) < enough_uses]
            longer = of_longer_names(little_known, self.knowledge, self._is_thin)
            shares = dict.fromkeys(longer, LONGER_SHARE)
        return {
            name: blended(lists[name], _new_to(lists[name], others), shares[name])
            for name, others in longer.items()
        }

    def _spelt_like(self, names: list[str]) -> list[Match]:
        if not names:
            return []
        query, aliases, cosines = self.knowledge.nearest_names(names, NEAREST_ALIASES)
        stem_query, stems = self._uninflected(names)
        query = np.append(query, stem_query)
        aliases = [*aliases, *stems]
        cosines = np.append(cosines, np.zeros(len(stems)))
        mentions = [names[number] for number in query.tolist()]
        likeness = likenesses(mentions, aliases, cosines, self.knowledge)
        floor = np.maximum(maxima(likeness, query, len(names)) - MAX_SHORTFALL, MIN_LIKENESS)
        kept = np.flatnonzero(likeness >= floor[query]).tolist()
        return [Match(mentions[pair], aliases[pair], likeness[pair].item()) for pair in kept]

    def _rewordings(self, names: list[str]) -> dict[str, list[str]]:
        """Return the names that are no alias, by each form that has a synonym for one word."""
        reworded = defaultdict(list)
        for name, spellings in zip(names, self.knowledge.spellings(keys_of(names)), strict=True):
            keys = [] if spellings else normalise(words(name))
            forms = [
                " ".join([*keys[:place], synonym, *keys[place + 1 :]])
                for place, key in enumerate(keys)
                for synonym in self._synonyms_of(key)
            ]
            for form in forms[:MAX_REWORDINGS]:
                reworded[form].append(name)
        return reworded

    def _synonyms_of(self, word: str) -> list[str]:
        """Return a word's synonyms, and those of its shorter spellings."""
        synonyms = self.knowledge.word_synonyms([word, *shorter_spellings(word)])
        return [other for other in dict.fromkeys(chain.from_iterable(synonyms)) if other != word]

    def _uninflected(self, names: list[str]) -> tuple[np.ndarray, list[str]]:
        """Return the aliases that lack only a name's ending or prefix, and each one's name.

        A short name shares too few 3-grams with these for the index to be sure of finding them.
        """
        stems = [
            (number, stem) for number, key in enumerate(keys_of(names)) for stem in stems_of(key)
        ]
        spellings = self.knowledge.spellings([stem for _, stem in stems])
        found = dict.fromkeys(
            (number, alias)
            for (number, _), of_stem in zip(stems, spellings, strict=True)
            for alias, _, _ in of_stem
        )
        return np.array([number for number, _ in found], np.int64), [alias for _, alias in found]

    def _candidates_of(self, matches: list[Match]) -> Lists:
        """Return each name's likeliest entities, with their odds against an alias as priors."""
        priors = look_up_priors((match.alias for match in matches), self.knowledge)
        entities = list(dict.fromkeys(chain.from_iterable(priors.values())))
        popularity = self.knowledge.popularity(self.knowledge.find_entities(entities))
        appeal = dict(zip(entities, (popularity**POPULARITY_POWER).tolist(), strict=True))

        best: dict[str, dict[str, tuple[float, Match]]] = defaultdict(dict)
        for match in sorted(matches, key=lambda match: -match.likeness):
            discount = exp(STEEPNESS * (match.likeness - 1))
            of_name = best[match.name]
            for entity, prior in priors[match.alias].items():
                odds, nearest = of_name.get(entity, (0.0, match))
                of_name[entity] = odds + prior * discount, nearest
        return {name: _likeliest(of_name, appeal) for name, of_name in best.items()}

    def _spelt_in_full(self, contraction: str) -> list[Candidate]:
        """Return the well-known entities whose names a contraction may stand for."""
        rows, names = self._well_known
        rows = rows[np.array(may_stand_for(contraction, names))][:MAX_LIKE_CANDIDATES]
        entities = self.knowledge.entities(rows, "entity", "short_name").to_pydict().values()
        return [
            Candidate(entity, popularity, BY_CONTRACTION, CONTRACTION_LIKENESS, name)
            for entity, name, popularity in zip(
                *entities, self.knowledge.popularity(rows).tolist(), strict=True
            )
        ]

    @cached_property
    def _is_thin(self) -> bool:
        return has_thin_aliases(self.knowledge)

    @cached_property
    def _well_known(self) -> tuple[Ints, pa.ChunkedArray]:
        rows = self.knowledge.most_popular(WELL_KNOWN_ENTITIES)
        return rows, self.knowledge.entities(rows, "short_name")["short_name"]


def _without_tail(candidates: list[Candidate]) -> list[Candidate]:
    """Return a ranked list without the candidates that are both far down and very unlikely."""
    tail = [one for one in candidates[ALWAYS_KEPT:] if one.prior >= MIN_TAIL_PRIOR]
    return candidates[:ALWAYS_KEPT] + tail


def _new_to(own: list[Candidate], others: list[Candidate]) -> list[Candidate]:
    """Return the `others` whose entities a list lacks."""
    found = {candidate.entity for candidate in own}
    return [candidate for candidate in others if candidate.entity not in found]


def _short_name_share(own: list[Candidate]) -> float:
    """Return the share of a name's prior for its longer names. It falls with the name's links."""
    return SHORT_NAME_USES / (SHORT_NAME_USES + _uses(own) + 1)


def _uses(candidates: list[Candidate]) -> float:
    """Return how many labelled uses a name has, given its candidates."""
    return candidates[0].uses if candidates else 0.0


def _is_doubtful(name: str, own: list[Candidate]) -> bool:
    """Return whether a name may mean more than its `own` candidates, and so is worth a search.

    An alias of one word may be short for another name. One of several words seldom is.
    """
    if not own:
        return len(name) <= MAX_NAME_LENGTH
    return own[0].uses < WELL_KNOWN_USES and len(words(name)) == 1


def _likeliest(found: dict[str, tuple[float, Match]], appeal: dict[str, float]) -> list[Candidate]:
    """Return a name's candidates from each one's odds and match. Appeal shares out the odds."""
    total = sum(odds for odds, _ in found.values())
    scale = total / (sum(odds * appeal[entity] for entity, (odds, _) in found.items()) or 1.0)
    candidates = (
        Candidate(entity, odds * appeal[entity] * scale, BY_LIKENESS, match.likeness, match.alias)
        for entity, (odds, match) in found.items()
    )
    return ranked(candidates)[:MAX_LIKE_CANDIDATES]


@lru_cache(CACHED_NAMES)
def _parts(name: str) -> set[str]:
    return short_forms(name, [any_part])
