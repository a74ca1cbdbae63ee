"""What every reader of triples yields."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

SPLITS = ("train", "valid", "test")


@dataclass(frozen=True)
class SourceGraph:
    nodes: pa.Table
    """id and name, with ids from 0 and no gaps, in order."""
    relations: pa.Table
    splits: dict[str, Iterable[pa.Table]]
    """Batches of head, relation and tail ids, to be read once. One file counts as `train`."""
