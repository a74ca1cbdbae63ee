"""Data augmentation: corrupted copies of a corpus, on which the model learns to do with less."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.columns import with_columns
from modelling.data.corpus import PRIOR_SMOOTHING, Corpus
from modelling.data.indices import pair_keys
from modelling.data.ragged import expand, ranks


@dataclass(frozen=True)
class Augmentation:
    """One way to corrupt a corpus. The defaults leave it as it is."""

    edge_share: float = 1.0
    """The share of the graph's edges that is kept. The batch applies this, not `augment`."""
    rank_priors: bool = False
    """Whether the lists are as from another system: with distractors, and priors from ranks."""
    nil_share: float = 0.0
    """The share of each document's gold entities that are taken from its lists, leaving NIL."""
    swap_share: float = 0.0
    """The share of those NIL mentions that get the list of another mention."""
    is_lone: bool = False
    """Whether each mention is alone in a text of about its sentence. `lone` applies this."""


AUGMENTATIONS = (
    Augmentation(),
    Augmentation(nil_share=0.15, swap_share=0.2),
    Augmentation(rank_priors=True),
    Augmentation(edge_share=0.0),
    Augmentation(edge_share=0.3, nil_share=0.1, swap_share=0.2),
    Augmentation(edge_share=0.1, rank_priors=True, nil_share=0.1, swap_share=0.2),
    Augmentation(edge_share=0.0, rank_priors=True, nil_share=0.1, swap_share=0.2),
    Augmentation(is_lone=True, nil_share=0.2, swap_share=0.5),
)
"""The copies that are trained on: the corpus itself, each corruption alone, and then mixtures."""
GENERATED_AUGMENTATIONS = AUGMENTATIONS[:2]
"""Further copies of a corpus that lists its own candidates, which have the generator's instead."""
HOW_FOUND = ("found_by", "likeness", "uses")
"""The columns of candidates that only a generator fills."""
PROMOTED_SHARE = 0.5
"""The share of gold entities that are put first in a list with rank priors.

An order that comes from another system is often better than the training corpus's prior.
"""
LONE_MARGIN = 50
"""The characters that a lone mention keeps on each side."""
RANK_EXPONENTS = (1.0, 3.5)
"""A rank prior is one over the rank to a power, drawn for each document: from flat to steep."""
DISTRACTOR_PLACE_CHANCE = 0.2
"""A distractor takes each place after the first with this chance, so it is mostly near the top."""


def augment(corpus: Corpus, augmentation: Augmentation, random: np.random.Generator) -> Corpus:
    """Return a corrupted copy of a corpus, with the same texts and mentions.

    An entity that is taken away goes from all the lists of its document. The priors are scaled up
    again, so that the gap does not give it away.
    """
    label = _document_entity_keys(corpus.document, corpus.gold)
    removed_labels = _draw_distinct(label, augmentation.nil_share, random)
    is_nil = np.isin(label, removed_labels)
    is_swapped = is_nil & (random.random(len(corpus)) < augmentation.swap_share)
    list_source = np.arange(len(corpus))
    list_source[is_swapped] = random.integers(len(corpus), size=is_swapped.sum())

    # The new lists: each entry's mention, and the candidate of the corpus that it is a copy of.
    mention, candidate = expand(corpus.offsets[list_source], corpus.offsets[list_source + 1])
    if augmentation.rank_priors:
        is_promoted = np.isin(label, _draw_distinct(label, PROMOTED_SHARE, random))
        goes_first = corpus.is_gold[candidate] & is_promoted[mention]
        candidate = candidate[np.lexsort((~goes_first, mention))]
        mention, candidate = _with_distractors(corpus, mention, candidate, random)
    keys = _document_entity_keys(corpus.document[mention], corpus.lists.entity[candidate])
    is_kept = ~np.isin(keys, removed_labels)
    mention = mention[is_kept]
    candidate = candidate[is_kept]

    if augmentation.rank_priors:
        exponent = random.uniform(*RANK_EXPONENTS, len(corpus.documents))
        prior = (ranks(mention) + 1.0) ** -exponent[corpus.document[mention]]
    else:
        prior = corpus.lists.prior[candidate] + PRIOR_SMOOTHING
    prior /= np.bincount(mention, prior)[mention]

    mentions = with_columns(
        corpus.mentions,
        gold=pc.if_else(is_nil, None, corpus.mentions["gold"]),
        listed=is_swapped | augmentation.rank_priors | np.array(corpus.mentions["listed"]),
    )
    candidates = with_columns(corpus.candidates.take(candidate), mention_id=mention, prior=prior)
    # A list from elsewhere does not say how its candidates were found.
    is_listed = mentions["listed"].take(mention)
    unsaid = {name: pc.if_else(is_listed, None, candidates[name]) for name in HOW_FOUND}
    return Corpus(corpus.documents, mentions, with_columns(candidates, **unsaid))


