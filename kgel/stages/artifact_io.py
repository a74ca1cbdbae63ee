"""Views of artifacts that several stages need."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modelling.data.corpus import Corpus
from modelling.knowledge.store import KnowledgeStore
from modelling.text.normaliser import QUALIFIED
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact, Draft

UNQUALIFIED = f"CREATE MACRO unqualified(name) AS regexp_replace(name, '{QUALIFIED}', '\\1')"
BASE = (t.ENTITIES, interim.REDIRECTS, interim.TYPE_NAMES, t.ALIASES, interim.USAGE, t.TRIPLES)
"""The knowledge that does not depend on a model."""
KNOWLEDGE = (
    *BASE, t.WORD_VECTORS, interim.MENTION_WORD_VECTORS, t.ENTITY_VECTORS,
    t.NODE_VECTORS, t.RELATION_VECTORS, t.EMBEDDINGS,
)  # fmt: skip


def corpus_in(artifact: Artifact) -> Corpus:
    return Corpus(*map(artifact.read, (t.DOCUMENTS, t.MENTIONS, t.CANDIDATES)))


def held_out_of(artifact: Artifact, documents: pa.Table) -> np.ndarray:
    """Return whether each of a corpus's documents is kept out of training."""
    if interim.HELD_OUT.file not in artifact.files:
        return np.zeros(len(documents), bool)
    held_out = artifact.read(interim.HELD_OUT)["doc_id"].combine_chunks()
    return np.array(pc.is_in(documents["doc_id"], held_out), bool)


def share_held_out(out: Draft, corpus: Artifact) -> None:
    """Pass on a corpus's list of held-out documents, if it has one."""
    if interim.HELD_OUT.file in corpus.files:
        out.share(corpus, interim.HELD_OUT.file)


def write_corpus(out: Draft, corpus: Corpus, dataset: str) -> None:
    out.write(t.DOCUMENTS, corpus.documents, dataset=dataset)
    out.write(t.MENTIONS, corpus.mentions, dataset=dataset)
    out.write(t.CANDIDATES, corpus.candidates, dataset=dataset)


def qids_in(artifacts: Iterable[Artifact]) -> pa.Array:
    """Those of the records and the mappings, in order."""
    columns = [
        chunk
        for artifact in artifacts
        for table in (interim.RECORDS, t.MAPPINGS)
        if table.file in artifact.files
        for chunk in artifact.read(table, "qid")["qid"].chunks
    ]
    return pa.chunked_array(columns, pa.string()).unique().drop_null().sort()


def described_in(wikidata: Artifact | None) -> pa.Table:
    return wikidata.read(interim.DESCRIBED) if wikidata else interim.DESCRIBED.of([])


def knowledge_files(artifacts: Iterable[Artifact]) -> dict[str, Path]:
    """The tables that a linker reads, by name."""
    return {
        table.name: artifact.file(table)
        for artifact in artifacts
        for table in KNOWLEDGE
        if table.file in artifact.files
    }


def knowledge_of(artifacts: Iterable[Artifact]) -> KnowledgeStore:
    return KnowledgeStore.in_files(knowledge_files(artifacts))


def share_knowledge(out: Draft, artifacts: Iterable[Artifact]) -> None:
    for artifact in artifacts:
        out.share(artifact, *(file.name for file in knowledge_files([artifact]).values()))
