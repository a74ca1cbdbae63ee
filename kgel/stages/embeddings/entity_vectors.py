"""Train entity vectors on titles, descriptions and link contexts."""

import pyarrow as pa

from kgel.stages.artifact_io import corpus_in, knowledge_of
from kgel.stages.job import Job
from kgel_common.devices import pick_device
from modelling.data.columns import vector_column
from modelling.encoders.config import EntityVectorConfig
from modelling.encoders.entity_vectors import train_entity_vectors
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    entities: Artifact,
    words: Artifact,
    training: list[Artifact],
    config: EntityVectorConfig,
) -> None:
    """Write a vector for each entity that has a known word.

    The entities are trained in one go, since negatives are drawn by the word counts of them all.
    """
    job.device = pick_device(job.wanted_device)
    batches = knowledge_of([entities]).scan_entities("entity", "name", "description")
    texts = pa.concat_tables(batches)
    corpora = [corpus_in(artifact) for artifact in training]
    word_vectors = knowledge_of([words]).words
    ids, vectors = train_entity_vectors(
        texts, corpora, word_vectors, config, job.device, job.report
    )
    job.out.write(t.ENTITY_VECTORS, {"entity": ids, "vector": vector_column(vectors)})
    job.notes["entities_without_a_vector"] = len(texts) - len(ids)
