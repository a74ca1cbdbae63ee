"""Read OpenKE's layout, from a folder or straight from its zip.

Each file opens with its count of rows. Triples are in the order head, tail, relation.
Arrow's CSV reader parses each block of lines. If it refuses one, a slower regular expression
reads that block, allowing any spacing and rejecting the bad lines one by one.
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
"""How much of a file makes one batch, which bounds the memory."""
THREADS = 2
"""How many blocks are parsed at once. More would outrun the writing of their rows."""
MAX_HEADER_BYTES = 100
"""Ample for the count on line 1."""
SEPARATOR_SAMPLE_BYTES = 1000
"""How much of a block is searched for a tab. Without one, the separator is a space."""
_NAME_COLUMNS = {"name": pa.string(), "id": pa.int32()}
_TRIPLE_COLUMNS = {"head": pa.int32(), "tail": pa.int32(), "relation": pa.int32()}
_PATTERNS = {pa.int32(): "[0-9]{1,9}", pa.string(): "[^\ufffd]*?"}
"""Nine digits always fit 32 bits. U+FFFD is what a byte that is not UTF-8 decodes to."""
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*([0-9]+)\s*")

LineNumbers = np.ndarray | range


def read(files: dict[str, Source], read_log: ReadLog) -> SourceGraph:
    """Read a graph. `files` has its folder's files by their plain names."""
    nodes = read_names(files, "entity", read_log)
    relations = read_names(files, "relation", read_log)
    if "triple2id.txt" in files:
        split_files = {"train": files["triple2id.txt"]}
    else:
        split_files = {
            split: files[f"{split}2id.txt"] for split in SPLITS if f"{split}2id.txt" in files
        }
    if "train" not in split_files:
        raise InputError(f"{files['entity2id.txt']} has no triple2id.txt or train2id.txt beside it")
    node_numbering = _Numbering(nodes)
    numberings = {"head": node_numbering, "tail": node_numbering, "relation": _Numbering(relations)}
    splits = {split: _edges(file, numberings, read_log) for split, file in split_files.items()}
    return SourceGraph(_from_zero(nodes), _from_zero(relations), dict(splits))


def read_names(files: dict[str, Source], kind: str, read_log: ReadLog) -> pa.Table:
    """Read the `id` and `name` of each entity or relation, in the order of the ids."""
    if f"{kind}2id.txt" not in files:
        raise InputError(f"{next(iter(files.values()))} has no {kind}2id.txt beside it")
    path = files[f"{kind}2id.txt"]
    batches = _rows(path, _NAME_COLUMNS, read_log)
    table = pa.concat_tables(batch.select(["id", "name"]) for batch, _ in batches)
    if _counts_up(table["id"]):
        return table
    ids = table["id"].to_numpy()
    if (ids[1:] < ids[:-1]).any():
        table = table.sort_by("id")
        ids = np.sort(ids)
    repeats = np.flatnonzero(ids[1:] == ids[:-1])
    if len(repeats):
        raise InputError(f"{path}: the id {ids[repeats[0]]} is given to two names")
    if ids[0] < 0:
        raise InputError(f"{path}: the id {ids[0]} is negative")
    return table


def runs_from_zero(names: pa.Table) -> bool:
    """Return whether the ids that `read_names` gave are 0, 1, 2 and so on."""
    return not len(names) or names["id"][-1].as_py() == len(names) - 1


def _counts_up(ids: pa.ChunkedArray) -> bool:
    """Return whether the ids are 0, 1, 2 and so on as they stand, without copying them."""
    start = 0
    for chunk in ids.chunks:
        if not np.array_equal(chunk, np.arange(start, start + len(chunk))):
            return False
        start += len(chunk)
    return True


def _from_zero(names: pa.Table) -> pa.Table:
    return names if runs_from_zero(names) else numbered(names["name"])


class _Numbering:
    """A map from a file's ids, which may start at 1 or have gaps, to their ranks from 0."""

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
    """Yield batches of triples with their ids as ranks, and reject those with an unknown id."""
    for batch, line_numbers in _rows(path, _TRIPLE_COLUMNS, read_log):
        is_bad = np.zeros(len(batch), bool)
        columns = {}
        for name, numbering in numberings.items():
            columns[name], is_unknown = numbering.ranks(batch[name].to_numpy())
            is_bad |= is_unknown
        for row in np.flatnonzero(is_bad):
            reason = "an id is not in the id maps; OpenKE's order is head, tail, relation"
            read_log.reject(path, int(line_numbers[row]), reason)
        edges = pa.table(columns)
        yield edges.filter(~is_bad) if is_bad.any() else edges


def _rows(
    path: Source, columns: dict[str, pa.DataType], read_log: ReadLog
) -> Iterator[tuple[pa.Table, LineNumbers]]:
    """Yield batches of rows with their line numbers, and check the count on line 1."""
    yield pa.schema(columns).empty_table(), range(0)  # So that a file with no rows has a schema.
    with open_bytes(path) as stream:
        header = _HEADER.fullmatch(stream.readline(MAX_HEADER_BYTES))
        if not header:
            raise InputError(f"{path}, line 1: expected the number of rows, as OpenKE writes it")
        line = 2
        rows_before = read_log.rows[str(path)]
        blocks = iter(lambda: whole_lines(stream, BLOCK_BYTES, path), b"")
        parsed = in_threads(lambda block: (block, _parse_csv(block, columns)), blocks, THREADS)
        for block, batch in parsed:
            if batch is None:
                yield _parse_leniently(block, columns, line, path, read_log)
                line += block.count(b"\n")
            else:
                read_log.count(path, len(batch))
                yield batch, range(line, line + len(batch))
                line += len(batch)
    promised = int(header[1])
    rows = read_log.rows[str(path)] - rows_before
    if rows != promised:
        raise InputError(
            f"{path}: line 1 promises {promised:,} rows, and there are {rows:,}; "
            "the file may be cut off"
        )


def _parse_csv(block: bytes, columns: dict[str, pa.DataType]) -> pa.Table | None:
    """Parse lines whose fields have one tab or one space between them, or else return None."""
    separator = "\t" if b"\t" in block[:SEPARATOR_SAMPLE_BYTES] else " "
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


def _parse_leniently(
    block: bytes, columns: dict[str, pa.DataType], first_line: int, path: Source, read_log: ReadLog
) -> tuple[pa.Table, LineNumbers]:
    """Parse lines with any white space between fields. Skip empty lines, and reject bad ones."""
    lines = pc.utf8_trim_whitespace(pa.array(block.decode(errors="replace").split("\n")))
    fields = (f"(?P<{name}>{_PATTERNS[data_type]})" for name, data_type in columns.items())
    rows = pc.extract_regex(lines, "^" + r"\s+".join(fields) + "$")
    is_filled = np.array(pc.not_equal(lines, ""))
    is_parsed = np.array(rows.is_valid())
    read_log.count(path, int(is_filled.sum()))
    for index in np.flatnonzero(is_filled & ~is_parsed):
        read_log.reject(path, first_line + int(index), f"expected {', '.join(columns)}, in UTF-8")
    batch = pa.Table.from_struct_array(rows.drop_null()).cast(pa.schema(columns))
    return batch, first_line + np.flatnonzero(is_parsed)
