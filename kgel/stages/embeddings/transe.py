"""Train TransE on the filtered triples."""

from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kg.backends import open_backend
from kg.config import TransEConfig
from kg.graph import Graph
from kgel.stages.embeddings._training import train_and_rank
from kgel.stages.job import Job
from kgel_common.errors import ModelError
from modelling.data.arrays import lists, places
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job, triples: Artifact, name: str, sources: tuple[str, ...] | None, config: TransEConfig
) -> None:
    nodes, relations, graph = _numbered(triples.read(t.TRIPLES), sources)
    backend = open_backend(job.wanted_device)
    trained, scores = train_and_rank(
        graph, config, backend, job.work / "checkpoint.npz", job.report
    )
    job.device = backend.name
    job.notes |= {"triples_trained": trained.triples_trained, "train_seconds": trained.seconds}

    vectors, split = trained.vectors, trained.graph
    facts = {"norm": config.norm, "gamma": config.gamma, **scores}
    facts |= {"triples": len(split.train), "held_out": len(split.valid)}
    curve = t.EMBEDDING_CURVES.of([asdict(epoch) for epoch in trained.curve])
    job.out.write(
        t.NODE_VECTORS, {"node": nodes, "vector": lists(vectors.entities)}, embedding=name
    )
    job.out.write(
        t.RELATION_VECTORS,
        {"relation": relations, "vector": lists(vectors.relations)},
        embedding=name,
    )
    job.out.write(t.EMBEDDINGS, t.EMBEDDINGS.of([facts]), embedding=name)
    job.out.write(t.EMBEDDING_CURVES, curve, embedding=name)


def _numbered(
    triples: pa.Table, sources: tuple[str, ...] | None
) -> tuple[pa.ChunkedArray, pa.ChunkedArray, Graph]:
    if sources is not None:
        triples = triples.filter(pc.field("source").isin(pa.array(sources, pa.string())))
    if not len(triples):
        raise ModelError(
            "no triple is left to train TransE on: a graph's nodes must be the entities or their "
            'QIDs. To keep triples with just one such end, set graph.keep = "either"'
        )
    ends = pa.chunked_array(triples["head"].chunks + triples["tail"].chunks)
    nodes, relations = (pa.chunked_array([c.unique().sort()]) for c in (ends, triples["relation"]))
    columns = (("head", nodes), ("relation", relations), ("tail", nodes))
    ids = np.stack([places(triples[column], names) for column, names in columns], axis=1)
    return nodes, relations, Graph(len(nodes), len(relations), ids)
