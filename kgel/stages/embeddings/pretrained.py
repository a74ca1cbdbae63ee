"""Take TransE's vectors from files, for the entities that have one."""

from pathlib import Path

import numpy as np

from etl.errors import InputError
from etl.triples.pretrained import read_pretrained
from kg.config import TransEConfig
from kgel.stages.job import Job
from modelling.data.arrays import lists, places
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(job: Job, entities: Artifact, name: str, folder: Path, config: TransEConfig) -> None:
    given, known = read_pretrained(folder, config.dim, job.read_log), entities.read(t.ENTITIES)
    entity = places(given.nodes, known["node"])
    if not (entity >= 0).any():
        entity = places(given.nodes, known["entity"])
    rows = np.flatnonzero(entity >= 0)
    nodes = known["node"].take(entity[rows])
    first = np.unique(places(nodes, nodes), return_index=True)[1]
    if not len(rows):
        raise InputError(f"{folder} has no vector for any entity of the knowledge base")

    node_rows, relation_rows = (
        np.array(matrix, np.float32)
        for matrix in (given.node_rows[rows[first]], given.relation_rows)
    )
    if node_rows.shape[1:] != relation_rows.shape[1:] or node_rows.ndim != 2:
        raise InputError(f"{folder}: entity and relation vectors differ in size")
    if not (np.isfinite(node_rows).all() and np.isfinite(relation_rows).all()):
        raise InputError(f"{folder} has vectors that are not finite")
    facts = {"norm": given.norm or config.norm, "gamma": given.gamma or config.gamma}
    relations = {"relation": given.relations, "vector": lists(relation_rows)}
    job.out.write(
        t.NODE_VECTORS, {"node": nodes.take(first), "vector": lists(node_rows)}, embedding=name
    )
    job.out.write(t.RELATION_VECTORS, relations, embedding=name)
    job.out.write(t.EMBEDDINGS, t.EMBEDDINGS.of([facts]), embedding=name)
    job.notes["entities_without_a_vector"] = len(known["node"].unique()) - len(first)
