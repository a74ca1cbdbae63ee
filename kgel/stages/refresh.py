"""Give a packaged model a new knowledge base. Its weights and its word vectors stay."""

import pyarrow as pa
import pyarrow.compute as pc

from kgel.job import Job
from kgel.stages._tables import BASE, knowledge_of
from modelling.arrays import lists
from warehouse import tables as t
from warehouse.artifacts import Artifact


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

    from modelling.vectors.config import EntityVectorConfig
    from modelling.vectors.entities import train_entity_vectors

    lacking = added.filter(~pc.field("entity").isin(vectors["entity"]))
    names, rows = train_entity_vectors(lacking, [], old.words, EntityVectorConfig(epochs=0), "cpu")
    more = pa.table([names, lists(rows)], t.ENTITY_VECTORS.names).cast(vectors.schema)
    job.out.write(t.ENTITY_VECTORS, pa.concat_tables([vectors, more]))
