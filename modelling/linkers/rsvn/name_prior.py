"""The name prior: how often an entity was right for a name in training, as a bias of its logit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from kgel_common.arrays import Floats
from modelling.data.corpus import Corpus

NameEntityCounts = dict[str, dict[str, list[int]]]
"""By name and then by entity: the times that it was wrong, and the times that it was right."""


def name_entity_counts(corpora: Sequence[Corpus]) -> NameEntityCounts:
    """Count how often each candidate of each name is wrong, and how often right."""
    counts: NameEntityCounts = defaultdict(dict)
    for corpus in corpora:
        for (name, entity), is_gold in zip(_pairs(corpus), corpus.is_gold.tolist(), strict=True):
            wrong_and_right = counts[name].setdefault(entity, [0, 0])
            wrong_and_right[1 if is_gold else 0] += 1
    return dict(counts)


def log_odds(corpus: Corpus, counts: NameEntityCounts, is_counted: bool) -> Floats:
    """Return each candidate's log odds, smoothed by adding 1, [candidates]. With no count it is 0.

    If the corpus `is_counted` among the `counts`, each mention's own label is left out.
    """
    of_candidate = [counts.get(name, {}).get(entity, [0, 0]) for name, entity in _pairs(corpus)]
    wrong, right = np.array(of_candidate, np.float32).reshape(-1, 2).T
    if is_counted and counts:
        right[corpus.is_gold] -= 1
        wrong[~corpus.is_gold] -= 1
    return np.log((right + 1) / (wrong + 1))


def _pairs(corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Yield each candidate's mention as spelt, and its entity."""
    names = corpus.mentions["mention"].take(corpus.lists.mention).to_pylist()
    return zip(names, corpus.candidates["entity"].to_pylist(), strict=True)
