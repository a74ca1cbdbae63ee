"""FGS2EE: entity vectors blended with type words."""

from kgel.stages.job import Job
from modelling.data.arrays import lists, matrix, places
from modelling.data.vectors import unit
from modelling.encoders import type_words
from modelling.encoders.config import TypeWordConfig
from modelling.knowledge.vector_table import VectorTable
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
    known, base = entities.read(t.ENTITIES), vectors.read(t.ENTITY_VECTORS)
    if triples:
        phrases = type_words.from_classes(known, triples.read(t.TRIPLES))
    else:
        phrases = type_words.from_descriptions(known)
    phrases = [phrases[row] if row >= 0 else "" for row in places(base["entity"], known["entity"])]
    table = VectorTable.of(words.read(t.WORD_VECTORS))
    rows = type_words.reinforce(unit(matrix(base["vector"])), phrases, table, config)
    job.out.write(t.ENTITY_VECTORS, base, vector=lists(rows))
