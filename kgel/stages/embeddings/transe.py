"""Train TransE on the filtered triples."""

from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg.backends import open_training_backend
from kg.config import TransEConfig
from kg.graph import MIN_HELD_OUT, Graph
from kg.training import train_and_rank
from kgel.stages.job import Job
from kgel_common.errors import ModelError
from modelling.data.columns import positions_in, vector_column
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact

BRIEF_TRIPLES = 8_000_000
"""Triples trained on, over all epochs, for vectors that only analysts use: a minute at most."""
BRIEF_CHECK_DISTANCES = 50_000_000
"""Its validation triples times the nodes. Past that, ranking them takes longer than training."""


def build(
    job: Job,
    triples: Artifact,
    name: str,
    sources: tuple[str, ...] | None,
    config: TransEConfig,
    is_optional: bool,
    is_brief: bool,
) -> None:
    """Train on the triples of some sources, or of all, and write the vectors under `name`.

    If TransE `is_optional` and the project has no triples, the tables are empty.
    If it `is_brief`, a large graph gets fewer epochs and fewer validation triples.
    """
    if is_optional and not triples.files[t.TRIPLES.file]["rows"]:
        for table in (t.NODE_VECTORS, t.RELATION_VECTORS, t.EMBEDDINGS, t.EMBEDDING_CURVES):
            job.out.write(table, table.of([]))
        return
    nodes, relations, graph = _numbered(triples.read(t.TRIPLES), sources)
    if is_brief:
        config = _shortened(config, graph)
    backend = open_training_backend(job.wanted_device, graph, config)
    job.device = backend.name
    checkpoint = job.work / "checkpoint.npz"
    result, metrics = train_and_rank(graph, config, backend, checkpoint, job.report)
    job.notes |= {"triples_trained": result.triples_trained, "train_seconds": result.seconds}

    node_vectors = {"node": nodes, "vector": vector_column(result.vectors.entities)}
    relation_vectors = {"relation": relations, "vector": vector_column(result.vectors.relations)}
    summary = {
        "norm": config.norm,
        "gamma": config.gamma,
        "triples": len(result.graph.train),
        "held_out": len(result.graph.valid),
        **metrics,
    }
    curve = [asdict(epoch) for epoch in result.curve]
    job.out.write(t.NODE_VECTORS, node_vectors, embedding=name)
    job.out.write(t.RELATION_VECTORS, relation_vectors, embedding=name)
    job.out.write(t.EMBEDDINGS, t.EMBEDDINGS.of([summary]), embedding=name)
    job.out.write(t.EMBEDDING_CURVES, t.EMBEDDING_CURVES.of(curve), embedding=name)


def _shortened(config: TransEConfig, graph: Graph) -> TransEConfig:
    """Return the settings of a brief training."""
    affordable_checks = max(BRIEF_CHECK_DISTANCES // graph.entities, MIN_HELD_OUT)
    return replace(
        config,
        epochs=min(config.epochs, BRIEF_TRIPLES // len(graph.train) + 1),
        check_triples=min(config.check_triples, affordable_checks),
    )


def _numbered(
    triples: pa.Table, sources: tuple[str, ...] | None
) -> tuple[pa.ChunkedArray, pa.ChunkedArray, Graph]:
    """Return the sorted names of the nodes and the relations, and the graph in their numbers."""
    if sources is not None:
        triples = triples.filter(pc.field("source").isin(pa.array(sources, pa.string())))
    if not len(triples):
        raise ModelError(
            "no triple is left to train TransE on. Give triples in [graph.sources], or `parents` "
            "in the records: a graph's nodes must be the entities or their QIDs. "
            'To keep triples with just one such end, set graph.keep = "either"'
        )
    ends = pa.chunked_array(triples["head"].chunks + triples["tail"].chunks)
    nodes = pa.chunked_array([ends.unique().sort()])
    relations = pa.chunked_array([triples["relation"].unique().sort()])
    columns = [
        positions_in(triples["head"], nodes),
        positions_in(triples["relation"], relations),
        positions_in(triples["tail"], nodes),
    ]
    return nodes, relations, Graph(len(nodes), len(relations), np.stack(columns, axis=1))
