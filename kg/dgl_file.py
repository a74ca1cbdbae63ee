"""Write a graph in the binary format that `dgl.load_graphs` reads.

DGL has no build for this Python, so it cannot write the file itself. The format is its version 2.
Numbers are little-endian, and a list or a string follows its length.
"""

import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from kgel_common.arrays import Ints

# Each kind of object begins with its own magic number.
FILE_MAGIC = 0xDD2E4FF046B4A13F
GRAPH_MAGIC = 0xDD589FBE35224ABF
METAGRAPH_MAGIC = 0xDD3C5FFE20046ABF
EDGES_MAGIC = 0xDD2E60F0F6B4A127
CSR_MAGIC = 0xDD6CD31205DFF127
COO_MAGIC = 0xDD61FFD305DFF127
TENSOR_MAGIC = 0xDD5E40F096B4A13F

VERSION = 2
HETEROGRAPH = 2
"""The class of all DGL's graphs, also of those with one type of node and of edge."""
HEADER_BYTES = 4096
SAVED_AS_COO = 0x1_0000_0001
ANY_FORMAT_ALLOWED = 0x1_0000_0007
"""Each has a bit for each sparse format, and one more which says that it is such a set."""
CPU = (1, 0)
"""A tensor's type of device and its number, as DLPack gives them."""
TYPE_CODES = {"i": 0, "f": 2}
"""DLPack's, by numpy's kind."""
UNSORTED = b"\0"
NODE_TYPE = "_N"
EDGE_TYPE = "_E"
"""DGL's names for a graph's only types."""

Tensors = Mapping[str, np.ndarray]
Pieces = Iterator[bytes | memoryview]


def write_graph(
    path: Path, ends: tuple[Ints, Ints], nodes: int, ndata: Tensors, edata: Tensors, labels: Tensors
) -> None:
    """Write one graph of so many nodes. `ends` has each edge's source and destination."""
    saved_labels = b"".join(_named(labels))
    graph_start = HEADER_BYTES + len(_integers(0)) + len(saved_labels)
    index = _integers(1, graph_start)
    with path.open("wb") as file:
        file.write(_integers(FILE_MAGIC, VERSION, HETEROGRAPH, 1).ljust(HEADER_BYTES, b"\0"))
        file.write(_integers(graph_start) + saved_labels)
        file.writelines(_structure(ends, nodes))
        for tensors in (ndata, edata):
            file.write(_integers(1))  # One type of node, and one of edge.
            file.writelines(_named(tensors))
        for name in (NODE_TYPE, EDGE_TYPE):
            file.write(_integers(1) + _string(name))
        file.write(_integers(len(index)) + index + _integers(len(index)))


def _structure(ends: tuple[Ints, Ints], nodes: int) -> Pieces:
    """Yield the graph's types, its edges as a sparse matrix, and its count of nodes."""
    yield _integers(GRAPH_MAGIC)
    yield from _metagraph()
    yield _integers(1, EDGES_MAGIC, SAVED_AS_COO, ANY_FORMAT_ALLOWED)
    yield from _metagraph()
    yield _integers(COO_MAGIC, nodes, nodes)
    no_edge_ids = np.empty(0, np.int64)  # The edges are then numbered in order.
    for column in (*ends, no_edge_ids):
        yield from _tensor(column.astype(np.int64))
    yield UNSORTED + UNSORTED  # By neither rows nor columns.
    yield _integers(1, nodes)


def _metagraph() -> Pieces:
    """Yield the graph of the types: one node with an edge to itself, as a 1 by 1 CSR matrix."""
    yield _integers(METAGRAPH_MAGIC, CSR_MAGIC, 1, 1)
    for row_starts_columns_or_ids in ([0, 1], [0], [0]):
        yield from _tensor(np.array(row_starts_columns_or_ids, np.int64))
    yield UNSORTED


def _named(tensors: Tensors) -> Pieces:
    yield _integers(len(tensors))
    for name, array in tensors.items():
        yield _string(name)
        yield from _tensor(array)


def _tensor(array: np.ndarray) -> Pieces:
    reserved = 0
    lanes = 1
    element = TYPE_CODES[array.dtype.kind], 8 * array.itemsize, lanes
    yield _integers(TENSOR_MAGIC, reserved)
    yield struct.pack("<iiiBBH", *CPU, array.ndim, *element)
    yield _integers(*array.shape, array.nbytes)
    yield np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data


def _string(text: str) -> bytes:
    encoded = text.encode()
    return _integers(len(encoded)) + encoded


def _integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)
