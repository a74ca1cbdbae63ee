"""Tables as people save them: any common separator, with or without a header, or as Parquet.

Every cell is text, so `NULL`, `NaN` and `007` stay as they are.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from etl.errors import InputError
from etl.files import LONGEST_LINE, lines, plain_name
from etl.intake import Intake

SEPARATORS = "\t;,| "
SAMPLE_LINES = 200
HEADER_WITHIN = 20
BATCH_LINES = 1 << 17

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Field:
    name: str
    also: str = ""
    """Other headings for it, with spaces between."""
    needed: bool = True
    """The file must have this column."""
    may_be_empty: bool = False

    def answers_to(self, heading: str) -> bool:
        squeezed = re.sub(r"[\W_]", "", heading.lower())
        return squeezed in (self.name, *self.also.split())


def optional(name: str, also: str = "") -> Field:
    return Field(name, also, needed=False, may_be_empty=True)


@dataclass(frozen=True)
class _Layout:
    separator: str
    quoted: bool
    skip: int
    """Lines before the data."""
    columns: dict[str, int]
    width: int


def read_table(path: Path, fields: Sequence[Field], intake: Intake) -> pa.Table:
    """A text column for each field, with null for an empty cell, and `line`."""
    schema = pa.schema([*((field.name, pa.string()) for field in fields), ("line", pa.int64())])
    return pa.concat_tables([schema.empty_table(), *read_batches(path, fields, intake)])


def read_batches(path: Path, fields: Sequence[Field], intake: Intake) -> Iterator[pa.Table]:
    """As `read_table`, a piece at a time. Without a header, columns are in the fields' order."""
    is_parquet = plain_name(path).endswith(".parquet")
    for batch in (_from_parquet if is_parquet else _from_text)(path, fields, intake):
        for field in fields:
            if not field.may_be_empty:
                empty = batch[field.name].is_null()
                batch = drop(batch, empty, f"the {field.name} is empty", path, intake)
        yield batch


def drop(rows: pa.Table, bad: pa.ChunkedArray, reason: str, path: Path, intake: Intake) -> pa.Table:
    """Reject the `bad` rows and return the others. `reason` may name columns in braces."""
    bad = bad.fill_null(False)
    if not pc.any(bad).as_py():
        return rows
    for row in rows.filter(bad).to_pylist():
        intake.reject(path, row["line"], reason.format(**row))
    return rows.filter(pc.invert(bad))


def _from_parquet(path: Path, fields: Sequence[Field], intake: Intake) -> Iterator[pa.Table]:
    try:
        file = pq.ParquetFile(path)
        columns = _match(file.schema_arrow.names, fields, path)
        if columns is None:
            raise InputError(f"{path} needs the columns {_needed(fields)}")
        done = 0
        for batch in file.iter_batches(BATCH_LINES):
            cells = {name: _as_text(batch.column(at)) for name, at in columns.items()}
            intake.count(path, len(batch))
            yield _assemble(cells, fields, np.arange(len(batch)) + done + 1)
            done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), "|")
    return column.cast(pa.string())


def _assemble(cells: dict[str, pa.Array], fields: Sequence[Field], line: np.ndarray) -> pa.Table:
    columns = {}
    for field in fields:
        text = pc.utf8_trim_whitespace(cells.get(field.name, pa.nulls(len(line), pa.string())))
        columns[field.name] = pc.if_else(pc.equal(text, ""), None, text)
    return pa.table(columns | {"line": line})


def _from_text(path: Path, fields: Sequence[Field], intake: Intake) -> Iterator[pa.Table]:
    source = lines(path)
    sample = list(islice(source, SAMPLE_LINES))
    layout = _find_layout(sample, fields, path)
    fewest = 1 + max(layout.columns[field.name] for field in fields if not field.may_be_empty)
    split = _split_quoted if layout.quoted else _split_plain
    for rows, line in split(chain(sample[layout.skip :], source), layout, path):
        filled = pc.not_equal(pc.utf8_trim_whitespace(pc.binary_join(rows, "")), "")
        batch = pa.table({"cells": rows, "line": line}).filter(filled)
        intake.count(path, len(batch))

        size = pc.list_value_length(batch["cells"])
        beyond = pc.binary_join(pc.list_slice(batch["cells"], layout.width), "")
        overlong = pc.not_equal(pc.utf8_trim_whitespace(beyond), "")
        reason = f"expected {layout.width} fields with {layout.separator!r} between, found {{size}}"
        bad = pc.or_(pc.less(size, fewest), overlong)
        batch = drop(batch.append_column("size", size), bad, reason, path, intake)

        padded = pc.list_slice(batch["cells"], 0, layout.width, return_fixed_size_list=True)
        cells = {name: pc.list_element(padded, at) for name, at in layout.columns.items()}
        if not layout.quoted:
            cells = {name: _undo_doubled_quotes(column) for name, column in cells.items()}
        yield _assemble(cells, fields, batch["line"].to_numpy())


