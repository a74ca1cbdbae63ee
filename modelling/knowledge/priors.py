"""The prior: how likely each entity is, given a name alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from modelling.knowledge.store import KnowledgeStore, Spelling
from modelling.text.normaliser import accents, normalise, symbols

OWN_NAME_PRIOR = 0.01
"""Shared by the entities that go by a name whose aliases list only others, so that they are
candidates but seldom the likeliest."""

Priors = dict[str, float]
"""By entity, its prior."""


def keys_of(names: Sequence[str]) -> list[str]:
    """Return the key under which each name is found. A name of only signs is its own."""
    return [key or name for name, key in zip(names, normalise(names), strict=True)]


def look_up_priors(names: Iterable[str], knowledge: KnowledgeStore) -> dict[str, Priors]:
    """Return the priors of each distinct name.

    They are those of the alias as spelt; or else the mean of the aliases that normalise like it;
    or else equal among the people of that surname. Entities of that very name join them.
    Names with other symbols, as `C#` has beside `C++`, count only if there are no others, and so
    do aliases with other accents.
    """
    distinct = list(dict.fromkeys(names))
    keys = keys_of(distinct)
    priors = {}
    unknown = {}
    for name, key, spellings in zip(distinct, keys, knowledge.spellings(keys), strict=True):
        priors[name] = priors_among(name, spellings)
        if not spellings:
            unknown[name] = key
    for name, people in zip(unknown, knowledge.people_named([*unknown.values()]), strict=True):
        priors[name] = _shared_evenly(1.0, people)
    return priors


def in_usual_case(names: Sequence[str], knowledge: KnowledgeStore) -> list[str]:
    """Return each name in the case that its aliases mostly have, which is called truecasing."""
    usual = []
    for name, weights in zip(names, knowledge.alias_weights(keys_of(names)), strict=True):
        forms = {name: 0.0}  # It is first, so that it wins a tie.
        forms |= {alias: weights[alias] for alias in weights if alias.lower() == name.lower()}
        usual.append(max(forms, key=forms.__getitem__))
    return usual


def priors_among(name: str, spellings: list[Spelling]) -> Priors:
    """Return a name's priors, given the spellings that share its key."""
    if len(spellings) > 1 and len(spelt := {alias for alias, _, _ in spellings}) > 1:
        wanted = symbols(name)
        alike = {alias for alias in spelt if alias == name or symbols(alias) == wanted}
        spellings = [spelling for spelling in spellings if spelling[0] in alike] or spellings
    aliases = {alias for alias, _, prior in spellings if prior is not None}
    chosen = _closest_aliases(name, aliases)
    priors: Priors = defaultdict(float)
    namesakes = []
    for alias, entity, prior in spellings:
        if prior is None:
            namesakes.append(entity)
        elif alias in chosen:
            priors[entity] += prior / len(chosen)
    return _shared_evenly(OWN_NAME_PRIOR if priors else 1.0, namesakes) | priors


def _closest_aliases(name: str, aliases: set[str]) -> set[str]:
    """Return the alias as spelt, or else those with its accents: `BERLIN` is not `Berlín`."""
    if name in aliases:
        return {name}
    if len(aliases) < 2:
        return aliases
    wanted = accents(name)
    return {alias for alias in aliases if accents(alias) == wanted} or aliases


def _shared_evenly(total: float, entities: list[str]) -> Priors:
    return {entity: total / len(entities) for entity in entities}
