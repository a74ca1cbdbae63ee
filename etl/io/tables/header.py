"""Find a table's header, and match its headings to a reader's fields."""

from collections.abc import Sequence

from etl.errors import InputError
from etl.io.tables.schema import MAX_COLUMNS, TableFile, heading_key

HEADER_WITHIN = 20
"""The rows that are searched for a header. A title and a few notes may stand above it."""
MAX_SHOWN_CELLS = 12
"""Cells of a row that a message shows."""
MAX_SHOWN_LENGTH = 40
"""Characters of each of those cells that a message shows."""
MAX_EXCERPT_LENGTH = 80
"""Characters that a message shows of text that could not be split into cells."""


def match_columns(headings: Sequence[str], file: TableFile) -> dict[str, int] | None:
    """Return each field's column, or None unless the headings name every field that must be there.

    Those are the required fields, and any whose heading the user gave.
    """
    possible = _possible_columns(headings, file)
    if _missing_fields(possible, file):
        return None
    for name, columns in possible.items():
        if len(columns) > 1:
            rivals = [repr(headings[column].strip()) for column in columns[:MAX_SHOWN_CELLS]]
            remedy = f", or choose one in {file.setting}.columns" if file.setting else ""
            raise InputError(
                f"{file.path}: the columns {' and '.join(rivals)} could each be the {name}; "
                f"rename one{remedy}"
            )
    return {name: columns[0] for name, columns in possible.items() if columns}


def _possible_columns(headings: Sequence[str], file: TableFile) -> dict[str, list[int]]:
    """Return the columns that each field could be, by their headings.

    The user's headings come first. A field's own name is preferred to its synonyms.
    """
    keys = {column: heading_key(heading) for column, heading in enumerate(headings[:MAX_COLUMNS])}
    possible = {}
    taken = set()
    for name, wanted in file.options.headings.items():
        exact = [column for column in keys if headings[column].strip() == wanted]
        loose = [column for column, key in keys.items() if key and key == heading_key(wanted)]
        possible[name] = exact or loose
        taken.update(possible[name])
    for field in file.fields:
        if field.name not in file.options.columns:
            usual = field.headings
            free = [column for column, key in keys.items() if key in usual and column not in taken]
            by_name = [column for column in free if keys[column] == usual[0]]
            possible[field.name] = by_name or free
    return possible


def _missing_fields(possible: dict[str, list[int]], file: TableFile) -> list[str]:
    """Return the fields that must have a column and have none."""
    wanted = dict.fromkeys([*file.required, *file.options.headings])
    return [name for name in wanted if not possible[name]]


def find_header(rows: Sequence[list[str]], lines: Sequence[int], file: TableFile) -> int | None:
    """Return which of a table's first filled `rows` is its header, if kgel can tell."""
    if file.options.header is False:
        return None
    if file.options.numbers:
        return first_whole_row(rows) if file.options.header else None
    for index, row in enumerate(rows):
        if columns := match_columns(row, file):
            if len(columns) == 1 and not file.options.headings:
                _refuse_header_below_data(rows[: index + 1], lines, file)
            return index
    return None


def first_whole_row(rows: Sequence[list[str]]) -> int:
    """Return the index of the first row with over half as many filled cells as the fullest.

    The rows above it are taken for a title.
    """
    sizes = [count_filled(row) for row in rows]
    return next(index for index, size in enumerate(sizes) if size > max(sizes) / 2)


def count_filled(row: list[str]) -> int:
    """Return how many of a row's cells are not empty."""
    return sum(1 for cell in row if cell.strip())


def _refuse_header_below_data(
    rows: Sequence[list[str]], lines: Sequence[int], file: TableFile
) -> None:
    """Refuse the last of `rows` as a header if the rows just above it are no title.

    `Entity` is the name of an article too, and to take it for a header would drop those rows.
    """
    last = len(rows) - 1
    size = count_filled(rows[last])
    top = last
    while top and lines[top - 1] + 1 == lines[top]:
        above = rows[top - 1]
        if above[0].startswith("#") or count_filled(above) < size:
            break
        top -= 1
    cells_above = (last - top) * size
    if cells_above > 1:  # One cell may be a title.
        raise unknown_header_error(rows[top], lines[top], file, may_be_a_row=True)


def format_cells(row: Sequence[str]) -> str:
    """Return a row's cells as a message shows them."""
    cells = [repr(cell.strip()[:MAX_SHOWN_LENGTH]) for cell in row[:MAX_SHOWN_CELLS]]
    return ", ".join(cells) + (", ..." if len(row) > MAX_SHOWN_CELLS else "")


def unknown_header_error(
    row: Sequence[str], line: int | None, file: TableFile, may_be_a_row: bool = False
) -> InputError:
    """Return the error for a header that lacks a field. It shows the header and the remedy."""
    place = f"{file.path}, line {line}" if line else str(file.path)
    if file.options.numbers:
        return InputError(
            f"{place}: {format_cells(row)} may be a header or a row. "
            f"Set {file.setting}.header to true or false"
        )
    missing = _missing_fields(_possible_columns(row, file), file)
    headings = file.options.headings
    wanted = [repr(headings[name]) if name in headings else name for name in missing]
    message = f"{place}: the header {format_cells(row)} has no column named {' or '.join(wanted)}"
    if file.setting is None:
        return InputError(message)
    example = ", ".join(f'{name} = "HEADING"' for name in missing)
    message += (
        f". Map the fields ({', '.join(field.name for field in file.fields)}) to your headings "
        f"with {file.setting}.columns = {{ {example} }}"
    )
    if may_be_a_row:
        message += (
            f". If that is a row and the file has no header, set {file.setting}.header = false"
        )
    return InputError(message)
