"""DGL-KE's id maps: files such as `entities.tsv`, which give each name a number."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.header import format_cells
from etl.io.tables.options import TableOptions
from etl.io.tables.reader import drop, read_table
from etl.io.tables.schema import Field, Layout, TableFile, column_of
from etl.triples.graph import SourceGraph, mostly, numbered, plain_ids

log = logging.getLogger("etl")
MAX_SHOWN_KEYS = 3
"""Of the ids or names that a map lacks, a message shows this many."""
_ID = "^(0|[1-9][0-9]{0,17})$"
"""A whole number that fits 64 bits. With leading zeros, as in WordNet, it is a name."""
FIELDS = (
    Field("id", "index idx entityid relationid", pattern=_ID),
    Field("name", "entity relation label title"),
)


def read_id_map(path: Path, separator: str | None, read_log: ReadLog) -> pa.Table:
    """Read a map's `id` and `name`, in the order of the ids. Either column may come first."""
    options = TableOptions(separator=separator)
    rows = read_table(TableFile(path, FIELDS, None, options, _place_columns), read_log)
    is_bad = pc.invert(pc.match_substring_regex(rows["id"], _ID))
    rows = drop(rows, is_bad, "the id {id!r} is not a whole number", path, read_log)
    read_log.check()
    rows = rows.set_column(0, "id", rows["id"].cast(pa.int64())).sort_by("id")
    ids = rows["id"].to_numpy()
    repeats = np.flatnonzero(ids[1:] == ids[:-1])
    if len(repeats):
        line = rows["line"][repeats[0] + 1].as_py()
        raise InputError(f"{path}, line {line}: the id {ids[repeats[0]]} is given to two names")
    return rows.select(["id", "name"])


def _place_columns(layout: Layout, rows: pa.ChunkedArray, file: TableFile) -> Layout:
    """Take the first column as the ids, unless only the second counts up from 0 or is of ids."""
    if layout.headings:
        return layout
    if layout.width != len(FIELDS):
        raise InputError(
            f"{file.path}: expected an id and a name, not {format_cells(rows[0].as_py())}"
        )
    first = column_of(rows, 0)
    second = column_of(rows, 1)
    if not mostly(first, _ID) or (_counts_up(second) and not _counts_up(first)):
        return Layout({"name": 0, "id": 1}, layout.width)
    return layout


def _counts_up(cells: pa.ChunkedArray) -> bool:
    return cells.to_pylist() == [str(number) for number in range(len(cells))]


def apply_id_maps(
    graph: SourceGraph,
    entity_map: Path | None,
    relation_map: Path | None,
    separator: str | None,
    read_log: ReadLog,
) -> SourceGraph:
    """Name and number a graph as its maps do. Its triples may be of the maps' ids or names."""
    if entity_map is None and relation_map is None:
        return graph
    nodes, node_ids = _renumbered(graph.nodes, entity_map, separator, read_log)
    relations, relation_ids = _renumbered(graph.relations, relation_map, separator, read_log)
    new_ids = {"head": node_ids, "relation": relation_ids, "tail": node_ids}

    def renumber(batch: pa.Table) -> pa.Table:
        return pa.table({part: ids.take(batch[part]) for part, ids in new_ids.items()})

    splits = {split: list(map(renumber, batches)) for split, batches in graph.splits.items()}
    return SourceGraph(nodes, relations, dict(splits))


def _renumbered(
    used: pa.Table, path: Path | None, separator: str | None, read_log: ReadLog
) -> tuple[pa.Table, pa.Array]:
    """Return the names in a map's order, and the new id of each that the triples have `used`."""
    keys = used["name"].combine_chunks()
    if path is not None and mostly(keys, _ID):
        return _look_up(keys, path, separator, read_log)
    if path is not None:
        # Triples of names need no map, and the file may be something else of that name.
        try:
            return _look_up(keys, path, separator, ReadLog())
        except InputError as error:
            log.warning("%s is not used as an id map: %s", path.name, error)
    return used, used["id"].combine_chunks().cast(pa.int32())


def _look_up(
    keys: pa.Array, path: Path, separator: str | None, read_log: ReadLog
) -> tuple[pa.Table, pa.Array]:
    """Return a map's names, and the index among them of each id or name in `keys`."""
    mapped = read_id_map(path, separator, read_log)
    names = plain_ids(mapped["name"].combine_chunks())
    by_id = pc.index_in(keys, mapped["id"].combine_chunks().cast(pa.string()))
    by_name = pc.index_in(keys, names)
    if not by_id.null_count and not by_name.null_count and by_id != by_name:
        raise InputError(
            f"{path}: the triples may hold its ids or its names, since both are the same numbers. "
            "If they hold the names, move this file out of the folder"
        )
    new_ids = min(by_id, by_name, key=lambda matches: matches.null_count)
    if new_ids.null_count:
        unmapped = keys.filter(new_ids.is_null())
        examples = format_cells(unmapped[:MAX_SHOWN_KEYS].to_pylist())
        raise InputError(
            f"{path} lacks {len(unmapped):,} of the {len(keys):,} ids or names in the triples, "
            f"such as {examples}. The order must be head, relation, tail"
        )
    return numbered(names), new_ids
