"""Training examples from text with no labels.

An alias with only one meaning labels itself. Written over with an ambiguous alias of the same
entity, it becomes an example of the choice that a linker has to make.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.by_alias import find_mentions

SURE = 0.98
"""The share of an alias's prior from which it has only one meaning."""
DISGUISED = 0.75
"""The share of a document's entities that get an ambiguous alias, where they have one."""
BATCH = 1024

Label = tuple[int, int, str]
"""A span and its entity."""


def self_labelled(
    texts: Sequence[str], knowledge: KnowledgeStore
) -> Iterator[tuple[str, list[Label]]]:
    """Each text as rewritten, with its labels."""
    disguises, random = _disguises(knowledge), np.random.default_rng(0)
    for first in range(0, len(texts), BATCH):
        batch = texts[first : first + BATCH]
        found = list(zip(batch, find_mentions(batch, knowledge), strict=True))
        meanings = knowledge.aliases.look_up(text[a:b] for text, spans in found for a, b in spans)
        sure = {name: entity for name, priors in meanings.items() if (entity := _only(priors))}
        for text, spans in found:
            labels = [(a, b, sure[text[a:b]]) for a, b in spans if text[a:b] in sure]
            aliases = {
                entity: disguises[entity][random.integers(len(disguises[entity]))]
                for entity in dict.fromkeys(entity for _, _, entity in labels)
                if entity in disguises and random.random() < DISGUISED
            }
            yield _rewritten(text, labels, aliases)


def _only(priors: dict[str, float]) -> str | None:
    best = max(priors, key=priors.__getitem__, default=None)
    return best if best and priors[best] >= SURE * sum(priors.values()) else None


def _disguises(knowledge: KnowledgeStore) -> dict[str, list[str]]:
    """Each entity's ambiguous aliases."""
    table, disguises = knowledge.table("aliases"), defaultdict(list)
    names = table["alias"].unique().to_pylist() if table else []
    for alias, priors in knowledge.aliases.look_up(names).items():
        for entity in () if _only(priors) else priors:
            disguises[entity].append(alias)
    return disguises


def _rewritten(text: str, labels: list[Label], aliases: dict[str, str]) -> tuple[str, list[Label]]:
    pieces, moved, done, shift = [], [], 0, 0
    for start, end, entity in labels:
        name = aliases.get(entity, text[start:end])
        pieces += [text[done:start], name]
        moved.append((start + shift, start + shift + len(name), entity))
        done, shift = end, shift + len(name) - (end - start)
    return "".join([*pieces, text[done:]]), moved
