"""Convert a source of triples to Parquet, once, so that each new filter is quick."""

from itertools import chain
from pathlib import Path

import pyarrow.compute as pc

from etl.titles import respell
from etl.triples.formats import read_graph
from kgel.job import Job
from warehouse import tables as t

_UNTIDY = r"[^!-~]|/wiki/"


def build(job: Job, path: Path) -> None:
    graph = read_graph(path, job.intake)
    nodes = graph.nodes
    if pc.any(pc.match_substring_regex(nodes["name"], _UNTIDY)).as_py():
        nodes = nodes.set_column(1, "name", respell(nodes["name"]))
    job.out.write(t.NODES, nodes)
    job.out.write(t.RELATIONS, graph.relations)
    job.out.stream(t.EDGES, chain.from_iterable(graph.splits.values()))
