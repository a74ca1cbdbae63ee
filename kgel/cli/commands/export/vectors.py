"""`kgel export dglke`, `openke` and `dgl`: write TransE's vectors for other tools."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from kg.export import LAYOUTS, NamedGraph
from kg.vectors import Vectors
from kgel.cli.commands.outputs import replacing_files
from kgel.errors import ProjectError
from modelling.data.columns import positions_in, to_matrix
from warehouse import catalog
from warehouse.sql import Connection
from warehouse.store.workspace import Workspace


def export_vectors(workspace: Workspace, layout: str, embedding: str, out: Path) -> None:
    """Write the published vectors of the stage `embedding`, and their triples, into `out`."""
    with catalog.connect(workspace) as db:
        graph = _published_graph(db, embedding)
    write, patterns = LAYOUTS[layout]
    with replacing_files(out, patterns) as draft:
        write(graph, draft)
    print(f"Wrote {len(graph.nodes):,} nodes and {len(graph.relations):,} relations to {out}")


def _published_graph(db: Connection, embedding: str) -> NamedGraph:
    norm, gamma = _norm_and_gamma(db, embedding)
    nodes = _vectors(db, "node", embedding)
    relations = _vectors(db, "relation", embedding)
    query = "SELECT DISTINCT head, relation, tail FROM triples ORDER BY ALL"
    triples = db.sql(query).to_arrow_table()
    heads = positions_in(triples["head"], nodes["node"])
    tails = positions_in(triples["tail"], nodes["node"])
    ids = np.stack([heads, positions_in(triples["relation"], relations["relation"]), tails], axis=1)
    has_vectors = (ids >= 0).all(axis=1)  # A name that has no vector has the place -1.
    return NamedGraph(
        name=embedding,
        nodes=nodes["node"].to_pylist(),
        relations=relations["relation"].to_pylist(),
        vectors=Vectors(to_matrix(nodes["vector"]), to_matrix(relations["vector"]), norm, gamma),
        triples=ids[has_vectors],
    )


def _norm_and_gamma(db: Connection, embedding: str) -> tuple[int, float]:
    rows = db.sql("SELECT embedding, norm, gamma FROM embeddings").fetchall()
    published = {name: (norm, gamma) for name, norm, gamma in rows}
    if embedding not in published:
        hint = f"; there are {', '.join(published)}" if published else ": run `kgel build transe`"
        raise ProjectError(f"no vectors named {embedding!r} are published{hint}")
    return published[embedding]


def _vectors(db: Connection, kind: str, embedding: str) -> pa.Table:
    """Return the names and vectors of the `kind` node or relation, in the order of the names."""
    query = f"SELECT {kind}, vector FROM {kind}_vectors WHERE embedding = ? ORDER BY {kind}"
    return db.sql(query, params=[embedding]).to_arrow_table()
