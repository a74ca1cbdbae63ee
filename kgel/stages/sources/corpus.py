"""Read a corpus, with its titles as it spells them."""

import hashlib
from collections.abc import Iterable

import pyarrow as pa

from etl.corpora.documents import Document, as_tables
from etl.corpora.link_requests import read_unlabelled
from etl.corpora.reader import read_corpus
from etl.io.read_log import ReadLog
from kgel.config.settings import Corpus
from kgel.stages.job import Job
from warehouse.schema import interim, tables

HELD_OUT_SHARE = 0.1
"""The share of a training corpus that is held out, where promotion has nothing else to score on."""
MAX_HELD_OUT = 250
"""Texts. That shows a drop of a few points, and costs a large corpus little of its training."""
MIN_TEXTS = 50
"""A smaller corpus cannot spare any, so promotion scores on the documents that were trained on."""


def build(job: Job, corpus: Corpus, labelled: bool, holds_out: bool) -> None:
    """Write a corpus's documents, mentions and candidate lists.

    With `holds_out`, also write the documents that are kept out of training.
    """
    documents, mentions, candidates = as_tables(_read(corpus, labelled, job.read_log))
    job.out.write(tables.DOCUMENTS, documents, dataset="")
    job.out.write(tables.MENTIONS, mentions, dataset="")
    job.out.write(tables.CANDIDATES, candidates, dataset="")
    if holds_out:
        held_out = _held_out(documents)
        if len(held_out):
            job.out.write(interim.HELD_OUT, held_out)
            job.notes["documents_held_out"] = len(held_out)


def _read(corpus: Corpus, labelled: bool, read_log: ReadLog) -> Iterable[Document]:
    if not labelled:
        return read_unlabelled(corpus.path)
    return read_corpus(
        corpus.path, read_log, corpus.candidates, corpus.select, corpus.member, corpus.keep_nil
    )


def _held_out(documents: pa.Table) -> pa.Table:
    """Return the documents to hold out. A hash of the text chooses, so the choice is stable."""
    draws = [_draw(text) for text in documents["text"].to_pylist()]
    distinct = sorted(set(draws))
    if len(distinct) < MIN_TEXTS:
        return documents.slice(0, 0)
    chosen = {draw for draw in distinct[:MAX_HELD_OUT] if draw < HELD_OUT_SHARE}
    return documents.filter([draw in chosen for draw in draws])


def _draw(text: str) -> float:
    """Return a number from 0 to 1 that depends on the text alone."""
    first_64_bits = hashlib.sha256(text.encode()).digest()[:8]
    return int.from_bytes(first_64_bits) / 2**64
