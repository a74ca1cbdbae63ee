"""Read tables of head, relation and tail, keyed by QID, by title or by any other name.

The public benchmarks have no header, so such a table is read in that order. Its values never
reorder the columns: where they point to head, tail, relation, the table is refused, and a header
or the setting `columns` decides.
"""

import logging
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.io.tables.header import format_cells
from etl.io.tables.options import TableOptions
from etl.io.tables.reader import drop, read_batches
from etl.io.tables.schema import Field, Layout, TableFile, column_of, optional
from etl.knowledge.titles import ANY_QID, QID_PATTERN
from etl.triples.graph import PARTS, SAMPLE, mostly

log = logging.getLogger("etl")
FIELDS = (
    Field("head", "subject s h source from headid node1 entity1", pattern=ANY_QID),
    Field("relation", "predicate property p r rel relationid", repeats=True),
    Field("tail", "object o t target to tailid node2 entity2", pattern=ANY_QID),
    optional("label", "truth istrue"),
)
MIN_ROWS_TO_COUNT = 100
"""In fewer rows, the number of distinct values says little about what a column holds."""
MIN_DISTINCT_NODES = 0.5
"""A column that has more distinct values than this for each row is too varied for relations."""
MAX_DISTINCT_RELATIONS = 0.1
"""A column that has fewer distinct values than this for each row repeats as relations do."""
FEW_RELATIONS = 4
"""A second column with no more distinct values than this is taken to be of relations."""
MIN_OVERLAP = 0.1
"""Two columns with a smaller share of their names in common may have them by chance."""
MIN_OVERLAP_RATIO = 2
"""The second column must share this many times more with the heads than the third does.

Where nodes and relations are both numbered from 0, every column shares some with the heads.
"""
_TRUE = r"(?i)^(\+?1(\.0)?|true|yes)$"
_FALSE = r"(?i)^(-1(\.0)?|0(\.0)?|false|no)$"
_LABEL = f"{_TRUE}|{_FALSE}"
_WHOLE_NUMBER = "^[0-9]+$"
_NUMBER_OR_DATE = r"^[-+.]?[0-9][-+0-9.,:/ eETZ%]*$"


def read(path: Path, read_log: ReadLog, options: TableOptions, setting: str) -> Iterator[pa.Table]:
    """Yield batches of head, relation and tail, without the triples that are labelled false."""
    file = TableFile(path, FIELDS, setting, options, _place_columns)
    for number, batch in enumerate(read_batches(file, read_log)):
        if number == 0:
            _refuse_known_other_order(batch.slice(0, SAMPLE), file, read_log)
        if batch["label"].null_count < len(batch):
            batch = _true_triples(batch, file, read_log)
        yield batch.select(PARTS)


def _true_triples(batch: pa.Table, file: TableFile, read_log: ReadLog) -> pa.Table:
    """Return the rows whose label is true or empty."""
    unclear = pc.invert(pc.match_substring_regex(batch["label"], _LABEL))
    reason = (
        "the label {label!r} is not 1, 0, -1, true or false; "
        f'if the column is no label, set {file.setting}.columns.label = ""'
    )
    batch = drop(batch, unclear, reason, file.path, read_log)
    is_false = pc.match_substring_regex(batch["label"], _FALSE).fill_null(False)
    if count := pc.sum(is_false).as_py():
        read_log.notes["false_triples"] += count
    return batch.filter(pc.invert(is_false))


def _place_columns(layout: Layout, rows: pa.ChunkedArray, file: TableFile) -> Layout:
    """Settle which columns are the triple and its label, where a table has more than three."""
    if layout.headings:
        layout = _after_row_names(layout, rows)
        _refuse_an_unread_label(layout, rows, file)
        return layout
    if layout.width > len(PARTS):
        layout = _among_extra_columns(layout.width, rows, file)
    heads = column_of(rows, layout.columns["head"])
    relations = column_of(rows, layout.columns["relation"])
    tails = column_of(rows, layout.columns["tail"])
    if _relations_are_last(heads, relations, tails):
        raise _other_order(file)
    if mostly(tails[:SAMPLE], r"\.$") and mostly(relations[:SAMPLE], ":"):
        raise InputError(
            f"{file.path} seems to be RDF, since its lines end in a full stop. Name it *.nt, or "
            "*.ttl and declare its prefixes"
        )
    return layout


def _after_row_names(layout: Layout, rows: pa.ChunkedArray) -> Layout:
    """Move the columns one to the right where R has written row numbers with no heading."""
    if column_of(rows, layout.width).null_count or not _numbers_the_rows(column_of(rows, 0)):
        return layout
    columns = {name: column + 1 for name, column in layout.columns.items()}
    return Layout(columns, layout.width + 1, ["", *layout.headings])


def _refuse_an_unread_label(layout: Layout, rows: pa.ChunkedArray, file: TableFile) -> None:
    """Refuse a column of true and false under an unknown heading, which may mark false triples."""
    if "label" in layout.columns or "label" in file.options.columns:
        return
    for column, heading in enumerate(layout.headings):
        if column in layout.columns.values() or not heading:
            continue
        cells = column_of(rows, column)
        if mostly(cells, _LABEL) and pc.any(pc.match_substring_regex(cells, _FALSE)).as_py():
            raise InputError(
                f"{file.path}: the column {heading!r} may say which triples are false. "
                f'Set {file.setting}.columns.label to "{heading}" if it does, and to "" if not'
            )


