"""Filter each source of triples to the knowledge base."""

import logging
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from etl.triples.filter import filter_triples
from kgel.config.settings.sources import PARENTS_SOURCE
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact

log = logging.getLogger("kgel")
_OF_PARENTS = f"""
    SELECT DISTINCT
        child.node AS head, 'parent' AS relation, coalesce(known.node, parent) AS tail,
        '{PARENTS_SOURCE}' AS source
    FROM parents
    JOIN entities child USING (entity)
    LEFT JOIN entities known ON known.entity = parent
    WHERE parent <> child.entity AND (known.entity IS NOT NULL OR getvariable('keep') = 'either')
"""


def build(
    job: Job,
    entities: Artifact,
    graphs: list[Artifact],
    sources: list[str],
    keep: Literal["both", "either"],
) -> None:
    """Write the triples kept from each graph and from parents, and the QIDs that no graph has."""
    absent = entities.read(t.ENTITIES).filter(pc.field("qid").is_valid())
    mapped = len(absent)
    kept = [_of_parents(job, entities, keep)]
    for source, graph in zip(sources, graphs, strict=True):
        with scratch(
            job.work / "spill",
            nodes=graph.file(interim.NODES),
            relations=graph.file(interim.RELATIONS),
            edges=graph.file(interim.EDGES),
            entities=entities.file(t.ENTITIES),
            redirects=entities.file(interim.REDIRECTS),
        ) as db:
            triples, in_graph = filter_triples(db, keep)
        kept.append(triples.append_column("source", pa.repeat(source, len(triples))))
        absent = absent.filter(~pc.field("node").isin(in_graph["node"].combine_chunks()))
        job.notes[f"triples_from_{source}"] = len(triples)
        if not len(triples):
            log.warning(
                "no triple of %s is kept: are its nodes the entities or their QIDs?", source
            )

    if not graphs:
        absent = absent.slice(0, 0)
    triples = pa.concat_tables(kept)
    if PARENTS_SOURCE in sources:  # A file of that name may repeat the records.
        triples = triples.group_by(triples.column_names).aggregate([])
    job.out.write(t.TRIPLES, triples)
    job.out.write(t.ABSENT_QIDS, absent)
    job.notes["triples_read"] = sum(graph.files[interim.EDGES.file]["rows"] for graph in graphs)
    job.notes["absent_qids"] = len(absent)
    if len(absent):
        log.info(
            "%d of %d mapped QIDs are not in the graph: see `absent_qids`", len(absent), mapped
        )


def _of_parents(job: Job, entities: Artifact, keep: str) -> pa.Table:
    """Return a triple from each entity to each of the parents that its record gives."""
    views = {"parents": entities.file(interim.PARENTS), "entities": entities.file(t.ENTITIES)}
    with scratch(job.work / "spill", **views) as db:
        db.execute("SET VARIABLE keep = ?", [keep])
        triples = db.sql(_OF_PARENTS).to_arrow_table()
    given = entities.files[interim.PARENTS.file]["rows"]
    if given:
        job.notes[f"triples_from_{PARENTS_SOURCE}"] = len(triples)
    if given and not len(triples):
        log.warning("no parent in the records is kept: are they the ids of other entities?")
    return triples
