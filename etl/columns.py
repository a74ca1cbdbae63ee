"""Which columns a table has: its separator, its header if any, and each field's place."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from etl.errors import InputError
from etl.files import LONGEST_LINE, is_filled, plain_name

SEPARATORS = "\t;,| "
HEADER_WITHIN = 20
MOST_COLUMNS = 16_384
LONGEST_SAMPLE = 1 << 20
"""Characters of a line that are looked at."""
_AFTER_FIRST_CELL = re.compile(r'(?:"[^"]*")*+[^;,|]*+(?:(,)[ _][^;,|]*+)*+([;,|])?').match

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
class Layout:
    separator: str
    quoted: bool
    skip: int
    """Lines before the data."""
    columns: dict[str, int]
    width: int
    quoted_for: str = '""'
    """Where quotes are text, what shows that a spreadsheet has put them round a cell.

    It writes "Heroes" with three on each side, and no title has two in a row.
    """
    headings: Sequence[str] = ()


def find_layout(sample: list[str], fields: Sequence[Field], path: Path) -> Layout:
    """`sample` is the file's first lines."""
    sample = [line[:LONGEST_SAMPLE] for line in sample]
    layout = _by_header(sample, fields, path) or _by_rows(sample, fields, path)
    if layout.width > MOST_COLUMNS:
        raise InputError(f"{path} has over {MOST_COLUMNS:,} columns")
    if layout.width == 1 and _is_csv(path):
        return replace(layout, quoted_for=f"{layout.quoted_for}|[,;]")
    return layout


def _is_csv(path: Path) -> bool:
    return plain_name(path).endswith(".csv")


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _by_header(sample: list[str], fields: Sequence[Field], path: Path) -> Layout | None:
    spaces = " " if sum(field.needed for field in fields) > 1 else ""
    for at, line in enumerate(sample[:HEADER_WITHIN]):
        for separator in [*sorted(SEPARATORS[:-1], key=lambda s: s not in line), *spaces]:
            cells = _cells(line, separator)
            if columns := match(cells, fields, path):
                if len(columns) == 1:
                    _refuse_a_row_as_header(sample[: at + 1], separator, path)
                quoted = separator in ";,|" or (separator == "\t" and line.startswith('"'))
                return Layout(separator, quoted, at + 1, columns, len(cells), headings=cells)
    return None


def _refuse_a_row_as_header(opening: list[str], separator: str, path: Path) -> None:
    """`Entity` is a title too, and to take it for a header would drop the rows above it."""
    sizes = [
        sum(map(bool, _cells(line, separator))) if is_filled(line) and line[0] != "#" else 0
        for line in reversed(opening)
    ]
    if sum(takewhile(lambda size: size == sizes[0], sizes[1:])) > 1:
        raise InputError(
            f"{path}, line {len(opening)}: {opening[-1].strip()[:80]!r} may be a header or a row. "
            "Put the header on the first line"
        )


def _by_rows(sample: list[str], fields: Sequence[Field], path: Path) -> Layout:
    """The separator is the first that splits most lines alike."""
    filled = [line for line in sample if is_filled(line.strip(SEPARATORS + "\n"))]
    needed = sum(field.needed for field in fields)
    # Between tabs, quotes are part of the text, unless every line shows otherwise.
    all_quoted = all(line.startswith('"') for line in filled) and len(filled) > 1
    for separator in SEPARATORS if needed > 1 or not filled else _after_title(filled, fields, path):
        split = str.split if separator == "\t" else _cells
        sizes = [len(split(line, separator)) for line in filled]
        width, agreeing = Counter(sizes).most_common(1)[0] if sizes else (needed, 0)
        if width >= needed and 2 * agreeing >= len(sizes):
            _refuse_part_of_a_header(sample, separator, fields, path)
            columns = {field.name: at for at, field in enumerate(fields[:width])}
            quoted = separator in ";,|" or (separator == "\t" and all_quoted)
            return Layout(separator, quoted, 0, columns, width)
    raise InputError(
        f"{path}, line {sample.index(filled[0]) + 1}: expected the columns {needed_names(fields)}, "
        f"with tabs, commas or semicolons between, and found {filled[0].strip()[:80]!r}"
    )


def _after_title(filled: list[str], fields: Sequence[Field], path: Path) -> str:
    """The separator, where one column would do. `Paris, Texas` is one cell, `Paris,city` two."""
    found = [_AFTER_FIRST_CELL(line) for line in filled if "\t" not in line]
    marks = Counter((one[2], True) if one[2] else (one[1], False) for one in found if one)
    (separator, is_tight), count = marks.most_common(1)[0] if marks else ((None, False), 0)
    if len(fields) == 1 or not separator or 2 * count <= len(filled):
        return "\t"
    if is_tight != _is_csv(path):
        raise InputError(
            f"{path}: most lines hold {separator!r}, which may be part of the {fields[0].name} or "
            f"end it. Add a header, such as `{fields[0].name}` or "
            f"`{fields[0].name}{separator}{fields[1].name}`"
        )
    return separator if is_tight else "\t"


def _refuse_part_of_a_header(
    sample: list[str], separator: str, fields: Sequence[Field], path: Path
) -> None:
    """A header that lacks a needed column must not be read as a row of data."""
    rows = ((number, _cells(line, separator)) for number, line in enumerate(sample, 1))
    number, cells = next(((n, cells) for n, cells in rows if sum(map(bool, cells)) > 1), (0, []))
    named = [f for f in fields if any(len(cell) > 2 and f.answers_to(cell) for cell in cells)]
    if len(named) > 1:
        lacking = ", ".join(
            " or ".join([field.name, *field.also.split()[:2]])
            for field in fields
            if field.needed and field not in named
        )
        raise InputError(f"{path}, line {number}: the header has no column named {lacking}")


def match(headings: list[str], fields: Sequence[Field], path: Path) -> dict[str, int] | None:
    """Each field's column, if these headings name every needed field."""
    headings = headings[:MOST_COLUMNS]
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


def needed_names(fields: Sequence[Field]) -> str:
    return ", ".join(field.name for field in fields if field.needed)
