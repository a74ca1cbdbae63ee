"""Write vectors as other tools lay them out."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kg import dgl_file
from kg.graph import HEAD, RELATION, TAIL
from kg.vectors import Vectors
from kgel_common.arrays import Ints
from kgel_common.errors import ModelError


@dataclass(frozen=True)
class NamedGraph:
    """A graph and its vectors, with the names that its numbers stand for."""

    name: str
    nodes: Sequence[str]
    relations: Sequence[str]
    vectors: Vectors
    triples: Ints
    """`[triples, 3]`: head, relation and tail."""


def write_dglke(graph: NamedGraph, folder: Path) -> None:
    """Write what `dglke_train` saves, with the id maps beside it."""
    vectors = graph.vectors
    model = f"TransE_l{vectors.norm}"
    np.save(folder / f"{graph.name}_{model}_entity.npy", vectors.entities)
    np.save(folder / f"{graph.name}_{model}_relation.npy", vectors.relations)
    _write_id_maps(graph, folder)
    config = {
        "dataset": graph.name,
        "model_name": model,
        "hidden_dim": vectors.entities.shape[1],
        "gamma": vectors.gamma,
        "double_ent": False,
        "double_rel": False,
        "emp_file": "entities.tsv",
        "rmap_file": "relations.tsv",
    }
    (folder / "config.json").write_text(json.dumps(config, indent=1))


def write_openke(graph: NamedGraph, folder: Path) -> None:
    """Write the files of OpenKE's releases: id maps, triples, and bare float32 vectors."""
    for kind, names, rows in (
        ("entity", graph.nodes, graph.vectors.entities),
        ("relation", graph.relations, graph.vectors.relations),
    ):
        entries = (f"{name}\t{number}" for number, name in enumerate(names))
        _write_lines(folder / f"{kind}2id.txt", [str(len(names)), *entries])
        rows.astype("<f4").tofile(folder / f"{kind}2vec.bin")
    triples = graph.triples[:, [HEAD, TAIL, RELATION]]
    np.savetxt(folder / "triple2id.txt", triples, "%d", "\t", header=str(len(triples)), comments="")


def write_dgl(graph: NamedGraph, folder: Path) -> None:
    """Write id maps, and a `graph.bin` that has `ndata["vector"]` and `edata["relation"]`."""
    dgl_file.write_graph(
        folder / "graph.bin",
        ends=(graph.triples[:, HEAD], graph.triples[:, TAIL]),
        nodes=len(graph.nodes),
        ndata={"vector": graph.vectors.entities},
        edata={"relation": graph.triples[:, RELATION].astype(np.int64)},
        labels={"relation_vectors": graph.vectors.relations},
    )
    _write_id_maps(graph, folder)


def _write_id_maps(graph: NamedGraph, folder: Path) -> None:
    for file, names in (("entities.tsv", graph.nodes), ("relations.tsv", graph.relations)):
        _write_lines(folder / file, (f"{number}\t{name}" for number, name in enumerate(names)))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write lines of at most two fields, and refuse a name that would break them up."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for line in lines:
            if "\n" in line or line.count("\t") > 1:
                raise ModelError(f"{path.name} cannot hold a name with a tab or line end: {line!r}")
            file.write(line + "\n")


class Layout(NamedTuple):
    """A way to lay vectors out in a folder."""

    write: Callable[[NamedGraph, Path], None]
    patterns: tuple[str, ...]
    """Match the files that belong to it."""


_ID_MAPS = ("entities.tsv", "relations.tsv")
LAYOUTS = {
    "dglke": Layout(write_dglke, ("*_TransE_l?_*.npy", "config.json", "metrics.json", *_ID_MAPS)),
    "openke": Layout(
        write_openke, ("entity2id.txt", "relation2id.txt", "triple2id.txt", "*2vec.bin")
    ),
    "dgl": Layout(write_dgl, ("graph.bin", *_ID_MAPS)),
}
"""The layouts, by the names that users choose them by."""
