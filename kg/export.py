"""Write vectors as other tools lay them out."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kg.vectors import Vectors
from kgel_common.arrays import Ints
from kgel_common.errors import ModelError


@dataclass(frozen=True)
class NamedGraph:
    name: str
    nodes: Sequence[str]
    relations: Sequence[str]
    vectors: Vectors
    triples: Ints


def write_dglke(graph: NamedGraph, folder: Path) -> None:
    """What `dglke_train` saves, with the id maps beside it."""
    vectors, model = graph.vectors, f"TransE_l{graph.vectors.norm}"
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
    """The files of OpenKE's releases: id maps, triples, and bare float32 vectors."""
    for kind, names, rows in (
        ("entity", graph.nodes, graph.vectors.entities),
        ("relation", graph.relations, graph.vectors.relations),
    ):
        entries = (f"{name}\t{at}" for at, name in enumerate(names))
        _write_lines(folder / f"{kind}2id.txt", [str(len(names)), *entries])
        rows.astype("<f4").tofile(folder / f"{kind}2vec.bin")
    triples, count = graph.triples[:, [0, 2, 1]], str(len(graph.triples))
    np.savetxt(folder / "triple2id.txt", triples, "%d", "\t", header=count, comments="")


def write_dgl(graph: NamedGraph, folder: Path) -> None:
    """`graph.bin` for `dgl.load_graphs`: `ndata["vector"]`, `edata["relation"]`, and id maps."""
    os.environ.setdefault("DGLBACKEND", "pytorch")
    try:
        import dgl
    except ImportError:
        raise ModelError('a DGL graph needs the `dgl` extra: pip install ".[dgl]"') from None
    import torch

    head, relation, tail = torch.tensor(graph.triples).T.contiguous()
    saved = dgl.graph((head, tail), num_nodes=len(graph.nodes))
    saved.ndata["vector"], saved.edata["relation"] = torch.tensor(graph.vectors.entities), relation
    labels = {"relation_vectors": torch.tensor(graph.vectors.relations)}
    dgl.save_graphs(str(folder / "graph.bin"), [saved], labels)
    _write_id_maps(graph, folder)


def _write_id_maps(graph: NamedGraph, folder: Path) -> None:
    for file, names in (("entities.tsv", graph.nodes), ("relations.tsv", graph.relations)):
        _write_lines(folder / file, (f"{at}\t{name}" for at, name in enumerate(names)))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for line in lines:
            if "\n" in line or line.count("\t") > 1:
                raise ModelError(f"{path.name} cannot hold a name with a tab or line end: {line!r}")
            file.write(line + "\n")


_ID_MAPS = ("entities.tsv", "relations.tsv")
LAYOUTS = {
    "dglke": (write_dglke, ("*_TransE_l?_*.npy", "config.json", "metrics.json", *_ID_MAPS)),
    "openke": (write_openke, ("entity2id.txt", "relation2id.txt", "triple2id.txt", "*2vec.bin")),
    "dgl": (write_dgl, ("graph.bin", *_ID_MAPS)),
}
"""Each layout's writer, and patterns for the files that belong to it."""
