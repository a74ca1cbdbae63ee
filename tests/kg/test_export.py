"""The graph for DGL, against a file that DGL wrote."""

from pathlib import Path

import numpy as np

from kg.export import NamedGraph, write_dgl
from kg.vectors import Vectors


def test_the_graph_has_the_bytes_that_dgl_saves(tmp_path):
    """DGL 1.1.3's `save_graphs` wrote the file. Its header's unused bytes were then set to zero."""
    entities = np.arange(10, dtype=np.float32).reshape(5, 2)
    relations = np.array([[7, 8], [9, 10]], np.float32)
    triples = np.array([[0, 1, 1], [2, 0, 3], [4, 1, 0]], np.int32)
    write_dgl(NamedGraph("g", "abcde", "rs", Vectors(entities, relations, 1, 6), triples), tmp_path)
    expected = Path(__file__).with_name("saved_by_dgl.bin")
    assert (tmp_path / "graph.bin").read_bytes() == expected.read_bytes()
