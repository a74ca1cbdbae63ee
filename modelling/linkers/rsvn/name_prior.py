"""How often each candidate was right for each name in training, as a head start for its score."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from modelling.data.corpus import Corpus

Record = dict[str, dict[str, list[int]]]
"""By name and entity: the times that it was wrong, and the times that it was right."""


def record_of(corpora: Sequence[Corpus]) -> Record:
    record: Record = defaultdict(dict)
    for corpus in corpora:
        for (name, entity), is_gold in zip(_pairs(corpus), corpus.is_gold.tolist(), strict=True):
            record[name].setdefault(entity, [0, 0])[is_gold] += 1
    return dict(record)


def log_odds(corpus: Corpus, record: Record, is_in_record: bool) -> np.ndarray:
    """For each candidate; 0 if it has no record. A mention's own label is left out."""
    counts = [record.get(name, {}).get(entity, [0, 0]) for name, entity in _pairs(corpus)]
    wrong, right = np.array(counts, np.float32).reshape(-1, 2).T
    if is_in_record and record:
        wrong, right = wrong - ~corpus.is_gold, right - corpus.is_gold
    return np.log((right + 1) / (wrong + 1))


def _pairs(corpus: Corpus) -> Iterator[tuple[str, str]]:
    names = corpus.mentions["mention"].take(corpus.lists.mention).to_pylist()
    return zip(names, corpus.candidates["entity"].to_pylist(), strict=True)
