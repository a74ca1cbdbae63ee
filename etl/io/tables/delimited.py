"""Split delimited text into rows, each with the number of the line where it begins.

The `csv` module does the splitting, and Arrow does where a batch of lines has no quoted cell.
"""

import csv
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.io.files import MARKDOWN_FENCE, lines
from etl.io.tables import bare_quotes
from etl.io.tables.dialect import SAMPLE_LINES, Dialect, detect_dialect
from etl.io.tables.header import HEADER_WITHIN
from etl.io.tables.schema import TableFile

BATCH_LINES = 1 << 17
BATCH_CHARACTERS = 32 << 20
"""A batch is as large as these two allow, which bounds the memory that a file takes."""
_MARKDOWN_RULE = r"^(\s*:?---+:?)+$"
"""The row under a Markdown table's header, once its bars are gone."""

SplitBatch = tuple[pa.Array, np.ndarray]
"""Each row's cells, and the first line of each row and of the one after them: `[rows + 1]`."""


def read_rows(file: TableFile) -> Iterator[pa.Table]:
    """Yield batches of the rows that are not blank, as `cells` (a list of text) and `line`."""
    source = lines(file.path)
    opening = list(islice(source, SAMPLE_LINES))
    dialect = detect_dialect(opening, file)
    batch_size = _batch_size(opening)
    source = chain(opening, source)
    first_line = 1
    while batch := list(islice(source, batch_size)):
        cells, starts = _split(batch, source, first_line, dialect, file)
        first_line = int(starts[-1])
        rows = pa.table({"cells": cells, "line": starts[:-1]})
        are_filled = _are_filled(cells, dialect)
        yield rows.filter(are_filled) if are_filled.false_count else rows


def _batch_size(opening: list[str]) -> int:
    """Return how many lines like these make a batch. The first batch must hold any header."""
    mean_length = 1 + sum(map(len, opening)) // max(len(opening), 1)
    return min(BATCH_LINES, max(HEADER_WITHIN, BATCH_CHARACTERS // mean_length))


def _split(
    batch: list[str], source: Iterator[str], first_line: int, dialect: Dialect, file: TableFile
) -> SplitBatch:
    """Split the rows that begin in `batch`. The last may take further lines from `source`."""
    if dialect.quoted is None:
        text = bare_quotes.extend_to_closing_quote(batch, source)
        if bare_quotes.has_quoted_cells(text):
            bare_quotes.refuse_unclear_quotes(text, first_line, dialect.width, file)
            return _split_quoted(bare_quotes.as_csv(text), source, first_line, dialect, file)
    elif dialect.quoted and '"' in "".join(batch):
        return _split_quoted(batch, source, first_line, dialect, file)
    return _split_unquoted(batch, dialect.separator), np.arange(len(batch) + 1) + first_line


def _split_unquoted(batch: list[str], separator: str) -> pa.Array:
    text = pa.array(batch, pa.string())
    if separator == " ":
        return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
    return pc.split_pattern(text, separator)


def _split_quoted(
    batch: list[str], source: Iterator[str], first_line: int, dialect: Dialect, file: TableFile
) -> SplitBatch:
    """Split as `_split` does, with the `csv` module."""
    reader = csv.reader(
        chain(batch, source),
        delimiter=dialect.separator,
        skipinitialspace=bool(dialect.quoted),
        strict=True,
    )
    rows = []
    starts = [0]
    try:
        for row in reader:
            rows.append(row)
            starts.append(reader.line_num)
            if reader.line_num >= len(batch):
                break
    except csv.Error as error:
        remedy = f", or set {file.setting}.quoted = false" if file.setting else ""
        raise InputError(
            f"{file.path}, line {first_line + starts[-1]}: bad quoting ({error}). Put quotes round "
            f"a cell that holds one and double those inside it{remedy}"
        ) from None
    return pa.array(rows, pa.list_(pa.string())), np.array(starts) + first_line


def _are_filled(rows: pa.Array, dialect: Dialect) -> pa.Array:
    """Return which rows are neither blank, nor Markdown's fence or rule."""
    text = pc.utf8_trim_whitespace(pc.binary_join(rows, ""))
    is_blank = pc.equal(text, "")
    if pc.any(pc.starts_with(text, "```")).as_py():
        is_one_cell = pc.equal(pc.list_value_length(rows), 1)
        is_fence = pc.and_(is_one_cell, pc.match_substring_regex(text, MARKDOWN_FENCE))
        is_blank = pc.or_(is_blank, is_fence)
    if dialect.separator == "|":
        is_blank = pc.or_(is_blank, pc.match_substring_regex(text, _MARKDOWN_RULE))
    return pc.invert(is_blank)
