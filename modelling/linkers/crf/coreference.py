"""Person coreference: "Jordan" takes the candidates of "Michael Jordan" in the same document."""

from collections import defaultdict
from collections.abc import Container, Iterator

import numpy as np

from modelling.data.corpus import CandidateLists, Corpus
from modelling.data.ragged import runs
from modelling.text.normaliser import normalise
from modelling.text.short_forms import any_part, short_forms


def share_candidates(corpus: Corpus, people: Container[str]) -> CandidateLists:
    """Return the lists, with new candidates for each mention that is part of a person's name.

    Such a mention gets the candidates of the longer mentions, with the mean of their priors. Only
    the original lists are read, so the order of the mentions does not matter.
    """
    lists = corpus.lists
    shared: list[tuple[int, int, float]] = []
    for short_mentions, full_mentions in _coreferent(corpus, people):
        priors = _mean_priors(corpus, full_mentions)
        for mention in short_mentions:
            shared += [(mention, entity, prior) for entity, prior in priors.items()]
    if not shared:
        return lists

    mentions, entities, shared_priors = zip(*shared, strict=True)
    unchanged = lists.take(~np.isin(lists.mention, mentions))
    merged = CandidateLists(
        lists.entity_ids,
        np.append(unchanged.mention, mentions),
        np.append(unchanged.entity, entities),
        np.append(unchanged.prior, shared_priors),
    )
    return merged.take(np.lexsort((-merged.prior, merged.mention)))


def _coreferent(corpus: Corpus, people: Container[str]) -> Iterator[tuple[list[int], list[int]]]:
    """Yield, for each short form in each document, its mentions and those of its full names.

    A full name is a mention whose first candidate is a person.
    """
    lists = corpus.lists
    names = corpus.mentions["mention"].to_pylist()
    listed = np.flatnonzero(np.diff(corpus.offsets))
    first_entities = lists.entity[corpus.offsets[listed]]
    forms_of = {
        mention: short_forms(names[mention], [any_part])
        for mention, entity in zip(listed.tolist(), first_entities.tolist(), strict=True)
        if lists.entity_ids[entity] in people
    }
    keys = normalise(names)

    for document in runs(corpus.document):
        full_mentions = defaultdict(list)
        for mention in document:
            for form in forms_of.get(mention, ()):
                full_mentions[form].append(mention)
        short_mentions = defaultdict(list)
        for mention in document:
            if keys[mention] in full_mentions:
                short_mentions[keys[mention]].append(mention)
        for form, mentions in short_mentions.items():
            yield mentions, full_mentions[form]


def _mean_priors(corpus: Corpus, mentions: list[int]) -> dict[int, float]:
    """Return each entity's mean prior over the lists of some mentions."""
    means: dict[int, float] = defaultdict(float)
    for mention in mentions:
        candidates = slice(corpus.offsets[mention], corpus.offsets[mention + 1])
        entities = corpus.lists.entity[candidates].tolist()
        for entity, prior in zip(entities, corpus.lists.prior[candidates].tolist(), strict=True):
            means[entity] += prior / len(mentions)
    return means
