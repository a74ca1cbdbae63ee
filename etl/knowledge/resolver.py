"""Resolve the names that sources use to entities, and to their nodes in the graph.

An entity's node is its QID if it has one, and else its title. In order of preference, a name is:

1. an entity's node, in a source that is keyed by node;
2. a title, spelt exactly: an entity's own, and then that of a redirect to it;
3. an entity's QID, in a source that is keyed by title;
4. a title with spaces for its underscores;
5. a title with its first letter in lower case.

Titles and QIDs can be spelt alike, as Wikipedia's page "Q10" and the item Q10 are. So whether a
source is keyed by node or by title is decided for all of its names at once.

| Source                      | Function             | Keyed by node | Keyed by title |
| --------------------------- | -------------------- | ------------- | -------------- |
| Labels, candidates, aliases | `resolve`            |               | 2              |
| A request's candidates      | `resolve_requested`  |               | 2 and 3        |
| Entity vectors              | `match_entities`     |               | 2              |
| Pretrained graph vectors    | `match_nodes`        | 1             | 2, own only    |
| Triples                     | `create_node_lookup` | 1, QIDs only  | 2 to 5         |
"""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:  # Linking needs no DuckDB, which is slow to import.
    from warehouse.sql import Connection

KEY_SAMPLE = 1000
"""How many of a graph's first nodes show how it is keyed: too many to be such titles by chance."""
MIN_QID_SHARE = 0.9
"""A graph with a greater share of QIDs is keyed by them. The rest is room for stray names."""


class Matches(NamedTuple):
    """The one row of a source that each entity or node takes, in the source's order."""

    rows: np.ndarray
    targets: pa.ChunkedArray
    """The entity or node of each of those rows."""


def resolve(titles: pa.Array | pa.ChunkedArray, redirects: pa.Table) -> pa.ChunkedArray:
    """Return each title's entity. A title that `redirects` does not list is its own entity."""
    redirect_rows = pc.index_in(titles, redirects["title"].combine_chunks())
    return pc.coalesce(redirects["entity"].take(redirect_rows), titles)


def resolve_requested(names: pa.Array, entities: pa.Table, redirects: pa.Table) -> pa.ChunkedArray:
    """Return the entity of each name, which may also be a QID unless an entity has that very id.

    `entities`, of entity and qid, and `redirects` need only have the rows that the names lead to.
    """
    by_id = pc.index_in(names, entities["entity"].combine_chunks())
    by_qid = pc.index_in(names, entities["qid"].combine_chunks())
    return pc.coalesce(
        entities["entity"].take(pc.coalesce(by_id, by_qid)), resolve(names, redirects)
    )


def match_entities(titles: pa.Array, redirects: pa.Table) -> Matches:
    """Choose one of `titles` for each entity that they lead to: its own, or else the first."""
    entities = pa.chunked_array(resolve(titles, redirects))
    is_redirect = np.array(pc.not_equal(titles, entities))
    rows = _first_of_each(entities, order=np.argsort(is_redirect, kind="stable"))
    return Matches(rows, entities.take(rows))


def match_nodes(names: pa.ChunkedArray, entities: pa.Table) -> Matches:
    """Choose the first of `names` for each node of `entities` that they name.

    The names are taken to be titles only if none of them is a node.
    """
    entity_rows = pc.index_in(names, entities["node"].combine_chunks())
    if entity_rows.null_count == len(names):
        entity_rows = pc.index_in(names, entities["entity"].combine_chunks())
    matched = np.flatnonzero(np.array(entity_rows.is_valid()))
    nodes = entities["node"].take(entity_rows.drop_null())
    chosen = _first_of_each(nodes, order=np.arange(len(nodes)))
    return Matches(matched[chosen], nodes.take(chosen))


def create_node_lookup(db: "Connection") -> None:
    """Create the table `node_lookup`, with the `node` of each `name` that a graph may use.

    It reads the graph's view `nodes`, and the views `entities` and `redirects`.
    """
    db.execute("SET VARIABLE key_sample = ?", [KEY_SAMPLE])
    db.execute("SET VARIABLE min_qid_share = ?", [MIN_QID_SHARE])
    db.execute(Path(__file__).with_suffix(".sql").read_text())


def _first_of_each(values: pa.ChunkedArray, order: np.ndarray) -> np.ndarray:
    """Return, sorted, the row of each distinct value that comes first among the rows `order`."""
    value_ids = np.array(pc.index_in(values, values.combine_chunks()), np.int64)
    _, first = np.unique(value_ids[order], return_index=True)
    return np.sort(order[first])
