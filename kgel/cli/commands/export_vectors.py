"""`kgel export dglke`, `openke` and `dgl`"""

from pathlib import Path

import numpy as np

from kg.export import LAYOUTS, NamedGraph
from kg.vectors import Vectors
from kgel.cli.commands.outputs import filling
from kgel.errors import ProjectError
from modelling.data.arrays import matrix, places
from warehouse import catalog
from warehouse.store.workspace import Workspace


def export_vectors(workspace: Workspace, layout: str, embedding: str, out: Path) -> None:
    with catalog.connect(workspace) as db:
        facts = {
            e: rest
            for e, *rest in db.sql("SELECT embedding, norm, gamma FROM embeddings").fetchall()
        }
        if embedding not in facts:
            others = f"; there are {', '.join(facts)}" if facts else ": run `kgel build transe`"
            raise ProjectError(f"no vectors named {embedding!r} are published{others}")
        nodes, relations = (
            db.sql(
                f"SELECT {kind}, vector FROM {kind}_vectors WHERE embedding = ? ORDER BY 1",
                params=[embedding],
            ).to_arrow_table()
            for kind in ("node", "relation")
        )
        triples = db.sql(
            "SELECT DISTINCT head, relation, tail FROM triples ORDER BY ALL"
        ).to_arrow_table()

    names = nodes["node"], relations["relation"], nodes["node"]
    ids = np.stack([places(*pair) for pair in zip(triples.columns, names, strict=True)], axis=1)
    graph = NamedGraph(
        name=embedding,
        nodes=nodes["node"].to_pylist(),
        relations=relations["relation"].to_pylist(),
        vectors=Vectors(matrix(nodes["vector"]), matrix(relations["vector"]), *facts[embedding]),
        triples=ids[(ids >= 0).all(axis=1)],
    )
    write, patterns = LAYOUTS[layout]
    with filling(out, patterns) as draft:
        write(graph, draft)
    print(f"Wrote {len(nodes):,} nodes and {len(relations):,} relations to {out}")
