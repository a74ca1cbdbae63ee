"""The inverse document frequency (IDF) of terms, from the training texts and descriptions."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from modelling.data.columns import positions_in
from modelling.data.indices import pair_keys
from modelling.linkers.best.batch import Batch
from modelling.linkers.best.batch.terms import MAX_IDF
from modelling.text.privacy import MIN_TEXTS

MAX_RARE_COUNT = 2
"""A term that is in at most so many texts is not stored. It has MAX_IDF, as an unseen one does."""
DECIMALS = 2
"""More would only make the model's file larger."""


def inverse_document_frequencies(batches: Iterable[Batch]) -> dict[str, float]:
    """Return the IDF of each common term, scaled so that a rare one would have MAX_IDF.

    Each block's text and each candidate's description counts as one document.
    """
    counts = Counter[str]()
    shareable = set[str]()
    document_count = 0
    for batch in batches:
        stems = batch.terms.stems
        for bags in (batch.terms.text, batch.terms.description):
            term_counts = np.bincount(bags.term, minlength=len(stems)).tolist()
            counts.update(dict(zip(stems, term_counts, strict=True)))
            document_count += int(np.count_nonzero(bags.sizes))
        shareable |= _shareable_terms(batch)

    # The floor keeps the scale finite for a tiny corpus.
    scale = MAX_IDF / np.log(max(document_count / MAX_RARE_COUNT, 2))
    common = sorted(term for term in shareable if counts[term] > MAX_RARE_COUNT)
    return {term: round(scale * np.log(document_count / counts[term]), DECIMALS) for term in common}


def _shareable_terms(batch: Batch) -> set[str]:
    """Return the terms that a model may hold: those of descriptions, or of enough texts."""
    corpus = batch.corpus
    terms = batch.terms
    document_text = positions_in(corpus.documents["text"], corpus.documents["text"])
    block_text = np.zeros(batch.block_count, np.int64)
    block_text[batch.mention_block] = document_text[corpus.document]

    keys = pair_keys(block_text[terms.text.owner], terms.text.term)
    _, once_per_text = np.unique(keys, return_index=True)
    common = np.flatnonzero(np.bincount(terms.text.term[once_per_text]) >= MIN_TEXTS)
    return {terms.stems[term] for term in np.union1d(common, terms.description.term)}
