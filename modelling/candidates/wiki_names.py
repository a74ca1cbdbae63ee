"""Candidates that only a wiki's many links can rank: by other spellings, and by short names."""

from collections import defaultdict
from collections.abc import Sequence

from modelling.candidates.blending import ranked
from modelling.candidates.interface import BY_ALIAS, Candidate
from modelling.candidates.likeness import stems_of
from modelling.knowledge.priors import keys_of
from modelling.knowledge.store import KnowledgeStore
from modelling.text.normaliser import symbols

BY_SHORT_NAME = "short name"
SHORT_NAME_LIKENESS = 0.7
"""About that of a name to the same with one more word."""
SHORT_NAME_USES = 1.0
"""All the longer names together count for so many links of the name itself."""
OTHER_SPELLING_USES = 2.0
"""The most links that a name's other spellings count for beside its own."""


def with_other_spellings(
    lists: dict[str, list[Candidate]], knowledge: KnowledgeStore
) -> dict[str, list[Candidate]]:
    """Return names' lists, with their priors smoothed by the links in other case and accents.

    So `GERMANY` means what `Germany` does, even if one stray link is spelt so.
    """
    keys = keys_of(list(lists))
    smoothed = dict(lists)
    for name, spellings, uses in zip(
        lists, knowledge.spellings(keys), knowledge.alias_weights(keys), strict=True
    ):
        others = [alias for alias in uses if alias != name and uses[alias]]
        others = [alias for alias in others if symbols(alias) == symbols(name)]
        if not others:
            continue
        own_uses = uses.get(name, 0.0)
        scale = min(OTHER_SPELLING_USES / sum(uses[alias] for alias in others), 1)
        links: dict[str, float] = defaultdict(float)
        for candidate in lists[name]:
            links[candidate.entity] += candidate.prior * own_uses
        for alias, entity, prior in spellings:
            if prior and alias in others:
                links[entity] += prior * uses[alias] * scale
        total = sum(links.values())
        all_uses = sum(uses.values())
        smoothed[name] = ranked(
            Candidate(entity, count / total, BY_ALIAS, 1.0, None, all_uses)
            for entity, count in links.items()
        )
    return smoothed


def of_short_names(names: Sequence[str], knowledge: KnowledgeStore) -> dict[str, list[Candidate]]:
    """Return the entities whose names begin or end with each name, or have it as their initials.

    A name that none has is tried without an ending, in case it is inflected.
    """
    keys = keys_of(names)
    found = dict(zip(names, knowledge.short_names(keys), strict=True))
    stems = [
        (name, stem)
        for name, key in zip(names, keys, strict=True)
        if not found[name] and not name.isascii()
        for stem in stems_of(key)
    ]
    of_stems = knowledge.short_names([stem for _, stem in stems])
    for (name, _), weights in zip(stems, of_stems, strict=True):
        found[name] = found[name] or weights
    return {
        name: [
            Candidate(entity, weight, BY_SHORT_NAME, SHORT_NAME_LIKENESS)
            for entity, weight in weights.items()
        ]
        for name, weights in found.items()
        if weights
    }
