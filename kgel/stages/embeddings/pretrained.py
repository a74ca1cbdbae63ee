"""Take TransE's vectors from files, for the entities that have one."""

from pathlib import Path

import numpy as np

from etl.errors import InputError
from etl.knowledge.resolver import match_nodes
from etl.triples.pretrained import read_pretrained
from kg.config import TransEConfig
from kgel.stages.job import Job
from modelling.data.columns import vector_column
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(job: Job, entities: Artifact, name: str, folder: Path, config: TransEConfig) -> None:
    """Write the embedding `name` from the model in `folder`. `config` fills in what it omits."""
    model = read_pretrained(folder, config.dim, job.read_log)
    known = entities.read(t.ENTITIES, "entity", "node")
    rows, nodes = match_nodes(model.nodes, known)
    if not len(rows):
        raise InputError(f"{folder} has no vector for any entity of the knowledge base")

    node_rows = np.array(model.node_rows[rows], np.float32)
    relation_rows = np.array(model.relation_rows, np.float32)
    if node_rows.shape[1:] != relation_rows.shape[1:] or node_rows.ndim != 2:
        raise InputError(f"{folder}: entity and relation vectors differ in size")
    if not (np.isfinite(node_rows).all() and np.isfinite(relation_rows).all()):
        raise InputError(f"{folder} has vectors that are not finite")

    node_vectors = {"node": nodes, "vector": vector_column(node_rows)}
    relation_vectors = {"relation": model.relations, "vector": vector_column(relation_rows)}
    parameters = {"norm": model.norm or config.norm, "gamma": model.gamma or config.gamma}
    job.out.write(t.NODE_VECTORS, node_vectors, embedding=name)
    job.out.write(t.RELATION_VECTORS, relation_vectors, embedding=name)
    job.out.write(t.EMBEDDINGS, t.EMBEDDINGS.of([parameters]), embedding=name)
    job.notes["entities_without_a_vector"] = len(known["node"].unique()) - len(nodes)
