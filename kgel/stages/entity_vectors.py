"""Train entity vectors on titles, descriptions and link contexts."""

from kg.backend import pick_device
from kgel.job import Job
from kgel.stages._tables import corpus_in, knowledge_of
from modelling.arrays import lists
from modelling.knowledge import Embeddings
from modelling.vectors.config import EntityVectorConfig
from modelling.vectors.entities import train_entity_vectors
from warehouse import tables as t
from warehouse.artifacts import Artifact


def build(
    job: Job,
    entities: Artifact,
    words: Artifact,
    training: list[Artifact],
    config: EntityVectorConfig,
) -> None:
    job.device, known = pick_device(job.wanted_device), knowledge_of([entities]).entities
    corpora, table = list(map(corpus_in, training)), Embeddings.of(words.read(t.WORD_VECTORS))
    names, rows = train_entity_vectors(known, corpora, table, config, job.device, job.report)
    job.out.write(t.ENTITY_VECTORS, {"entity": names, "vector": lists(rows)})
    job.notes["entities_without_a_vector"] = len(known) - len(names)
