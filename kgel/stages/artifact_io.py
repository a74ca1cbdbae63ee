"""Read and write what several stages find in artifacts: corpora, and a linker's knowledge."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge.resolver import resolve
from modelling.data.columns import with_columns
from modelling.data.corpus import Corpus
from modelling.knowledge.arrow_store import ArrowStore
from modelling.knowledge.store import KnowledgeStore
from modelling.text.normaliser import QUALIFIED
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact, Draft

UNQUALIFIED = f"CREATE MACRO unqualified(name) AS regexp_replace(name, '{QUALIFIED}', '\\1')"
"""`modelling.text.normaliser.unqualified`, for SQL."""
VECTORS = (
    t.WORD_VECTORS,
    interim.MENTION_WORD_VECTORS,
    t.ENTITY_VECTORS,
    t.NODE_VECTORS,
    t.RELATION_VECTORS,
    t.EMBEDDINGS,
    interim.CONTEXT_ENCODER,
    interim.NAME_ENCODER,
    interim.NAME_FEATURES,
    interim.NAME_VECTORS,
)
"""The tables of a knowledge store that depend on the model."""


def corpus_in(artifact: Artifact) -> Corpus:
    """Read the corpus in an artifact."""
    return Corpus(
        artifact.read(t.DOCUMENTS), artifact.read(t.MENTIONS), artifact.read(t.CANDIDATES)
    )


def resolved_corpus(corpus: Corpus, redirects: pa.Table) -> Corpus:
    """Return a corpus whose labels and candidates are entities, in place of titles as spelt."""
    mentions = with_columns(corpus.mentions, gold=resolve(corpus.mentions["gold"], redirects))
    entities = resolve(corpus.candidates["entity"], redirects)
    return Corpus(corpus.documents, mentions, with_columns(corpus.candidates, entity=entities))


def write_corpus(out: Draft, corpus: Corpus, dataset: str) -> None:
    """Write a corpus's three tables, under the name `dataset`."""
    out.write(t.DOCUMENTS, corpus.documents, dataset=dataset)
    out.write(t.MENTIONS, corpus.mentions, dataset=dataset)
    out.write(t.CANDIDATES, corpus.candidates, dataset=dataset)


def held_out_of(artifact: Artifact, documents: pa.Table) -> np.ndarray:
    """Return whether each of a corpus's documents is kept out of training."""
    if interim.HELD_OUT.file not in artifact.files:
        return np.zeros(len(documents), bool)
    held_out = artifact.read(interim.HELD_OUT)["doc_id"].combine_chunks()
    return np.array(pc.is_in(documents["doc_id"], held_out), bool)


def without_held_out(artifact: Artifact, corpus: Corpus | None = None) -> Corpus:
    """Return an artifact's corpus, or a `corpus` of its documents, without the held-out ones."""
    corpus = corpus_in(artifact) if corpus is None else corpus
    is_held_out = held_out_of(artifact, corpus.documents)
    return corpus.of_documents(~is_held_out) if is_held_out.any() else corpus


def share_held_out(out: Draft, corpus: Artifact) -> None:
    """Pass on a corpus's list of held-out documents, if it has one."""
    if interim.HELD_OUT.file in corpus.files:
        out.share(corpus, interim.HELD_OUT.file)


def qids_in(artifacts: Iterable[Artifact]) -> pa.Array:
    """Return the distinct QIDs of the entity records and the mappings in some artifacts, sorted."""
    chunks = []
    for artifact in artifacts:
        for table in (interim.RECORDS, t.MAPPINGS):
            if table.file in artifact.files:
                chunks += artifact.read(table, "qid")["qid"].chunks
    return pa.chunked_array(chunks, pa.string()).unique().drop_null().sort()


def described_in(wikidata: Artifact | None) -> pa.Table:
    """Read Wikidata's descriptions, types and aliases. With no artifact, the table is empty."""
    return wikidata.read(interim.DESCRIBED) if wikidata else interim.DESCRIBED.of([])


def knowledge_of(artifacts: Iterable[Artifact]) -> KnowledgeStore:
    """Return a knowledge store over the tables in some artifacts."""
    files: dict[str, Path] = {}
    for artifact in artifacts:
        files |= _knowledge_files(artifact)
    return ArrowStore(files)


def share_knowledge(out: Draft, artifacts: Iterable[Artifact]) -> None:
    """Pass on the tables in some artifacts that a knowledge store reads."""
    for artifact in artifacts:
        out.share(artifact, *(file.name for file in _knowledge_files(artifact).values()))


def _knowledge_files(artifact: Artifact) -> dict[str, Path]:
    tables = [
        table for table in (*interim.KNOWLEDGE_BASE, *VECTORS) if table.file in artifact.files
    ]
    return {table.name: artifact.file(table) for table in tables}
