"""Gather the labelled mentions on which promotion compares a new model with the default."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.corpora.documents import Document, Mention, as_tables
from etl.knowledge.resolver import resolve
from kgel.stages.artifact_io import corpus_in, held_out_of, knowledge_of
from kgel.stages.job import Job
from modelling.data.arrays import with_columns
from modelling.data.corpus import Corpus
from modelling.knowledge.store import KnowledgeStore
from modelling.training.self_labels import self_labelled
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact

MAX_TRAINED_ON = 1000
"""Documents in a sample of those that both models trained on, which bounds the time to score."""
MAX_REMOVED = 0.05
"""The share of its entities that a knowledge base may lose and be taken to have meant it."""


def build(
    job: Job,
    labelled: list[Artifact],
    unlabelled: list[Artifact],
    resolver: Artifact,
    knowledge: list[Artifact],
    default: Artifact | None,
    on_held_out: bool,
) -> None:
    """Each corpus is a `dataset` named by its number. Only a corpus's own lists are kept.

    Of a corpus with held-out documents, those are taken; or, without `on_held_out`, a sample of
    the others.
    """
    redirects = resolver.read(interim.REDIRECTS)
    corpora = [_resolved(_part(one, on_held_out), redirects) for one in labelled]
    for artifact in unlabelled:
        texts = _part(artifact, on_held_out).documents["text"].to_pylist()
        corpora.append(_self_labelled(texts, knowledge_of(knowledge), default))

    def numbered(part: str) -> Iterator[pa.Table]:
        for number, corpus in enumerate(corpora):
            rows = getattr(corpus, part)
            yield with_columns(rows, dataset=pa.repeat(str(number), len(rows)))

    for table in (t.DOCUMENTS, t.MENTIONS, t.CANDIDATES):
        job.out.stream(table, numbered(table.name))
    job.notes["mentions"] = sum(map(len, corpora))
    job.notes["listed_mentions"] = sum(pc.sum(c.mentions["listed"]).as_py() or 0 for c in corpora)


def _part(artifact: Artifact, on_held_out: bool) -> Corpus:
    corpus = corpus_in(artifact)
    is_held_out = held_out_of(artifact, corpus.documents)
    if not is_held_out.any():
        return corpus
    if on_held_out:
        return corpus.of_documents(is_held_out)
    step = len(is_held_out) // MAX_TRAINED_ON + 1
    return corpus.of_documents(~is_held_out & (np.arange(len(is_held_out)) % step == 0))


def _resolved(corpus: Corpus, redirects: pa.Table) -> Corpus:
    mentions = with_columns(corpus.mentions, gold=resolve(corpus.mentions["gold"], redirects))
    candidates = with_columns(
        corpus.candidates, entity=resolve(corpus.candidates["entity"], redirects)
    )
    return Corpus(corpus.documents, mentions, candidates)


def _self_labelled(texts: list[str], new: KnowledgeStore, default: Artifact | None) -> Corpus:
    """Label texts by the default's knowledge base, since a spoilt one would agree with itself.

    The new one labels them only if the default's finds nothing in them.
    """
    trusted = knowledge_of([default]) if default else new
    old_entities = trusted.entities["entity"]
    removed = old_entities.filter(pc.invert(pc.is_in(old_entities, new.entities["entity"])))
    is_meant = len(removed) <= MAX_REMOVED * len(old_entities)
    left_out = set(removed.to_pylist()) if is_meant else set()
    documents = [
        Document(
            str(at), text, 1, [Mention(*label) for label in labels if label[2] not in left_out]
        )
        for at, (text, labels) in enumerate(self_labelled(texts, trusted))
    ]
    corpus = Corpus(*as_tables(documents))
    return _self_labelled(texts, new, None) if default and not len(corpus) else corpus
