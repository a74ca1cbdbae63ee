"""OpenKE's layout, from a folder or straight from its zip.

Each file opens with its count of rows. Triples are in the order head, tail, relation.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from etl.errors import InputError
from etl.io.files import Source, open_bytes, whole_lines
from etl.io.read_log import ReadLog
from etl.io.threads import in_threads
from etl.triples.graph import SPLITS, SourceGraph, numbered

BLOCK_BYTES = 8 << 20
THREADS = 2
_IDS = {"head": pa.int32(), "tail": pa.int32(), "relation": pa.int32()}


def read(files: dict[str, Source], read_log: ReadLog) -> SourceGraph:
    """Read a graph. `files` has its folder's files by their plain names."""
    nodes = read_names(files, "entity", read_log)
    relations = read_names(files, "relation", read_log)
    names = {"train": "triple"} if "triple2id.txt" in files else {split: split for split in SPLITS}
    if f"{names['train']}2id.txt" not in files:
        raise InputError(f"{files['entity2id.txt']} has no triple2id.txt or train2id.txt beside it")
    node_numbering = _Numbering(nodes)
    numberings = {"head": node_numbering, "tail": node_numbering, "relation": _Numbering(relations)}
    splits = {
        split: _edges(files[f"{name}2id.txt"], numberings, read_log)
        for split, name in names.items()
        if f"{name}2id.txt" in files
    }
    return SourceGraph(_from_zero(nodes), _from_zero(relations), dict(splits))


def read_names(files: dict[str, Source], kind: str, read_log: ReadLog) -> pa.Table:
    """Read the `id` and `name` of each entity or relation, in the order of the ids."""
    if f"{kind}2id.txt" not in files:
        raise InputError(f"{next(iter(files.values()))} has no {kind}2id.txt beside it")
    path = files[f"{kind}2id.txt"]
    batches = _rows(path, {"name": pa.string(), "id": pa.int32()}, read_log)
    table = pa.concat_tables(batch.select(["id", "name"]) for batch, _ in batches)
    starts = np.cumsum([0, *map(len, table["id"].chunks)])
    chunks = zip(table["id"].chunks, starts, strict=False)
    if all(np.array_equal(some, np.arange(at, at + len(some))) for some, at in chunks):
        return table
    ids = table["id"].to_numpy()
    if (ids[1:] < ids[:-1]).any():
        table, ids = table.sort_by("id"), np.sort(ids)
    if len(repeats := np.flatnonzero(ids[1:] == ids[:-1])):
        raise InputError(f"{path}: the id {ids[repeats[0]]} is given to two names")
    if ids[0] < 0:
        raise InputError(f"{path}: the id {ids[0]} is negative")
    return table


def runs_from_zero(names: pa.Table) -> bool:
    """Return whether the ids that `read_names` gave are 0, 1, 2 and so on."""
    return not len(names) or names["id"][-1].as_py() == len(names) - 1


def _from_zero(names: pa.Table) -> pa.Table:
    return names if runs_from_zero(names) else numbered(names["name"])


class _Numbering:
    """Turns a file's ids, which may start at 1 or have gaps, into their ranks from 0."""

    def __init__(self, names: pa.Table) -> None:
        self.count = len(names)
        self.ids = None if runs_from_zero(names) else names["id"].to_numpy()

    def ranks(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each id's rank, and whether it is unknown."""
        if self.ids is None:
            return ids, (ids < 0) | (ids >= self.count)
        ranks = np.minimum(np.searchsorted(self.ids, ids), self.count - 1)
        return ranks.astype(np.int32), self.ids[ranks] != ids


def _edges(
    path: Source, numberings: dict[str, _Numbering], read_log: ReadLog
) -> Iterator[pa.Table]:
    for batch, line in _rows(path, _IDS, read_log):
        bad = np.zeros(len(batch), bool)
        columns = {}
        for name, numbering in numberings.items():
            columns[name], is_unknown = numbering.ranks(batch[name].to_numpy())
            bad |= is_unknown
        for at in np.flatnonzero(bad):
            reason = "an id is not in the id maps; OpenKE's order is head, tail, relation"
            read_log.reject(path, int(line[at]), reason)
        edges = pa.table(columns)
        yield edges.filter(~bad) if bad.any() else edges


def _rows(
    path: Source, columns: dict[str, pa.DataType], read_log: ReadLog
) -> Iterator[tuple[pa.Table, np.ndarray | range]]:
    """Batches of rows with their line numbers. The count on line 1 shows up a cut-off file."""
    yield pa.schema(columns).empty_table(), np.empty(0, np.int64)
    with open_bytes(path) as stream:
        header = re.fullmatch(rb"(?:\xef\xbb\xbf)?\s*([0-9]+)\s*", stream.readline(100))
        if not header:
            raise InputError(f"{path}, line 1: expected the number of rows, as OpenKE writes it")
        done, seen = 1, 0
        line: np.ndarray | range
        blocks = iter(lambda: whole_lines(stream, BLOCK_BYTES, path), b"")
        for block, batch in in_threads(lambda b: (b, _parse_clean(b, columns)), blocks, THREADS):
            if batch is None:
                batch, line, count = _parse_loose(block, columns, done, path, read_log)
                done += block.count(b"\n")
            else:
                count, line = len(batch), range(done + 1, done + 1 + len(batch))
                read_log.count(path, count)
                done += count
            seen += count
            yield batch, line
    if seen != int(header[1]):
        raise InputError(
            f"{path}: line 1 promises {int(header[1]):,} rows, and there are {seen:,}; "
            "the file may be cut off"
        )


def _parse_clean(block: bytes, columns: dict[str, pa.DataType]) -> pa.Table | None:
    """None if any line is out of the ordinary."""
    if columns is _IDS and len(block) >= BLOCK_BYTES:
        from etl.triples.integers import read_integers  # Compiled code pays only for a large file.

        ids = read_integers(block, len(columns))
        return None if ids is None else pa.table(list(ids), list(columns))
    separator = "\t" if b"\t" in block[:1000] else " "
    try:
        return csv.read_csv(
            pa.py_buffer(block),
            csv.ReadOptions(
                column_names=list(columns), use_threads=False, block_size=len(block) + 1
            ),
            csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=columns, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None


def _parse_loose(
    block: bytes, columns: dict[str, pa.DataType], done: int, path: Source, read_log: ReadLog
) -> tuple[pa.Table, np.ndarray, int]:
    """Any white space between fields, empty lines, and bad rows."""
    text = pc.utf8_trim_whitespace(pa.array(block.decode(errors="replace").split("\n")))
    patterns = {pa.int32(): "[0-9]{1,9}", pa.string(): "[^\ufffd]*?"}
    fields = (f"(?P<{name}>{patterns[kind]})" for name, kind in columns.items())
    rows = pc.extract_regex(text, "^" + r"\s+".join(fields) + "$")
    filled, good = np.array(pc.not_equal(text, "")), np.array(rows.is_valid())
    read_log.count(path, int(filled.sum()))
    for at in np.flatnonzero(filled & ~good):
        read_log.reject(path, done + 1 + int(at), f"expected {', '.join(columns)}, in UTF-8")
    batch = pa.Table.from_struct_array(rows.drop_null()).cast(pa.schema(columns))
    return batch, done + 1 + np.flatnonzero(good), int(filled.sum())
