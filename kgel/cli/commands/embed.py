"""`kgel embed`: train TransE on a graph that is no part of a project."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.options import TableOptions
from etl.triples.graph import SourceGraph
from etl.triples.layouts import read_graph
from kg.backends import open_training_backend
from kg.export import LAYOUTS, NamedGraph
from kg.graph import Graph, no_triples, without_leaks
from kg.training import train_and_rank
from kgel.cli.commands.outputs import replacing_files
from kgel.config.loading import load_embedding
from kgel.config.location import Location
from kgel.progress import progress
from kgel_common.arrays import Ints
from kgel_common.errors import ModelError

log = logging.getLogger("kgel")
SCORES = ("mrr", "hits_at_1", "hits_at_3", "hits_at_10")
"""The scores in metrics.json. Each is null if no triples could be ranked."""


def run_embed(location: Location, path: Path, out: Path) -> None:
    """Train TransE on the graph at `path`, and write its vectors and metrics into `out`."""
    settings = load_embedding(location)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    source, graph = _read(path, settings.table)
    backend = open_training_backend(settings.device, graph, settings.transe)

    checkpoint = out / ".checkpoint.npz"
    write, patterns = LAYOUTS["dglke"]
    with replacing_files(out, patterns) as draft:
        with progress("TransE") as report:
            trained, scores = train_and_rank(graph, settings.transe, backend, checkpoint, report)
        ranked_on = "test" if len(graph.test) else "validation"
        metrics = {name: scores.get(name) for name in SCORES} | {
            "ranked_on": ranked_on if scores else None,
            "triples_trained": trained.triples_trained,
            "train_seconds": trained.seconds,
            "epochs": len(trained.curve),
            "device": backend.name,
        }
        name = path.resolve().name.partition(".")[0]
        nodes = source.nodes["name"].to_pylist()
        relations = source.relations["name"].to_pylist()
        write(NamedGraph(name, nodes, relations, trained.vectors, graph.train), draft)
        (draft / "metrics.json").write_text(json.dumps(metrics, indent=1))
    checkpoint.unlink(missing_ok=True)
    print(json.dumps(metrics, indent=1))


def _read(path: Path, options: TableOptions) -> tuple[SourceGraph, Graph]:
    """Return a graph as it was read and as it is trained on, and log what was left out."""
    read_log = ReadLog()
    with progress("reading"):
        source = read_graph(path, read_log, options)
        graph = as_graph(source)
    read_log.check()
    for reject in read_log.rejects:
        log.warning("skipped %(file)s, line %(line)s: %(reason)s", reject)
    for note, count in read_log.notes.items():
        log.info("%s: left out %d %s", path, count, note.replace("_", " "))
    return source, _with_separate_splits(graph, path)


def _with_separate_splits(graph: Graph, path: Path) -> Graph:
    """Return the graph without the triples that leak between its splits, and warn of them."""
    try:
        separate = without_leaks(graph)
    except ModelError as error:
        raise InputError(f"{path}: {error}") from None
    if leaked := len(graph.train) - len(separate.train):
        message = "%s: %d training triples are test or validation triples too, and are not learnt"
        log.warning(message, path, leaked)
    if leaked := len(graph.valid) - len(separate.valid):
        log.warning(
            "%s: %d validation triples are test triples too, and are left out", path, leaked
        )
    return separate


def as_graph(source: SourceGraph) -> Graph:
    """Return a graph as it was read, with its splits as arrays."""
    splits = {name: _as_array(batches) for name, batches in source.splits.items()}
    return Graph(len(source.nodes), len(source.relations), **splits)


def _as_array(batches: Iterable[pa.Table]) -> Ints:
    """Return batches of triples as one array of shape [triples, 3]."""
    parts = [
        np.stack([batch[name].to_numpy() for name in ("head", "relation", "tail")], axis=1)
        for batch in batches
    ]
    return np.concatenate([no_triples(), *parts])
