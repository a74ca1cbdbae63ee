"""Views of artifacts that several stages need."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from modelling.corpus import Corpus
from warehouse import tables as t
from warehouse.artifacts import Artifact

KNOWLEDGE = (
    t.ENTITIES, t.ALIASES, t.TRIPLES, t.WORD_VECTORS, t.MENTION_WORD_VECTORS, t.ENTITY_VECTORS,
    t.NODE_VECTORS, t.RELATION_VECTORS, t.EMBEDDINGS,
)  # fmt: skip


def corpus_in(artifact: Artifact) -> Corpus:
    return Corpus(*map(artifact.read, (t.DOCUMENTS, t.MENTIONS, t.CANDIDATES)))


def redirects_in(artifact: Artifact | None) -> pa.Table:
    return artifact.read(t.REDIRECTS) if artifact else t.REDIRECTS.of([])


def knowledge_files(artifacts: Iterable[Artifact]) -> dict[str, Path]:
    """The tables that a linker reads, by name."""
    return {
        table.name: artifact.file(table)
        for artifact in artifacts
        for table in KNOWLEDGE
        if table.file in artifact.files
    }
