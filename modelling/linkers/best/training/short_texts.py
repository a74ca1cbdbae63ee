"""Data augmentation: short texts in which nothing but the knowledge base says what a name means.

A corpus has its own usual meanings: in local news, Paris is a town in Texas. A model that learns
from that alone distrusts popularity, and takes any chance coincidence for a cue.
"""

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Ints
from modelling.data.columns import with_columns
from modelling.data.corpus import MAX_TOUCHING_GAP, Corpus
from modelling.data.ragged import expand, ranks
from modelling.knowledge.priors import look_up_priors
from modelling.linkers.best.batch import Batch
from modelling.linkers.best.features.hubs import namesake

SHORT_COPIES = 2
"""With fewer beside the other augmentations, the gate hardly tells short texts from long ones."""
PHRASES_PER_TEXT = 3
"""About as many names as a message has."""
WITHIN_PHRASE = ", "
BETWEEN_PHRASES = " " * (MAX_TOUCHING_GAP + 1)


def short_texts(batch: Batch, random: np.random.Generator) -> Corpus:
    """Return a batch's mentions without their context, dealt out at random to short texts.

    A phrase is a run of mentions that touch, such as "Paris, Texas". Those stay together and keep
    their labels. A mention that stands alone gets a label that is drawn by `_usual_meanings`.
    """
    corpus = batch.corpus
    phrase = (~corpus.touches_previous).cumsum() - 1
    is_alone = np.bincount(phrase)[phrase] == 1
    labels = corpus.mentions["gold"].to_pylist()
    for candidate in _usual_meanings(batch, random).tolist():
        mention = corpus.lists.mention[candidate]
        if is_alone[mention]:
            labels[mention] = corpus.lists.entity_ids[corpus.lists.entity[candidate]]
    relabelled = with_columns(corpus.mentions, gold=pa.array(labels, pa.string()))

    place = random.permutation(phrase.max(initial=-1) + 1)[phrase]
    order = np.argsort(place, kind="stable")
    documents, mentions = _written_out(
        relabelled.take(order), place[order] // PHRASES_PER_TEXT, corpus.touches_previous[order]
    )
    mention, candidate = expand(corpus.offsets[order], corpus.offsets[order + 1])
    candidates = with_columns(corpus.candidates.take(candidate), mention_id=mention)
    return Corpus(documents, mentions, candidates)


def _usual_meanings(batch: Batch, random: np.random.Generator) -> Ints:
    """Return a candidate of each mention that is an alias, drawn by its priors with no labels.

    A hub that shares its name with a member is drawn only where it is the label.
    """
    corpus = batch.corpus
    lists = corpus.lists
    names = batch.mention_texts.to_pylist()
    priors = look_up_priors(names, batch.knowledge.without(corpus))
    pairs = zip(lists.mention.tolist(), lists.entity.tolist(), strict=True)
    prior = np.array([priors[names[one]].get(lists.entity_ids[entity], 0) for one, entity in pairs])
    prior = prior * ((namesake(batch) == 0) | corpus.is_gold)
    # The largest of weights over exponential noise is a draw in proportion to the weights.
    is_drawn = ranks(lists.mention, -prior / random.exponential(size=len(prior))) == 0
    return np.flatnonzero(is_drawn & (prior > 0))


def _written_out(
    mentions: pa.Table, text_of: Ints, continues_phrase: np.ndarray
) -> tuple[pa.Table, pa.Table]:
    """Return the documents that consist of these mentions, and the mentions in their new places."""
    texts = [""] * (text_of.max(initial=-1) + 1)
    starts = []
    ends = []
    names = mentions["mention"].to_pylist()
    for name, number, continues in zip(names, text_of, continues_phrase, strict=True):
        texts[number] += WITHIN_PHRASE if continues else BETWEEN_PHRASES
        starts.append(len(texts[number]))
        texts[number] += name
        ends.append(len(texts[number]))
    ids = pa.array(map(str, range(len(texts))), pa.string())
    placed = with_columns(
        mentions, doc_id=ids.take(text_of), start_offset=np.array(starts), end_offset=np.array(ends)
    )
    return pa.table({"doc_id": ids, "text": pa.array(texts, pa.string())}), placed
