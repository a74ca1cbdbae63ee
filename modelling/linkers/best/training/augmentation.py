"""Copies of a corpus with evidence withheld, so that the model learns to do without it."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.arrays import with_columns
from modelling.data.corpus import Corpus
from modelling.data.ragged import expand, ranks


@dataclass(frozen=True)
class Hardship:
    edges: float = 1.0
    """The share of the graph's edges that is kept. Some entities lose all of theirs."""
    ranked: bool = False
    """As from another system: the priors say only the order, and the lists have bystanders."""
    nil: float = 0.0
    """The share of names whose right candidate is taken away."""
    strange: float = 0.0
    """The share of those that get another mention's candidates."""


RAISED = 0.5
"""The share of right candidates that are put first in a ranked list. An order that comes from
another system is often better than the training corpus's prior."""
HARDSHIPS = (
    Hardship(),
    Hardship(nil=0.15, strange=0.2),
    Hardship(ranked=True),
    Hardship(edges=0.0),
    Hardship(edges=0.3, nil=0.1, strange=0.2),
    Hardship(edges=0.1, ranked=True, nil=0.1, strange=0.2),
    Hardship(edges=0.0, ranked=True, nil=0.1, strange=0.2),
)


def withheld(corpus: Corpus, hardship: Hardship, random: np.random.Generator) -> Corpus:
    """An entity is taken from all the lists of a document, and the priors do not show the gap."""
    lists, document = corpus.lists, corpus.document
    answer = document << 32 | corpus.gold + 1
    predictions = np.unique(answer)
    gone = predictions[random.random(len(predictions)) < hardship.nil]
    is_nil = np.isin(answer, gone)
    source = np.arange(len(corpus))
    strange = is_nil & (random.random(len(corpus)) < hardship.strange)
    source[strange] = random.integers(len(corpus), size=strange.sum())

    mention, row = expand(corpus.offsets[source], corpus.offsets[source + 1])
    if hardship.ranked:
        is_raised = np.isin(answer, predictions[random.random(len(predictions)) < RAISED])
        row = row[np.lexsort((~(corpus.is_gold[row] & is_raised[mention]), mention))]
        mention, row = _with_bystanders(corpus, mention, row, random)
    kept = ~np.isin(document[mention] << 32 | lists.entity[row] + 1, gone)
    mention, row = mention[kept], row[kept]
    prior = lists.prior[row] + 1e-9
    if hardship.ranked:
        power = random.uniform(1, 3.5, len(corpus.documents))[document[mention]]
        prior = (ranks(mention) + 1.0) ** -power
    changed = {"mention_id": mention, "prior": prior / np.bincount(mention, prior)[mention]}
    gold = pc.if_else(is_nil, None, corpus.mentions["gold"])
    candidates = with_columns(corpus.candidates.take(row), **changed)
    return Corpus(
        corpus.documents,
        with_columns(
            corpus.mentions, gold=gold, listed=strange | np.array(corpus.mentions["listed"])
        ),
        candidates,
    )


def _with_bystanders(
    corpus: Corpus, mention: Ints, row: Ints, random: np.random.Generator
) -> tuple[Ints, Ints]:
    """Put another mention's entity into each list, never first. It fits the text, not the name."""
    right = np.flatnonzero(corpus.is_gold)
    document = corpus.document[corpus.lists.mention[right]]
    order = np.argsort(document, kind="stable")
    host = np.arange(len(corpus))
    low, high = (
        np.searchsorted(document[order], corpus.document, side) for side in ("left", "right")
    )
    host, added = host[high > low], right[order[random.integers(low[high > low], high[high > low])]]
    is_wrong = corpus.lists.entity[added] != corpus.gold[host]
    place = np.append(ranks(mention), random.geometric(0.2, is_wrong.sum()) - 0.5)
    mention, row = np.append(mention, host[is_wrong]), np.append(row, added[is_wrong])
    kept = np.unique(mention << 32 | corpus.lists.entity[row], return_index=True)[1]
    kept = kept[np.lexsort((place[kept], mention[kept]))]
    return mention[kept], row[kept]
