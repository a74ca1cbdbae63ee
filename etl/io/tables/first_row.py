"""Accept a table with no known header only if its first row is plainly a row.

Otherwise that row may be a header in other words, and the columns may be in any order.
"""

import logging
import re

import pyarrow as pa
import pyarrow.compute as pc

from etl.io.tables.header import HEADER_WITHIN, filled_cells, first_whole_row, shown, unknown_header
from etl.io.tables.schema import Field, Layout, TableFile, column_of, share_matching, squeezed

log = logging.getLogger("etl")
FEWEST_TO_COMPARE = 2
"""A cell cannot stand out from fewer other cells than this."""
NEARBY_ROWS = 1000
"""These nearly always settle it, in a hundredth of the time."""
_DIGIT = "[0-9]"
_URL = re.compile(r"<?https?://").match


def require_no_header(rows: pa.Table, layout: Layout, file: TableFile) -> None:
    """Refuse a table that may begin with a header. `rows` are its first, as `cells` and `line`."""
    opening = rows["cells"][:HEADER_WITHIN].to_pylist()
    whole = first_whole_row(opening)
    for at in reversed(range(whole + 1)):
        # A title above the first whole row matters only if it would be read as a row.
        is_read = at == whole or filled_cells(opening[at]) >= len(file.needed)
        if is_read and not _is_a_row(opening[at], rows["cells"][at + 1 :], layout, file):
            raise unknown_header(opening[at], rows["line"][at].as_py(), file, may_be_a_row=True)


def check_list(rows: pa.Table, layout: Layout, file: TableFile) -> None:
    """Check the first line of a plain list, which by its format has no header.

    One that is unlike all the other lines is refused. One that could still be a heading is named
    in a warning.
    """
    first = rows["cells"][0].as_py()
    line = rows["line"][0].as_py()
    if _is_a_row(first, rows["cells"][1:], layout, file):
        return
    others = column_of(rows["cells"][1:], 0)
    title = first[0].strip()
    is_alone_in_lower_case = title[0].islower() and _holds_for_all(others, r"^\P{Ll}")
    if is_alone_in_lower_case or _is_alone_without_digits(title, others):
        raise unknown_header(first, line, file, may_be_a_row=True)
    log.warning(
        "%s, line %d: %s is read as a title. If it is a header, name it in %s.columns; "
        "if not, %s.header = false ends this warning",
        *(file.path, line, shown(first), file.setting, file.setting),
    )


def _is_a_row(row: list[str], below: pa.ChunkedArray, layout: Layout, file: TableFile) -> bool:
    """Return whether `row` is like the rows just below it, or else like all that were read."""
    return any(_is_like(row, some, layout, file) for some in (below[:NEARBY_ROWS], below))


def _is_like(row: list[str], below: pa.ChunkedArray, layout: Layout, file: TableFile) -> bool:
    """Return whether some cell is like the values of its field, and none is like a heading."""
    row = [cell.strip() for cell in row]
    # An id map has no setting to overrule this, and there `0, 1` is an id and a name.
    if file.setting and len(row) > 1 and _numbers_the_columns(row):
        return False
    cells = {
        field: row[at]
        for field in file.fields
        if (at := layout.columns.get(field.name, len(row))) < len(row) and row[at]
    }
    if any(field.pattern and re.fullmatch(field.pattern, cell) for field, cell in cells.items()):
        return True

    # Files that were joined repeat their header, and that must not count as a repeated value.
    joined = pc.utf8_trim_whitespace(pc.binary_join(below, ""))
    below = below.filter(pc.not_equal(joined, "".join(row)))
    headings = {heading for field in file.fields for heading in field.headings}
    is_like_values = False
    for field, cell in cells.items():
        others = column_of(below, layout.columns[field.name])
        recurs = field.repeats and bool(pc.any(pc.equal(others, cell)).as_py())
        if not recurs and (squeezed(cell) in headings or _is_alone_without_digits(cell, others)):
            return False
        is_like_values |= recurs or _is_like_a_value(cell, field, others)
    return is_like_values


def _numbers_the_columns(row: list[str]) -> bool:
    """Return whether this is `0, 1, 2`, which a data frame writes for columns with no names."""
    filled = row if row[0] else row[1:]
    return filled == [str(number) for number in range(len(filled))]


def _is_like_a_value(cell: str, field: Field, others: pa.ChunkedArray) -> bool:
    """Return whether the cell is known, a URL, or an id like most below it: `E1` above `E7`."""
    if cell in field.known or _URL(cell):
        return True
    digit = re.search(_DIGIT, cell)
    if not digit or share_matching(others, _DIGIT) <= 0.5:
        return False
    prefixes = pc.replace_substring_regex(others, f"(?s){_DIGIT}.*", "")
    return bool(pc.any(pc.equal(prefixes, cell[: digit.start()])).as_py())


def _is_alone_without_digits(cell: str, others: pa.ChunkedArray) -> bool:
    """Return whether the cell is a word above ids or numbers, as `code` is above `E1` and `E7`."""
    return not re.search(_DIGIT, cell) and _holds_for_all(others, _DIGIT)


def _holds_for_all(others: pa.ChunkedArray, pattern: str) -> bool:
    return len(others.drop_null()) >= FEWEST_TO_COMPARE and share_matching(others, pattern) == 1
