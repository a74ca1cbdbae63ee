"""Convert a source of triples to Parquet, once, so that each new filter is quick."""

from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from etl.io.tables.options import TableOptions
from etl.knowledge.titles import respell
from etl.triples.layouts import read_graph
from kgel.stages.job import Job
from warehouse.schema import interim

_UNTIDY = r"[^!-~]|/w"
"""What `tidy` may change: spaces, anything beyond ASCII, and the path of an article's URL."""


def build(job: Job, path: Path, name: str, options: TableOptions) -> None:
    """Write the nodes, relations and edges of the source `name`, with all its splits together."""
    graph = read_graph(path, job.read_log, options, f"graph.tables.{name}")
    job.out.stream(interim.NODES, (_tidied(pa.table(batch)) for batch in graph.nodes.to_batches()))
    job.out.write(interim.RELATIONS, graph.relations)
    edges = chain.from_iterable(graph.splits.values())
    del graph  # The names are most of the memory.
    job.out.stream(interim.EDGES, edges)


def _tidied(nodes: pa.Table) -> pa.Table:
    """Spell the nodes' names as titles. Respelling is slow, so two quick tests come first."""
    names = nodes["name"]
    if pc.all(pc.ascii_is_alnum(names)).as_py():
        return nodes
    if not pc.any(pc.match_substring_regex(names, _UNTIDY)).as_py():
        return nodes
    return nodes.set_column(1, "name", respell(names))
