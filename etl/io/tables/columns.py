"""Settle which column holds which field: by the user's numbers, by the header, or by position."""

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
    format_cells,
    match_columns,
    unknown_header_error,
)
from etl.io.tables.schema import MAX_COLUMNS, Layout, TableFile

log = logging.getLogger("etl")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
"""A file of one column with any other suffix is a plain list, which has no header."""
MAX_SAMPLE_CELLS = 1 << 20
"""The most cells that a reader is shown to refine a layout, which bounds the time that it takes."""


def find_layout(rows: pa.Table, file: TableFile) -> tuple[Layout, pa.Table]:
    """Return the layout of a table that begins with `rows`, and those that are below its header."""
    if pc.max(pc.list_value_length(rows["cells"][:HEADER_WITHIN])).as_py() > MAX_COLUMNS:
        raise InputError(f"{file.path} has over {MAX_COLUMNS:,} columns")
    opening = rows.slice(0, HEADER_WITHIN).to_pydict()
    header = find_header(opening["cells"], opening["line"], file)
    if header is None:
        return _layout_by_position(rows, file), rows
    layout = layout_by_header(opening["cells"][header], opening["line"][header], file)
    rows = rows.slice(header + 1)
    return refine_layout(layout, rows["cells"], file), rows


def layout_by_header(headings: list[str], line: int | None, file: TableFile) -> Layout:
    """Return the layout of a table with this header, or refuse one that lacks a field."""
    columns = _numbered_columns(len(headings), file) or match_columns(headings, file)
    if columns is None:
        raise unknown_header_error(headings, line, file)
    return Layout(columns, len(headings), [heading.strip() for heading in headings])


def _layout_by_position(rows: pa.Table, file: TableFile) -> Layout:
    """Return the layout of a table with no known header, or refuse one that may have a header."""
    opening = rows.slice(0, SAMPLE_LINES).to_pydict()
    if file.options.header or file.options.headings:
        header = first_whole_row(opening["cells"][:HEADER_WITHIN])
        raise unknown_header_error(opening["cells"][header], opening["line"][header], file)
    rows_by_width = Counter(map(len, opening["cells"]))
    width = max(rows_by_width, key=lambda width: (rows_by_width[width], width))
    if width < len(file.required):
        remedy = f". {file.setting}.separator names another separator" if file.setting else ""
        raise InputError(
            f"{file.path}, line {opening['line'][0]}: expected the columns "
            f"{', '.join(file.required)}, with tabs, commas or semicolons between, and found "
            f"{format_cells(opening['cells'][0])}{remedy}"
        )
    in_order = {
        field.name: column
        for column, field in enumerate(file.fields[:width])
        if field.name not in file.options.columns
    }
    layout = Layout(_numbered_columns(width, file) or in_order, width)
    layout = refine_layout(layout, rows["cells"], file)
    if file.options.header is None:
        is_list = width == 1 and not plain_name(file.path).endswith(TABLE_SUFFIXES)
        check = first_row.check_list if is_list else first_row.check_table
        check(rows, layout, file)
    return layout


def _numbered_columns(width: int, file: TableFile) -> dict[str, int]:
    """Return the columns that the user gave by number, from 0. An optional one may be absent."""
    numbers = file.options.numbers
    for name in file.required:
        if numbers.get(name, 0) > width:
            raise InputError(
                f"{file.path} has {width} columns, and {file.setting}.columns.{name} is "
                f"{numbers[name]}"
            )
    return {name: number - 1 for name, number in numbers.items() if number <= width}


def refine_layout(layout: Layout, rows: pa.ChunkedArray, file: TableFile) -> Layout:
    """Return the layout as `file.refine` corrects it, unless the user numbered the columns."""
    if file.refine is None or file.options.numbers or not len(rows):
        return layout
    return file.refine(layout, rows[: MAX_SAMPLE_CELLS // layout.width], file)


def warn_of_unread_columns(layout: Layout, file: TableFile) -> None:
    """Name the columns that are not read, since one may be meant for a field that has none."""
    if file.options.columns:
        return
    used = set(layout.columns.values())
    unread = [name for column, name in enumerate(layout.headings) if name and column not in used]
    missing = [field.name for field in file.fields if field.name not in layout.columns]
    if unread and missing:
        log.warning(
            f"{file.path}: the columns {format_cells(unread)} are not read, and none is named "
            f"{' or '.join(missing)}. {file.setting}.columns maps a field to one"
        )


def table_of_fields(cells: dict[str, pa.Array], lines: np.ndarray, file: TableFile) -> pa.Table:
    """Return a column for each field, null if `cells` lacks it, and the column `line`."""
    absent = pa.nulls(len(lines), pa.string())
    columns = {field.name: cells.get(field.name, absent) for field in file.fields}
    return pa.table(columns | {"line": lines})
