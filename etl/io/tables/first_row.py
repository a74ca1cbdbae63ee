"""Accept a table with no known header only if its first row is plainly data.

Otherwise that row may be a header in other words, and the columns may be in any order.
"""

import logging
import re

import pyarrow as pa
import pyarrow.compute as pc

from etl.io.tables.header import (
    HEADER_WITHIN,
    count_filled,
    first_whole_row,
    format_cells,
    unknown_header_error,
)
from etl.io.tables.schema import Field, Layout, TableFile, column_of, heading_key, share_matching

log = logging.getLogger("etl")
MIN_CELLS_TO_COMPARE = 2
"""A cell cannot stand out from fewer other cells than this."""
NEARBY_ROWS = 1000
"""The rows that are compared first. They nearly always settle it, in a hundredth of the time."""
MAJORITY = 0.5
"""A column holds ids if more than this share of its cells have a digit."""
_DIGIT = "[0-9]"
_NOT_LOWER_CASE = r"^\P{Ll}"
_URL = re.compile(r"<?https?://").match


def check_table(rows: pa.Table, layout: Layout, file: TableFile) -> None:
    """Refuse a table that may begin with a header. `rows` are its first, as `cells` and `line`."""
    opening = rows["cells"][:HEADER_WITHIN].to_pylist()
    first_whole = first_whole_row(opening)
    for index in reversed(range(first_whole + 1)):
        row = opening[index]
        # A title above the first whole row matters only if it would be read as a row.
        is_read = index == first_whole or count_filled(row) >= len(file.required)
        if is_read and not _is_data(row, rows["cells"][index + 1 :], layout, file):
            raise unknown_header_error(row, rows["line"][index].as_py(), file, may_be_a_row=True)


def check_list(rows: pa.Table, layout: Layout, file: TableFile) -> None:
    """Check the first line of a plain list, which by its format has no header.

    One that is unlike all the other lines is refused. One that could still be a heading is named
    in a warning.
    """
    first = rows["cells"][0].as_py()
    line = rows["line"][0].as_py()
    if _is_data(first, rows["cells"][1:], layout, file):
        return
    others = column_of(rows["cells"][1:], 0)
    title = first[0].strip()
    is_alone_in_lower_case = title[0].islower() and _all_match(others, _NOT_LOWER_CASE)
    if is_alone_in_lower_case or _is_alone_without_digits(title, others):
        raise unknown_header_error(first, line, file, may_be_a_row=True)
    log.warning(
        f"{file.path}, line {line}: {format_cells(first)} is read as a title. "
        f"If it is a header, name it in {file.setting}.columns; "
        f"if not, {file.setting}.header = false ends this warning"
    )


def _is_data(row: list[str], below: pa.ChunkedArray, layout: Layout, file: TableFile) -> bool:
    """Return whether `row` is like the rows just below it, or else like all that were read."""
    return _is_like(row, below[:NEARBY_ROWS], layout, file) or _is_like(row, below, layout, file)


def _is_like(row: list[str], below: pa.ChunkedArray, layout: Layout, file: TableFile) -> bool:
    """Return whether some cell is like the values of its field, and none is like a heading."""
    row = [cell.strip() for cell in row]
    # An id map has no setting to overrule this, and there `0, 1` is an id and a name.
    if file.setting and len(row) > 1 and _numbers_the_columns(row):
        return False
    cells = _filled_cells_by_field(row, layout, file)
    if any(field.pattern and re.fullmatch(field.pattern, cell) for field, cell in cells.items()):
        return True

    # Files that were joined repeat their header, and that must not count as a repeated value.
    joined = pc.utf8_trim_whitespace(pc.binary_join(below, ""))
    below = below.filter(pc.not_equal(joined, "".join(row)))
    headings = {heading for field in file.fields for heading in field.headings}
    is_like_values = False
    for field, cell in cells.items():
        others = column_of(below, layout.columns[field.name])
        if field.repeats and pc.any(pc.equal(others, cell)).as_py():
            is_like_values = True
        elif heading_key(cell) in headings or _is_alone_without_digits(cell, others):
            return False
        elif _is_like_a_value(cell, field, others):
            is_like_values = True
    return is_like_values


def _filled_cells_by_field(row: list[str], layout: Layout, file: TableFile) -> dict[Field, str]:
    cells = {}
    for field in file.fields:
        column = layout.columns.get(field.name)
        if column is not None and column < len(row) and row[column]:
            cells[field] = row[column]
    return cells


def _numbers_the_columns(row: list[str]) -> bool:
    """Return whether this is `0, 1, 2`, which a data frame writes for columns with no names."""
    cells = row if row[0] else row[1:]  # The frame's index has an empty heading.
    return cells == [str(number) for number in range(len(cells))]


def _is_like_a_value(cell: str, field: Field, others: pa.ChunkedArray) -> bool:
    """Return whether the cell is known, a URL, or an id like most below it: `E1` above `E7`."""
    if cell in field.known_values or _URL(cell):
        return True
    digit = re.search(_DIGIT, cell)
    if not digit or share_matching(others, _DIGIT) <= MAJORITY:
        return False
    prefixes = pc.replace_substring_regex(others, f"(?s){_DIGIT}.*", "")
    return bool(pc.any(pc.equal(prefixes, cell[: digit.start()])).as_py())


def _is_alone_without_digits(cell: str, others: pa.ChunkedArray) -> bool:
    """Return whether the cell is a word above ids or numbers, as `code` is above `E1` and `E7`."""
    return not re.search(_DIGIT, cell) and _all_match(others, _DIGIT)


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    """Return whether enough cells are filled to compare with, and all of those hold `pattern`."""
    return len(cells.drop_null()) >= MIN_CELLS_TO_COMPARE and share_matching(cells, pattern) == 1
