"""Copy one part of the knowledge base from the model that a project starts from."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from kgel.stages.job import Job
from modelling import model_files
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.schema.declaration import Table

TABLES_OF_PART = {
    "entities": (t.ENTITIES, interim.REDIRECTS, interim.TYPE_NAMES),
    "triples": (t.TRIPLES,),
    "detector": interim.DETECTOR,
    "link_vectors": (interim.TERM_VECTORS, interim.LINK_VECTORS),
    "context_encoder": (interim.CONTEXT_ENCODER,),
    "word_vectors": (t.WORD_VECTORS,),
}
NEVER_ABSENT = (interim.REDIRECTS, t.TRIPLES)
"""Later stages read these, so they are written even if they are empty."""


def build(job: Job, folder: Path, part: str) -> None:
    """Write the tables of that part, as far as the model in `folder` has them."""
    model_files.require_starting_point(folder)
    copy_tables(job, folder, TABLES_OF_PART[part])


def copy_tables(job: Job, folder: Path, tables: Iterable[Table]) -> None:
    """Write those of some tables that a model's folder has."""
    for table in tables:
        if (folder / table.file).exists():
            batches = pq.ParquetFile(folder / table.file).iter_batches()
            job.out.stream(table, (pa.Table.from_batches([batch]) for batch in batches))
        elif table in NEVER_ABSENT:
            job.out.stream(table, [])
