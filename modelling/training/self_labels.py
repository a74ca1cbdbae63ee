"""Training examples from text with no labels, by pseudo-ambiguation.

An alias with only one meaning labels itself. Written over with an ambiguous alias of the same
entity, it becomes an example of the choice that a linker has to make.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from modelling.candidates.by_alias import long_forms_in
from modelling.candidates.interface import MarkedText
from modelling.knowledge.priors import Priors, look_up_priors
from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.by_alias import AliasDetector
from modelling.mentions.config import AliasDetectorConfig
from modelling.mentions.interface import Span

UNAMBIGUOUS_SHARE = 0.98
"""An alias has one meaning if that has this share of its prior. Namesakes may hold the rest."""
REWRITTEN_SHARE = 0.75
"""The share of a text's entities that get an ambiguous alias, if they have one. The others stay
as they are, as evidence for those."""
TEXTS_AT_ONCE = 1024
"""Bounds the memory that finding their mentions takes."""

Label = tuple[int, int, str]
"""A mention's start, its end and its entity."""


def self_labelled(
    texts: Sequence[str], knowledge: KnowledgeStore
) -> Iterator[tuple[str, list[Label]]]:
    """Yield each text as rewritten, with its labels. The same texts always give the same."""
    ambiguous_aliases = _ambiguous_aliases(knowledge)
    random = np.random.default_rng(0)
    for text, labels in _unambiguous_mentions(texts, knowledge):
        replacements = {}
        for entity in dict.fromkeys(entity for _, _, entity in labels):
            aliases = ambiguous_aliases.get(entity)
            if aliases and random.random() < REWRITTEN_SHARE:
                replacements[entity] = aliases[random.integers(len(aliases))]
        yield _rewritten(text, labels, replacements)


def _unambiguous_mentions(
    texts: Sequence[str], knowledge: KnowledgeStore
) -> Iterator[tuple[str, list[Label]]]:
    detector = AliasDetector(AliasDetectorConfig(), knowledge)
    for first in range(0, len(texts), TEXTS_AT_ONCE):
        batch = texts[first : first + TEXTS_AT_ONCE]
        named = list(map(_names_by_span, batch, detector.detect(batch)))
        priors = look_up_priors((name for names in named for name in names.values()), knowledge)
        meaning_of = {name: _only_meaning(of_name) for name, of_name in priors.items()}
        for text, names in zip(batch, named, strict=True):
            meanings = ((start, end, meaning_of[name]) for (start, end), name in names.items())
            yield text, [(start, end, entity) for start, end, entity in meanings if entity]


def _names_by_span(text: str, spans: list[Span]) -> dict[Span, str]:
    """Return each span's name. That of an abbreviation which the text defines is its long form."""
    long_form_of = long_forms_in(text)
    spelt = MarkedText(text, spans).names
    return {span: long_form_of.get(name, name) for span, name in zip(spans, spelt, strict=True)}


def _only_meaning(priors: Priors) -> str | None:
    """Return a name's entity, or None if it is ambiguous."""
    likeliest = max(priors, key=priors.__getitem__, default=None)
    if likeliest and priors[likeliest] >= UNAMBIGUOUS_SHARE * sum(priors.values()):
        return likeliest
    return None


def _ambiguous_aliases(knowledge: KnowledgeStore) -> dict[str, list[str]]:
    """Return, by entity, the aliases that it shares with others."""
    by_entity = defaultdict(list)
    for aliases in knowledge.scan_aliases():
        for alias, priors in look_up_priors(aliases, knowledge).items():
            if not _only_meaning(priors):
                for entity in priors:
                    by_entity[entity].append(alias)
    return by_entity


def _rewritten(
    text: str, labels: list[Label], replacements: dict[str, str]
) -> tuple[str, list[Label]]:
    """Return the text with each entity's mentions replaced, and the labels at their new offsets."""
    pieces = []
    moved = []
    copied_to = 0
    shift = 0
    for start, end, entity in labels:
        name = replacements.get(entity, text[start:end])
        pieces += [text[copied_to:start], name]
        moved.append((start + shift, start + shift + len(name), entity))
        copied_to = end
        shift += len(name) - (end - start)
    return "".join([*pieces, text[copied_to:]]), moved
