"""Blend entity vectors with words for their types (FGS2EE)."""

import pyarrow as pa

from kgel.stages.artifact_io import knowledge_of
from kgel.stages.job import Job
from modelling.data.columns import to_matrix, vector_column
from modelling.data.vectors import unit
from modelling.encoders import type_words
from modelling.encoders.config import TypeWordConfig
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    entities: Artifact,
    words: Artifact,
    vectors: Artifact,
    triples: Artifact | None,
    config: TypeWordConfig,
) -> None:
    """Write the `vectors`, blended with words from the `triples` or else from descriptions."""
    store = knowledge_of([entities])
    if triples:
        nodes = pa.concat_tables(store.scan_entities("entity", "node", "types"))
        phrase_of_row = type_words.from_classes(nodes, triples.read(t.TRIPLES))
    else:
        phrase_of_row = []
        for batch in store.scan_entities("entity", "description"):
            phrase_of_row += type_words.from_descriptions(batch)

    table = vectors.read(t.ENTITY_VECTORS)
    rows = store.find_entities(table["entity"].to_pylist())
    phrases = [phrase_of_row[row] if row >= 0 else "" for row in rows]
    word_vectors = knowledge_of([words]).words
    blended = type_words.reinforce(unit(to_matrix(table["vector"])), phrases, word_vectors, config)
    job.out.write(t.ENTITY_VECTORS, table, vector=vector_column(blended))
