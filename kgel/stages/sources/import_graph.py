"""Convert a source of triples to Parquet, once, so that each new filter is quick."""

from itertools import chain
from pathlib import Path

import pyarrow as pa

from etl.io.tables.options import TableOptions
from etl.triples.layouts import read_graph
from kgel.stages.job import Job
from warehouse.schema import interim


def build(job: Job, path: Path, name: str, options: TableOptions) -> None:
    """Write the nodes, relations and edges of the source `name`, with all its splits together."""
    graph = read_graph(path, job.read_log, options, f"graph.tables.{name}")
    job.out.stream(interim.NODES, map(pa.table, graph.nodes.to_batches()))
    job.out.write(interim.RELATIONS, graph.relations)
    edges = chain.from_iterable(graph.splits.values())
    del graph  # The names are most of the memory.
    job.out.stream(interim.EDGES, edges)
