"""Gather the labelled mentions on which promotion compares a new model with the default."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.corpora.documents import Document, Mention, as_tables
from kgel.stages.artifact_io import corpus_in, held_out_of, knowledge_of, resolved_corpus
from kgel.stages.job import Job
from modelling.data.columns import with_columns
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
    """Write each corpus as a `dataset` named by its number, with only its own candidates.

    Of a corpus with held-out documents, those are taken; or, without `on_held_out`, a sample of
    the others.
    """
    redirects = resolver.read(interim.REDIRECTS)
    corpora = [resolved_corpus(_sample(corpus, on_held_out), redirects) for corpus in labelled]
    for corpus in unlabelled:
        texts = _sample(corpus, on_held_out).documents["text"].to_pylist()
        corpora.append(_self_labelled(texts, knowledge_of(knowledge), default))

    job.out.stream(t.DOCUMENTS, _numbered(corpus.documents for corpus in corpora))
    job.out.stream(t.MENTIONS, _numbered(corpus.mentions for corpus in corpora))
    job.out.stream(t.CANDIDATES, _numbered(corpus.candidates for corpus in corpora))
    job.notes["mentions"] = sum(map(len, corpora))
    listed = (pc.sum(corpus.mentions["listed"], min_count=0).as_py() for corpus in corpora)
    job.notes["listed_mentions"] = sum(listed)


def corpora_in(artifact: Artifact) -> dict[int, Corpus]:
    """Read this stage's artifact: by its number, each corpus that has mentions."""
    gathered = corpus_in(artifact)
    tables = (gathered.documents, gathered.mentions, gathered.candidates)
    return {
        int(number): Corpus(*(table.filter(pc.field("dataset") == number) for table in tables))
        for number in gathered.mentions["dataset"].unique().to_pylist()
    }


def _numbered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for number, table in enumerate(tables):
        yield with_columns(table, dataset=pa.repeat(str(number), len(table)))


def _sample(artifact: Artifact, on_held_out: bool) -> Corpus:
    corpus = corpus_in(artifact)
    is_held_out = held_out_of(artifact, corpus.documents)
    if not is_held_out.any():
        return corpus
    if on_held_out:
        return corpus.of_documents(is_held_out)
    step = len(is_held_out) // MAX_TRAINED_ON + 1
    return corpus.of_documents(~is_held_out & (np.arange(len(is_held_out)) % step == 0))


def _self_labelled(texts: list[str], new: KnowledgeStore, default: Artifact | None) -> Corpus:
    """Label texts by the default's knowledge base, since a spoilt one would agree with itself.

    The new one labels them only if the default's finds nothing in them.
    """
    if default:
        trusted = knowledge_of([default])
        corpus = _labelled_by(trusted, texts, left_out=_removed_on_purpose(trusted, new))
        if len(corpus):
            return corpus
    return _labelled_by(new, texts, left_out=set())


def _removed_on_purpose(old: KnowledgeStore, new: KnowledgeStore) -> set[str]:
    """Return the entities that the new knowledge base lacks, unless they are too many."""
    removed: set[str] = set()
    for batch in old.scan_entities("entity"):
        is_gone = new.find_entities(batch["entity"].to_pylist()) < 0
        removed.update(batch["entity"].filter(is_gone).to_pylist())
    return removed if len(removed) <= MAX_REMOVED * old.entity_count else set()


def _labelled_by(knowledge: KnowledgeStore, texts: list[str], left_out: set[str]) -> Corpus:
    """Return self-labelled texts in which the names of the entities `left_out` are blanked.

    From plain text, a model that still knew them would have evidence which the other lacks.
    """
    documents = []
    for number, (text, labels) in enumerate(self_labelled(texts, knowledge)):
        characters = list(text)
        mentions = []
        for start, end, gold in labels:
            if gold in left_out:
                characters[start:end] = " " * (end - start)
            else:
                mentions.append(Mention(start, end, gold))
        documents.append(Document(str(number), "".join(characters), 1, mentions))
    return Corpus(*as_tables(documents))
