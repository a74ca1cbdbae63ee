"""What every reader of triples yields, and the numbering of triples that come as names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.schema import share_matching
from etl.knowledge.titles import wikidata_ids

PARTS = ("head", "relation", "tail")
SAMPLE = 1000
"""How many names or rows are looked at to tell what a column holds."""
NEARLY_ALL = 0.9
"""The share of them that must agree, which leaves room for a few bad rows."""
SPLITS = ("train", "valid", "test")


@dataclass(frozen=True)
class SourceGraph:
    """A graph as it was read: the names of its nodes and relations, and its triples by id."""

    nodes: pa.Table
    """The columns id and name, with ids from 0 and no gaps, in order."""
    relations: pa.Table
    """The columns id and name, as for the nodes."""
    splits: dict[str, Iterable[pa.Table]]
    """Batches of head, relation and tail ids, to be read once. One file counts as `train`."""


def number_triples(
    splits: Mapping[str, Iterable[pa.Table]], train: Path, read_log: ReadLog
) -> SourceGraph:
    """Number the names in each split's batches as they first appear. `train` is for messages."""
    node_chunks = []  # A batch's heads, then its tails, and so on.
    relation_chunks = []
    sizes = dict.fromkeys(splits, 0)
    for split, batches in splits.items():
        for batch in batches:
            node_chunks.append(batch["head"].combine_chunks().dictionary_encode())
            node_chunks.append(batch["tail"].combine_chunks().dictionary_encode())
            relation_chunks.append(batch["relation"].combine_chunks().dictionary_encode())
            sizes[split] += len(batch)
    read_log.check()
    if not sizes["train"]:
        raise InputError(f"{train} has no triples")

    nodes, node_ids = _number(node_chunks)
    relations, relation_ids = _number(relation_chunks)
    ids = {"head": node_ids[0::2], "relation": relation_ids, "tail": node_ids[1::2]}
    edges = pa.table({name: pa.chunked_array(chunks) for name, chunks in ids.items()})
    edges_by_split: dict[str, Iterable[pa.Table]] = {}
    start = 0
    for split, size in sizes.items():
        edges_by_split[split] = [edges.slice(start, size)]
        start += size
    return SourceGraph(nodes, relations, edges_by_split)


def _number(chunks: list[pa.DictionaryArray]) -> tuple[pa.Table, list[pa.Array]]:
    """Return the table of all the chunks' names, and each chunk as ids."""
    unified = pa.chunked_array(chunks).unify_dictionaries().chunks
    merged = plain_ids(unified[0].dictionary).dictionary_encode()
    return numbered(merged.dictionary), [merged.indices.take(chunk.indices) for chunk in unified]


def plain_ids(names: pa.Array) -> pa.Array:
    """Return the names, with `wd:Q5` and the like as `Q5` if nearly all are Wikidata's ids."""
    return wikidata_ids(names) if mostly(wikidata_ids(names[:SAMPLE]), "^[QP][0-9]+$") else names


def numbered(names: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return the table of `id` and `name` that numbers `names` from 0."""
    return pa.table({"id": np.arange(len(names)), "name": names})


def mostly(column: pa.Array | pa.ChunkedArray, pattern: str) -> bool:
    """Return whether nearly all of a column's values hold the regular expression `pattern`."""
    return share_matching(column, pattern) > NEARLY_ALL