def _among_extra_columns(width: int, rows: pa.ChunkedArray, file: TableFile) -> Layout:
    """Find the triple in a table with no header, or refuse one where it could be in two places.

    Before the triple there may be row numbers or edge ids. After it there may be a label, and
    numbers or dates.
    """
    starts = [start for start in (0, 1) if _may_start_at(start, width, rows)]
    if len(starts) != 1:
        raise InputError(
            f"{file.path}: there are {width} columns and no header that kgel knows; the first row "
            f"is {format_cells(rows[0].as_py())}. Give the triple's headings or column numbers, "
            f"as in {file.setting}.columns = {{ head = 1, relation = 2, tail = 3 }}"
        )
    columns = {part: starts[0] + offset for offset, part in enumerate(PARTS)}
    after = range(starts[0] + len(PARTS), width)
    labels = [column for column in after if mostly(column_of(rows, column), _LABEL)]
    if len(labels) > 1:
        raise InputError(
            f"{file.path}: several columns may say which triples are false. Number the columns, "
            f"as in {file.setting}.columns = {{ head = 1, relation = 2, tail = 3, label = 4 }}"
        )
    if labels and "label" not in file.options.columns:
        columns["label"] = labels[0]
    places = ", ".join(f"{name} = {column + 1}" for name, column in columns.items())
    log.info("%s has %d columns and no header, and is read with %s", file.path, width, places)
    return Layout(columns, width)


def _may_start_at(start: int, width: int, rows: pa.ChunkedArray) -> bool:
    """Return whether the columns round a triple at `start` hold nothing that could be a name."""
    if start:
        # In a hierarchy each head comes once too, but then the next column is the relations.
        heads = len(column_of(rows, start).unique())
        relations = len(column_of(rows, start + 1).unique())
        if relations > heads or not _numbers_the_rows(column_of(rows, 0)):
            return False
    # A tail that is a number or a date cannot be told from a weight or a time after it.
    has_numeric_tail = mostly(column_of(rows, start + 2), _NUMBER_OR_DATE)
    for column in range(start + len(PARTS), width):
        cells = column_of(rows, column)
        is_measure = not has_numeric_tail and mostly(cells, _NUMBER_OR_DATE)
        is_blank = cells.null_count == len(cells) or mostly(cells, r"^\.$")
        if not (is_measure or is_blank or mostly(cells, _LABEL)):
            return False
    return not start or not mostly(column_of(rows, start + 2), _LABEL)


def _numbers_the_rows(cells: pa.ChunkedArray) -> bool:
    """Return whether a column is of row numbers or edge ids: all with digits, and no two alike."""
    return mostly(cells, "[0-9]") and len(cells.unique()) == len(cells)


def _relations_are_last(
    heads: pa.ChunkedArray, relations: pa.ChunkedArray, tails: pa.ChunkedArray
) -> bool:
    """Return whether the second column is plainly of nodes, and the third of relations.

    One sign is that the second varies and the third repeats. The other is that the second has
    more distinct names than the third, and shares far more of them with the heads.
    """
    size = min(len(heads), SAMPLE)
    has_many_relations = len(relations[:size].unique()) > MIN_DISTINCT_NODES * size
    has_few_tails = len(tails[:size].unique()) < MAX_DISTINCT_RELATIONS * size
    if size >= MIN_ROWS_TO_COUNT and has_many_relations and has_few_tails:
        return True
    relations = relations.unique()
    tails = tails.unique()
    if len(relations) <= max(len(tails), FEW_RELATIONS):
        return False
    heads = heads.unique()
    return _overlap(relations, heads) > max(MIN_OVERLAP, MIN_OVERLAP_RATIO * _overlap(tails, heads))


def _overlap(first: pa.Array, second: pa.Array) -> float:
    """Return the Jaccard index of two arrays of distinct names."""
    shared = pc.is_in(first, second).true_count
    return shared / (len(first) + len(second) - shared)


def _refuse_known_other_order(rows: pa.Table, file: TableFile, read_log: ReadLog) -> None:
    """Refuse OpenKE's file by itself, and Wikidata's ids as head, tail, relation."""
    # OpenKE's first line is a count of the rows, which is rejected as a triple.
    opens_with_count = any(
        reject["line"] == 1 and reject["file"] == str(file.path) for reject in read_log.rejects
    )
    if opens_with_count and all(mostly(rows[part], _WHOLE_NUMBER) for part in PARTS):
        raise InputError(
            f"{file.path} looks like OpenKE's, where the order is head, tail, relation: name the "
            "folder that holds it with entity2id.txt and relation2id.txt"
        )
    if mostly(rows["relation"], QID_PATTERN) and mostly(rows["tail"], "^P[0-9]+$"):
        raise _other_order(file)


def _other_order(file: TableFile) -> InputError:
    return InputError(
        f"{file.path}: the relations seem to be in the tail's column. Name the columns in a "
        f"header, or set {file.setting}.columns = {{ head = 1, tail = 2, relation = 3 }}"
    )
