"""Give a packaged model a new knowledge base. Its weights and its word vectors stay."""

import pyarrow as pa
import pyarrow.compute as pc

from kgel.stages.artifact_io import BASE, knowledge_of
from kgel.stages.job import Job
from modelling.data.arrays import lists
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(job: Job, package: Artifact, knowledge: list[Artifact]) -> None:
    """`knowledge` is the stages that hold it, or another package."""
    for artifact in knowledge:
        job.out.share(artifact, *(table.file for table in BASE if table.file in artifact.files))
    job.out.share(
        package, *package.files.keys() - {table.file for table in (*BASE, t.ENTITY_VECTORS)}
    )
    old, entities = knowledge_of([package]), knowledge_of(knowledge).entities
    added = entities.filter(~pc.field("entity").isin(old.entities["entity"]))
    job.notes["entities_added"] = len(added)
    if (vectors := old.table(t.ENTITY_VECTORS.name)) is None:
        return

    from modelling.encoders.config import EntityVectorConfig
    from modelling.encoders.entity_vectors import train_entity_vectors

    lacking = added.filter(~pc.field("entity").isin(vectors["entity"]))
    names, rows = train_entity_vectors(lacking, [], old.words, EntityVectorConfig(epochs=0), "cpu")
    more = pa.table([names, lists(rows)], t.ENTITY_VECTORS.names).cast(vectors.schema)
    job.out.write(t.ENTITY_VECTORS, pa.concat_tables([vectors, more]))
