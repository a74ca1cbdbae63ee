"""Keep what Wikidata says of the knowledge base's items: a graph, and their classes and names."""

from pathlib import Path
from typing import Literal

import pyarrow as pa

from kgel.stages.artifact_io import qids_in
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.sql import pieces, scratch
from warehouse.store.artifacts import Artifact


def build(
    job: Job, read: Artifact, sources: list[Artifact], keep: Literal["both", "either"]
) -> None:
    """Filter the items and facts in `read` to the QIDs that `sources` hold."""
    with scratch(
        job.work / "spill", items=read.file(interim.ITEMS), facts=read.file(interim.FACTS)
    ) as db:
        db.register("qids", pa.table({"qid": qids_in(sources)}))
        sql = Path(__file__).with_suffix(".sql").read_text()
        db.execute(sql.replace("{and_or}", "AND" if keep == "both" else "OR"))
        for table in (interim.NODES, interim.RELATIONS, interim.EDGES, interim.DESCRIBED):
            job.out.stream(table, pieces(db, f"FROM {table.name} ORDER BY ALL"))