def _split_plain(
    source: Iterator[str], layout: _Layout, path: Path
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    done = layout.skip
    while some := list(islice(source, BATCH_LINES)):
        text = pa.array(some, pa.string())
        if layout.separator == " ":
            rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
        else:
            rows = pc.split_pattern(text, layout.separator)
        yield rows, np.arange(len(some)) + done + 1
        done += len(some)


def _split_quoted(
    source: Iterator[str], layout: _Layout, path: Path
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    reader = csv.reader(source, delimiter=layout.separator, skipinitialspace=True, strict=True)
    rows, starts, done = [], [], 0
    try:
        for row in reader:
            rows.append(row)
            starts.append(layout.skip + done + 1)
            done = reader.line_num
            if len(rows) == BATCH_LINES:
                yield pa.array(rows, pa.list_(pa.string())), np.array(starts)
                rows, starts = [], []
    except csv.Error as error:
        raise InputError(
            f"{path}, line {layout.skip + done + 1}: bad quoting ({error}). Put quotes round a "
            "cell that holds one and double those inside it, or save the file with tabs"
        ) from None
    if rows:
        yield pa.array(rows, pa.list_(pa.string())), np.array(starts)


def _undo_doubled_quotes(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A spreadsheet writes "Heroes" with three quotes on each side. No title has two in a row."""
    doubled = pc.starts_with(column, '"')
    if pc.any(doubled).as_py():
        doubled = pc.match_substring_regex(column, r'^"([^"]*"")+[^"]*"\s*$')
        inner = pc.utf8_slice_codeunits(pc.utf8_rtrim_whitespace(column), 1, -1)
        return pc.if_else(doubled, pc.replace_substring(inner, '""', '"'), column)
    return column


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _find_layout(sample: list[str], fields: Sequence[Field], path: Path) -> _Layout:
    """A header decides. Without one, the separator is the first that splits most lines alike."""
    filled = [line for line in sample if line.strip(SEPARATORS + "\n")]
    needed = sum(field.needed for field in fields)
    # Between tabs, quotes are part of the text, unless every line shows otherwise.
    all_quoted = all(line.startswith('"') for line in filled) and len(filled) > 1

    for at, line in enumerate(sample[:HEADER_WITHIN]):
        for separator in sorted(SEPARATORS[:-1], key=lambda s: s not in line) + [" "] * (
            needed > 1
        ):
            cells = _cells(line, separator)
            if columns := _match(cells, fields, path):
                quoted = separator in ";,|" or (separator == "\t" and line.startswith('"'))
                return _Layout(separator, quoted, at + 1, columns, len(cells))

    for separator in SEPARATORS if needed > 1 else "\t":
        split = str.split if separator == "\t" else _cells
        sizes = [len(split(line, separator)) for line in filled]
        width, agreeing = Counter(sizes).most_common(1)[0] if sizes else (needed, 0)
        if width >= needed and 2 * agreeing >= len(sizes):
            _refuse_part_of_a_header(sample, separator, fields, path)
            columns = {field.name: at for at, field in enumerate(fields[:width])}
            quoted = separator in ";,|" or (separator == "\t" and all_quoted)
            return _Layout(separator, quoted, 0, columns, width)
    raise InputError(
        f"{path}, line {sample.index(filled[0]) + 1}: expected the columns {_needed(fields)}, "
        f"with tabs, commas or semicolons between, and found {filled[0].strip()[:80]!r}"
    )


def _refuse_part_of_a_header(
    sample: list[str], separator: str, fields: Sequence[Field], path: Path
) -> None:
    """A header that lacks a needed column must not be read as a row of data."""
    rows = ((number, _cells(line, separator)) for number, line in enumerate(sample, 1))
    number, cells = next(((n, cells) for n, cells in rows if sum(map(bool, cells)) > 1), (0, []))
    named = [f for f in fields if any(len(cell) > 2 and f.answers_to(cell) for cell in cells)]
    if len(named) > 1:
        lacking = _needed([field for field in fields if field not in named])
        raise InputError(f"{path}, line {number}: the header has no column named {lacking}")


def _match(headings: list[str], fields: Sequence[Field], path: Path) -> dict[str, int] | None:
    """Each field's column, if these headings name every needed field."""
    found = {
        field.name: [at for at, heading in enumerate(headings) if field.answers_to(heading)]
        for field in fields
    }
    if any(field.needed and not found[field.name] for field in fields):
        return None
    for name, places in found.items():
        exact = [at for at in places if Field(name).answers_to(headings[at])]
        if len(exact or places) > 1:
            both = " and ".join(repr(headings[at].strip()) for at in exact or places)
            raise InputError(f"{path}: the columns {both} could each be the {name}; rename one")
        found[name] = exact or places
    return {name: places[0] for name, places in found.items() if places}


def _needed(fields: Sequence[Field]) -> str:
    return ", ".join(field.name for field in fields if field.needed)
