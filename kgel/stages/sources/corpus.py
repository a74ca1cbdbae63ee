"""Read a corpus, with its titles as it spells them."""

import hashlib

import pyarrow as pa

from etl.corpora.documents import as_tables
from etl.corpora.link_requests import read_unlabelled
from etl.corpora.reader import read_corpus
from etl.knowledge.titles import respell
from kgel.config.settings import Corpus
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 250
"""Texts. That shows a drop of a few points, and costs a large corpus little of its training."""
MIN_TEXTS = 50
"""A smaller corpus cannot spare any, so promotion scores on the documents that were trained on."""


def build(job: Job, corpus: Corpus, labelled: bool, holds_out: bool) -> None:
    """With `holds_out`, also list the documents that are kept out of training."""
    options = corpus.candidates, corpus.select, corpus.member, corpus.keep_nil
    documents, mentions, candidates = as_tables(
        read_corpus(corpus.path, job.read_log, *options)
        if labelled
        else read_unlabelled(corpus.path)
    )
    job.out.write(t.DOCUMENTS, documents, dataset="")
    job.out.write(t.MENTIONS, mentions, dataset="", gold=respell(mentions["gold"]))
    job.out.write(t.CANDIDATES, candidates, dataset="", entity=respell(candidates["entity"]))
    if holds_out and len(held_out := _held_out(documents)):
        job.out.write(interim.HELD_OUT, held_out)
        job.notes["documents_held_out"] = len(held_out)


def _held_out(documents: pa.Table) -> pa.Table:
    """Choose by a hash of the text, so that a document stays held out as its corpus is edited."""
    draws = [_draw(text) for text in documents["text"].to_pylist()]
    distinct = sorted(set(draws))
    if len(distinct) < MIN_TEXTS:
        return documents.slice(0, 0)
    chosen = {draw for draw in distinct[:MAX_HELD_OUT] if draw < HELD_OUT_SHARE}
    return documents.filter([draw in chosen for draw in draws])


def _draw(text: str) -> float:
    """Return a number from 0 to 1 that depends on the text alone."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) / 2**64
