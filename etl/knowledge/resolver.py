"""Resolve the names that sources use to entities, and to their nodes in the graph.

An entity with a name is a vocabulary's, and its id is matched as it is spelt. Any other entity is a
title, which may come with spaces or as an article's URL: `spell` tells the two apart. So sources
keep their names as they are until they are resolved.

An entity's node is its QID if it has one, and else its id. In order of preference, a name is:

1. an entity's node, in a source that is keyed by node;
2. an id or a title, spelt exactly: an entity's own, and then that of a redirect to it;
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

from etl.knowledge.titles import UNTIDY, may_be_untidy, respell

if TYPE_CHECKING:  # Linking needs no DuckDB, which is slow to import.
    from warehouse.sql import Connection

KEY_SAMPLE = 1000
"""How many of a graph's first nodes show how it is keyed: too many to be such titles by chance."""
MIN_QID_SHARE = 0.9
"""A graph with a greater share of QIDs is keyed by them. The rest is room for stray names."""


type Names = pa.Array | pa.ChunkedArray


class Matches(NamedTuple):
    """The one row of a source that each entity or node takes, in the source's order."""

    rows: np.ndarray
    targets: pa.ChunkedArray
    """The entity or node of each of those rows."""


def id_redirects(records: pa.Table) -> pa.Table:
    """Return the redirects that records give, from their `title`, `name` and `alt_ids`.

    An id that would be respelt if it were a title redirects to itself, which keeps it as it is. An
    alternative id redirects to the first record that has it, unless it is a record's own.
    """
    titles = records["title"].combine_chunks()
    ids = titles.filter(records["name"].is_valid().combine_chunks())
    untidy = ids.filter(may_be_untidy(ids))
    kept = untidy.filter(pc.not_equal(untidy, respell(untidy)))

    lists = records["alt_ids"].combine_chunks()
    owners = pc.list_parent_indices(lists)
    is_title = records["name"].combine_chunks().is_null().take(owners)
    alt_ids = pc.if_else(is_title, _tidied(lists.flatten()), lists.flatten())
    free = alt_ids.filter(pc.invert(pc.is_in(alt_ids, titles))).unique()
    entities = titles.take(owners.take(pc.index_in(free, alt_ids)))
    return pa.table(
        {"title": pa.concat_arrays([kept, free]), "entity": pa.concat_arrays([kept, entities])}
    )


def with_mappings(redirects: pa.Table, mappings: pa.Table) -> pa.Table:
    """Return the `id_redirects` led on through `mappings`, and the mappings' own redirects."""
    mapped = mappings.select(["title", "entity"]).filter(pc.field("title") != pc.field("entity"))
    entities = _followed(redirects["entity"], mapped)
    own = pa.table({"title": redirects["title"], "entity": entities})
    return pa.concat_tables([own, mapped.cast(own.schema)])


def spell(names: Names, redirects: pa.Table) -> Names:
    """Return each name as it is if `redirects` lists it so, and else as a tidy title."""
    return pc.if_else(pc.is_in(names, redirects["title"].combine_chunks()), names, _tidied(names))


def resolve(names: Names, redirects: pa.Table) -> pa.ChunkedArray:
    """Return each name's entity. One that `redirects` does not list is a title, and its own."""
    return _followed(spell(names, redirects), redirects)


def resolve_requested(names: Names, entities: pa.Table, redirects: pa.Table) -> pa.ChunkedArray:
    """Return the entity of each name, which may also be a QID unless an entity has that very id.

    The names are as `spell` returns them. `entities`, of entity and qid, and `redirects` need only
    have the rows that the names lead to.
    """
    by_id = pc.index_in(names, entities["entity"].combine_chunks())
    by_qid = pc.index_in(names, entities["qid"].combine_chunks())
    return pc.coalesce(
        entities["entity"].take(pc.coalesce(by_id, by_qid)), _followed(names, redirects)
    )


def match_entities(names: pa.Array, redirects: pa.Table) -> Matches:
    """Choose one of `names` for each entity that they lead to: its own, or else the first."""
    titles = spell(names, redirects)
    entities = pa.chunked_array(_followed(titles, redirects))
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


def create_spelt_nodes(db: Connection) -> None:
    """Create the view `spelt_nodes`: a graph's `nodes`, with their names as `spell` has them."""
    untidy = db.sql(f"FROM nodes WHERE regexp_matches(name, '{UNTIDY}')").to_arrow_table()
    titles = spell(untidy["name"], db.sql("FROM redirects").to_arrow_table())
    db.register("respelt", pa.table({"id": untidy["id"], "title": titles}))
    db.execute(
        "CREATE TEMP VIEW spelt_nodes AS "
        "SELECT id, coalesce(title, name) AS name FROM nodes LEFT JOIN respelt USING (id)"
    )


def create_node_lookup(db: Connection) -> None:
    """Create the table `node_lookup`, with the `node` of each `name` that a graph may use.

    It reads the graph's view `nodes`, and the views `entities` and `redirects`.
    """
    db.execute("SET VARIABLE key_sample = ?", [KEY_SAMPLE])
    db.execute("SET VARIABLE min_qid_share = ?", [MIN_QID_SHARE])
    db.execute(Path(__file__).with_suffix(".sql").read_text())


def _tidied(names: Names) -> Names:
    """Return names as tidy titles. Only those that may change pass through Python."""
    untidy = pc.if_else(may_be_untidy(names), names, None)
    return names if untidy.null_count == len(names) else pc.coalesce(respell(untidy), names)


def _followed(titles: Names, redirects: pa.Table) -> pa.ChunkedArray:
    """Return where each title redirects to, or else the title."""
    redirect_rows = pc.index_in(titles, redirects["title"].combine_chunks())
    return pc.coalesce(redirects["entity"].take(redirect_rows), titles)


def _first_of_each(values: pa.ChunkedArray, order: np.ndarray) -> np.ndarray:
    """Return, sorted, the row of each distinct value that comes first among the rows `order`."""
    value_ids = np.array(pc.index_in(values, values.combine_chunks()), np.int64)
    _, first = np.unique(value_ids[order], return_index=True)
    return np.sort(order[first])
