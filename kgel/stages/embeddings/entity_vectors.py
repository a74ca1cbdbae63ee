"""Train entity vectors on titles, descriptions and link contexts."""

import pyarrow as pa

from kgel.stages.artifact_io import corpus_in, knowledge_of
from kgel.stages.job import Job
from kgel_common.devices import pick_device
from modelling.data.arrays import lists
from modelling.encoders.config import EntityVectorConfig
from modelling.encoders.entity_vectors import train_entity_vectors
from modelling.knowledge.vector_table import VectorTable
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    entities: Artifact,
    words: Artifact,
    training: list[Artifact],
    config: EntityVectorConfig,
) -> None:
    job.device = pick_device(job.wanted_device)
    known = pa.concat_tables(
        knowledge_of([entities]).scan_entities("entity", "name", "description")
    )
    corpora, table = list(map(corpus_in, training)), VectorTable.of(words.read(t.WORD_VECTORS))
    names, rows = train_entity_vectors(known, corpora, table, config, job.device, job.report)
    job.out.write(t.ENTITY_VECTORS, {"entity": names, "vector": lists(rows)})
    job.notes["entities_without_a_vector"] = len(known) - len(names)
