"""Find a table's header, and match its headings to a reader's fields."""

from collections.abc import Sequence

from etl.errors import InputError
from etl.io.tables.schema import MOST_COLUMNS, Field, TableFile, squeezed

HEADER_WITHIN = 20
"""Rows. A title and a few notes may stand above a header."""
MOST_SHOWN = 12
"""Cells of a row that a message shows."""
LONGEST_SHOWN = 40
"""Characters of a cell that a message shows."""


def match(headings: Sequence[str], file: TableFile) -> dict[str, int] | None:
    """Return each field's column, or None unless the headings name every field that must be there.

    Those are the needed fields, and any whose heading the user gave.
    """
    places = places_by_field(headings, file)
    if _lacking(places, file):
        return None
    for name, found in places.items():
        if len(found) > 1:
            both = " and ".join(repr(headings[at].strip()) for at in found[:MOST_SHOWN])
            remedy = f", or choose one in {file.setting}.columns" if file.setting else ""
            raise InputError(
                f"{file.path}: the columns {both} could each be the {name}; rename one{remedy}"
            )
    return {name: found[0] for name, found in places.items() if found}


def places_by_field(headings: Sequence[str], file: TableFile) -> dict[str, list[int]]:
    """Return the columns that each field could be, by their headings."""
    keys = [squeezed(heading) for heading in headings[:MOST_COLUMNS]]
    given = {}
    for name, wanted in file.options.headings.items():
        exact = [at for at in range(len(keys)) if headings[at].strip() == wanted]
        loose = [at for at, key in enumerate(keys) if key and key == squeezed(wanted)]
        given[name] = exact or loose
    taken = {at for found in given.values() for at in found}

    def usual(field: Field) -> list[int]:
        known = field.headings
        found = [at for at, key in enumerate(keys) if key in known and at not in taken]
        return [at for at in found if keys[at] == field.name] or found

    others = [field for field in file.fields if field.name not in file.options.columns]
    return given | {field.name: usual(field) for field in others}


def _lacking(places: dict[str, list[int]], file: TableFile) -> list[str]:
    wanted = dict.fromkeys([*file.needed, *file.options.headings])
    return [name for name in wanted if not places[name]]


def find_header(rows: Sequence[list[str]], lines: Sequence[int], file: TableFile) -> int | None:
    """Return which of a table's first filled `rows` is its header, if kgel can tell."""
    if file.options.header is False:
        return None
    if file.options.numbers:
        return first_whole_row(rows) if file.options.header else None
    for at, row in enumerate(rows):
        if columns := match(row, file):
            if len(columns) == 1 and not file.options.headings:
                _refuse_a_row_among_rows(rows[: at + 1], lines, file)
            return at
    return None


def first_whole_row(rows: Sequence[list[str]]) -> int:
    """Return which row is the first to fill over half as many cells as the fullest: no title."""
    sizes = [filled_cells(row) for row in rows]
    return next(at for at, size in enumerate(sizes) if 2 * size > max(sizes))


def filled_cells(row: list[str]) -> int:
    """Return how many of a row's cells are not empty."""
    return sum(bool(cell.strip()) for cell in row)


def _refuse_a_row_among_rows(
    rows: Sequence[list[str]], lines: Sequence[int], file: TableFile
) -> None:
    """Refuse the last of `rows` as a header if the rows just above it are no title.

    `Entity` is the name of an article too, and to take it for a header would drop those rows.
    """
    last = len(rows) - 1
    size = filled_cells(rows[last])
    top = last
    while top and lines[top - 1] + 1 == lines[top]:
        if rows[top - 1][0].startswith("#") or filled_cells(rows[top - 1]) < size:
            break
        top -= 1
    if (last - top) * size > 1:
        raise unknown_header(rows[top], lines[top], file, may_be_a_row=True)


def shown(row: Sequence[str]) -> str:
    """Return a row's cells as a message shows them."""
    cells = [repr(cell.strip()[:LONGEST_SHOWN]) for cell in row[:MOST_SHOWN]]
    return ", ".join(cells) + (", ..." if len(row) > MOST_SHOWN else "")


def unknown_header(
    row: Sequence[str], line: int | None, file: TableFile, may_be_a_row: bool = False
) -> InputError:
    """Return the error for a header that lacks a field. It shows the header and the remedy."""
    place = f"{file.path}, line {line}" if line else str(file.path)
    if file.options.numbers:
        return InputError(
            f"{place}: {shown(row)} may be a header or a row. "
            f"Set {file.setting}.header to true or false"
        )
    lacking = _lacking(places_by_field(row, file), file)
    wanted = [
        repr(file.options.headings[name]) if name in file.options.headings else name
        for name in lacking
    ]
    message = f"{place}: the header {shown(row)} has no column named {' or '.join(wanted)}"
    if file.setting is None:
        return InputError(message)
    example = ", ".join(f'{name} = "HEADING"' for name in lacking)
    message += (
        f". Map the fields ({', '.join(field.name for field in file.fields)}) to your headings "
        f"with {file.setting}.columns = {{ {example} }}"
    )
    if may_be_a_row:
        message += (
            f". If that is a row and the file has no header, set {file.setting}.header = false"
        )
    return InputError(message)
