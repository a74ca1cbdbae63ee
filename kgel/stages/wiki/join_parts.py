"""Put the tables of a stage's parts end to end."""

from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(job: Job, parts: list[Artifact]) -> None:
    """Write each table that the parts have as one. A single part is shared and not copied."""
    if len(parts) == 1:
        job.out.share(parts[0], *parts[0].files)
        return
    for table in (interim.PAGES, interim.ANCHORS, interim.ITEMS, interim.FACTS):
        if table.file in parts[0].files:
            job.out.stream(table, (rows for part in parts for rows in part.pieces(table)))