def lone(corpus: Corpus) -> Corpus:
    """Return a corpus in which each mention has a short text of its own, cut from its document."""
    start = corpus.mentions["start_offset"].to_numpy()
    end = corpus.mentions["end_offset"].to_numpy()
    cut = np.maximum(start - LONE_MARGIN, 0)
    texts = corpus.documents["text"].to_pylist()
    crops = [
        texts[document][first:stop]
        for document, first, stop in zip(corpus.document, cut, end + LONE_MARGIN, strict=True)
    ]
    ids = pa.array(map(str, range(len(corpus))), pa.string())
    mentions = with_columns(
        corpus.mentions, doc_id=ids, start_offset=start - cut, end_offset=end - cut
    )
    documents = pa.table({"doc_id": ids, "text": pa.array(crops, pa.string())})
    return Corpus(documents, mentions, corpus.candidates)


def _document_entity_keys(document: Ints, entity: Ints) -> Ints:
    """Return a key for each pair of a document and an entity, which may be -1 for none."""
    return pair_keys(document, entity + 1)


def _draw_distinct(keys: Ints, share: float, random: np.random.Generator) -> Ints:
    """Return a random share of the distinct keys."""
    distinct = np.unique(keys)
    return distinct[random.random(len(distinct)) < share]


def _with_distractors(
    corpus: Corpus, mention: Ints, candidate: Ints, random: np.random.Generator
) -> tuple[Ints, Ints]:
    """Return the lists with a distractor in each, which is never first.

    A distractor is the gold entity of another mention of the document, so it fits the text but not
    the name.
    """
    host, distractor = _draw_distractors(corpus, random)
    # Half a place less puts a distractor just before the candidate that has the place drawn.
    distractor_place = random.geometric(DISTRACTOR_PLACE_CHANCE, len(host)) - 0.5
    place = np.append(ranks(mention), distractor_place)
    mention = np.append(mention, host)
    candidate = np.append(candidate, distractor)

    # A distractor that its list has already is dropped, as the later of the two.
    _, kept = np.unique(pair_keys(mention, corpus.lists.entity[candidate]), return_index=True)
    kept = kept[np.lexsort((place[kept], mention[kept]))]
    return mention[kept], candidate[kept]


def _draw_distractors(corpus: Corpus, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Return the mentions that get a distractor, and for each a gold candidate of its document."""
    gold = np.flatnonzero(corpus.is_gold)
    document = corpus.document[corpus.lists.mention[gold]]
    order = np.argsort(document, kind="stable")
    start = np.searchsorted(document[order], corpus.document, "left")
    stop = np.searchsorted(document[order], corpus.document, "right")
    host = np.flatnonzero(stop > start)
    distractor = gold[order[random.integers(start[host], stop[host])]]
    is_wrong = corpus.lists.entity[distractor] != corpus.gold[host]
    return host[is_wrong], distractor[is_wrong]
