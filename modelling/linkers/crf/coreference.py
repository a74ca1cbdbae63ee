"""Person coreference: "Jordan" takes the candidates of "Michael Jordan" in the same document."""

import re
from collections import defaultdict
from collections.abc import Container

import numpy as np

from modelling.data.corpus import CandidateLists, Corpus
from modelling.data.ragged import runs

LONGEST_NAME = 12
"""A mention of more words than this is not taken for a person's name."""
_WORD = re.compile(r"\w+")


def share_candidates(corpus: Corpus, people: Container[str]) -> CandidateLists:
    """Replace the candidates of each mention that is part of a longer name of a person.

    It gets the mean of the longer mentions' priors. Only the original lists are read, so the
    order of the mentions does not matter.
    """
    lists, offsets = corpus.lists, corpus.offsets.tolist()
    entity, prior = lists.entity.tolist(), lists.prior.tolist()
    texts = corpus.mentions["mention"].to_pylist()
    words_of = {text: tuple(_WORD.findall(text.casefold())) for text in set(texts)}

    replaced: list[tuple[int, int, float]] = []
    for document in runs(corpus.document):
        wholes: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for mention in document:
            first, words = offsets[mention], words_of[texts[mention]]
            if first < offsets[mention + 1] and lists.entity_ids[entity[first]] in people:
                for part in _parts(words):
                    wholes[part].append(mention)

        means: dict[tuple[str, ...], dict[int, float]] = {}
        for mention in document:
            words = words_of[texts[mention]]
            if words in wholes and words not in means:
                means[words] = defaultdict(float)
                for whole in wholes[words]:
                    for at in range(offsets[whole], offsets[whole + 1]):
                        means[words][entity[at]] += prior[at] / len(wholes[words])
            if words in means:
                replaced += ((mention, *candidate) for candidate in means[words].items())

    if not replaced:
        return lists
    mentions, entities, priors = map(np.array, zip(*replaced, strict=True))
    own = lists.take(~np.isin(lists.mention, mentions))
    merged = CandidateLists(
        lists.entity_ids,
        np.append(own.mention, mentions),
        np.append(own.entity, entities),
        np.append(own.prior, priors),
    )
    return merged.take(np.lexsort((-merged.prior, merged.mention)))


def _parts(words: tuple[str, ...]) -> set[tuple[str, ...]]:
    """Every shorter run of the words."""
    count = len(words) if len(words) <= LONGEST_NAME else 0
    return {words[at : at + size] for size in range(1, count) for at in range(count - size + 1)}
