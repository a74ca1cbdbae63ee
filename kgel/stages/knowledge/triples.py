"""Filter each source of triples to the knowledge base."""

import logging
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from etl.triples.filter import filter_triples
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact

log = logging.getLogger("kgel")


def build(
    job: Job,
    entities: Artifact,
    graphs: list[Artifact],
    sources: list[str],
    keep: Literal["both", "either"],
) -> None:
    """Write the triples kept from each source's graph, and the entities whose QIDs none has."""
    absent = entities.read(t.ENTITIES).filter(pc.field("qid").is_valid())
    mapped = len(absent)
    kept = []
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

    job.out.write(t.TRIPLES, pa.concat_tables(kept))
    job.out.write(t.ABSENT_QIDS, absent)
    job.notes["triples_read"] = sum(graph.files[interim.EDGES.file]["rows"] for graph in graphs)
    job.notes["absent_qids"] = len(absent)
    if len(absent):
        log.info(
            "%d of %d mapped QIDs are not in the graph: see `absent_qids`", len(absent), mapped
        )
