"""Settle which column holds which field."""

import logging
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.io.files import plain_name
from etl.io.tables import first_row
from etl.io.tables.dialect import SAMPLE_LINES
from etl.io.tables.header import (
    HEADER_WITHIN,
    find_header,
    first_whole_row,
    match,
    shown,
    unknown_header,
)
from etl.io.tables.schema import MOST_COLUMNS, Layout, TableFile

log = logging.getLogger("etl")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
"""A file of one column with any other suffix is a plain list, which has no header."""
SAMPLE_CELLS = 1 << 20
"""The most cells that are looked at to settle a table's layout."""


def _find_layout(rows: pa.Table, file: TableFile) -> tuple[Layout, pa.Table]:
    """Return the layout of a table that begins with `rows`, and those that are below its header."""
    if pc.max(pc.list_value_length(rows["cells"][:HEADER_WITHIN])).as_py() > MOST_COLUMNS:
        raise InputError(f"{file.path} has over {MOST_COLUMNS:,} columns")
    opening = rows.slice(0, HEADER_WITHIN).to_pydict()
    at = find_header(opening["cells"], opening["line"], file)
    if at is None:
        return _layout_by_position(rows, file), rows
    layout = _layout_by_header(opening["cells"][at], opening["line"][at], file)
    rows = rows.slice(at + 1)
    return _refined(layout, rows["cells"], file), rows


def _layout_by_header(headings: list[str], line: int | None, file: TableFile) -> Layout:
    columns = _numbered_columns(len(headings), file) or match(headings, file)
    if columns is None:
        raise unknown_header(headings, line, file)
    return Layout(columns, len(headings), [heading.strip() for heading in headings])


def _layout_by_position(rows: pa.Table, file: TableFile) -> Layout:
    """Return the layout of a table with no known header, or refuse one that may have a header."""
    opening = rows.slice(0, SAMPLE_LINES).to_pydict()
    widths = Counter(map(len, opening["cells"]))
    width = max(widths, key=lambda width: (widths[width], width))
    if file.options.header or file.options.headings:
        at = first_whole_row(opening["cells"][:HEADER_WITHIN])
        raise unknown_header(opening["cells"][at], opening["line"][at], file)
    if width < len(file.needed):
        remedy = f". {file.setting}.separator names another separator" if file.setting else ""
        raise InputError(
            f"{file.path}, line {opening['line'][0]}: expected the columns "
            f"{', '.join(file.needed)}, with tabs, commas or semicolons between, and found "
            f"{shown(opening['cells'][0])}{remedy}"
        )
    in_order = {
        field.name: at
        for at, field in enumerate(file.fields[:width])
        if field.name not in file.options.columns
    }
    layout = Layout(_numbered_columns(width, file) or in_order, width)
    layout = _refined(layout, rows["cells"], file)
    if file.options.header is None:
        is_list = width == 1 and not plain_name(file.path).endswith(TABLE_SUFFIXES)
        check = first_row.check_list if is_list else first_row.require_no_header
        check(rows, layout, file)
    return layout


def _numbered_columns(width: int, file: TableFile) -> dict[str, int]:
    """Return the columns that the user gave by number, from 0. An optional one may be absent."""
    numbers = file.options.numbers
    for name in file.needed:
        if numbers.get(name, 0) > width:
            raise InputError(
                f"{file.path} has {width} columns, and {file.setting}.columns.{name} is "
                f"{numbers[name]}"
            )
    return {name: number - 1 for name, number in numbers.items() if number <= width}


def _refined(layout: Layout, rows: pa.ChunkedArray, file: TableFile) -> Layout:
    if file.refine is None or file.options.numbers or not len(rows):
        return layout
    return file.refine(layout, rows[: SAMPLE_CELLS // layout.width], file)


def _warn_of_unread(layout: Layout, file: TableFile) -> None:
    """Name the columns that are not read, since one may be meant for a field that has none."""
    read = set(layout.columns.values())
    unread = [heading for at, heading in enumerate(layout.headings) if heading and at not in read]
    settled = {*layout.columns, *file.options.columns}
    lacking = [field.name for field in file.fields if field.name not in settled]
    if unread and lacking and not file.options.columns:
        log.warning(
            "%s: the columns %s are not read, and none is named %s. %s.columns maps a field to one",
            *(file.path, shown(unread), " or ".join(lacking), file.setting),
        )


def _assemble(cells: dict[str, pa.Array], file: TableFile, line: np.ndarray) -> pa.Table:
    absent = pa.nulls(len(line), pa.string())
    columns = {field.name: cells.get(field.name, absent) for field in file.fields}
    return pa.table(columns | {"line": line})
