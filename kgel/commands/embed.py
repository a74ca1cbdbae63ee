"""`kgel embed`"""

import json
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from etl.errors import InputError
from etl.intake import Intake
from etl.triples.formats import read_graph
from etl.triples.graph import SourceGraph
from kg.backend import open_backend
from kg.graph import Graph, no_triples
from kg.layouts import LAYOUTS, NamedGraph
from kg.vectors import Ints
from kgel.commands.outputs import filling
from kgel.embedding import train_and_rank
from kgel.location import Location
from kgel.progress import progress
from kgel.project import load_embedding

log = logging.getLogger("kgel")
SCORES = ("mrr", "hits_at_1", "hits_at_3", "hits_at_10")


def run_embed(location: Location, path: Path, out: Path) -> None:
    settings, intake = load_embedding(location), Intake()
    if not path.exists():
        raise InputError(f"{path} does not exist")
    backend = open_backend(settings.device)
    with progress("reading"):
        source = read_graph(path, intake)
        graph = as_graph(source)
    intake.check()
    for reject in intake.rejects:
        log.warning("skipped %(file)s, line %(line)s: %(reason)s", reject)

    checkpoint = out / ".checkpoint.npz"
    write, patterns = LAYOUTS["dglke"]
    with filling(out, patterns) as draft:
        with progress("TransE") as report:
            trained, scores = train_and_rank(graph, settings.transe, backend, checkpoint, report)
        metrics = {name: scores.get(name) for name in SCORES} | {
            "ranked_on": ("test" if len(graph.test) else "validation") if scores else None,
            "triples_trained": trained.triples_trained,
            "train_seconds": trained.seconds,
            "epochs": len(trained.curve),
            "device": backend.name,
        }
        name = path.resolve().name.partition(".")[0]
        nodes, relations = (table["name"].to_pylist() for table in (source.nodes, source.relations))
        write(NamedGraph(name, nodes, relations, trained.vectors, graph.train), draft)
        (draft / "metrics.json").write_text(json.dumps(metrics, indent=1))
    checkpoint.unlink(missing_ok=True)
    print(json.dumps(metrics, indent=1))


def as_graph(source: SourceGraph) -> Graph:
    splits = {name: _as_array(batches) for name, batches in source.splits.items()}
    return Graph(len(source.nodes), len(source.relations), **splits)


def _as_array(batches: Iterable[pa.Table]) -> Ints:
    parts = [
        np.stack([batch[name].to_numpy() for name in ("head", "relation", "tail")], axis=1)
        for batch in batches
    ]
    return np.concatenate([no_triples(), *parts])
