"""Give a packaged model a new knowledge base. Its weights and its word vectors stay."""

import pyarrow as pa
import pyarrow.compute as pc

from kgel.stages.artifact_io import knowledge_of
from kgel.stages.job import Job
from modelling.data.columns import vector_column
from modelling.encoders.config import EntityVectorConfig
from modelling.knowledge.store import KnowledgeStore
from modelling.knowledge.vector_table import VectorTable
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(job: Job, package: Artifact, knowledge: list[Artifact]) -> None:
    """Write the package with the base tables of `knowledge`: some stages, or another package."""
    base_files = {table.file for table in interim.KNOWLEDGE_BASE}
    for artifact in knowledge:
        job.out.share(artifact, *base_files & artifact.files.keys())
    rewritten = {t.ENTITY_VECTORS.file, interim.NAME_VECTORS.file}
    job.out.share(package, *package.files.keys() - base_files - rewritten)

    old = knowledge_of([package])
    added = _added_entities(old, knowledge_of(knowledge))
    job.notes["entities_added"] = len(added)
    if old.has("entity_vectors"):
        vectors = package.read(t.ENTITY_VECTORS)
        job.out.write(t.ENTITY_VECTORS, _with_vectors_for(added, vectors, old.words))
    if interim.NAME_VECTORS.file in package.files:
        from modelling.encoders.name_encoder import refreshed_vectors

        job.out.write(interim.NAME_VECTORS, refreshed_vectors(old, knowledge_of(knowledge)))


def _added_entities(old: KnowledgeStore, new: KnowledgeStore) -> pa.Table:
    """Return the id, name and description of each entity that only `new` has."""
    batches = [
        batch.filter(old.find_entities(batch["entity"].to_pylist()) < 0)
        for batch in new.scan_entities("entity", "name", "description")
    ]
    return pa.concat_tables(batches)


def _with_vectors_for(entities: pa.Table, vectors: pa.Table, words: VectorTable) -> pa.Table:
    """Return `vectors`, and for each of the `entities` that they lack, the mean of its words."""
    from modelling.encoders.entity_vectors import train_entity_vectors

    lacking = entities.filter(~pc.field("entity").isin(vectors["entity"]))
    ids, rows = train_entity_vectors(lacking, [], words, EntityVectorConfig(epochs=0), "cpu")
    added = pa.table([ids, vector_column(rows)], t.ENTITY_VECTORS.names).cast(vectors.schema)
    return pa.concat_tables([vectors, added])
