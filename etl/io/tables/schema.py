"""What a reader wants from a table, and where in a file that was found."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.io.tables.options import NO_OPTIONS, TableOptions

MAX_COLUMNS = 16_384
"""As many as a sheet of Excel has."""


def heading_key(heading: str) -> str:
    """Return a heading without its case, spaces and punctuation, which is how headings compare."""
    return re.sub(r"[\W_]", "", heading.lower())


@dataclass(frozen=True, eq=False)
class Field:
    """A column that a reader wants.

    `pattern`, `repeats` and `known_values` serve to tell a first row from a header.
    """

    name: str
    synonyms: str = ""
    """Other headings for it, as `heading_key` spells them, with spaces between."""
    required: bool = True
    """Whether the file must have this column."""
    may_be_empty: bool = False
    """Whether a row may leave it empty and not be rejected."""
    pattern: str | None = None
    """A regular expression that its values often match, and that no heading does."""
    repeats: bool = False
    """Whether rows often share a value, as they do a type or a relation."""
    known_values: Container[str] = ()
    """Values that another file has shown it to take."""

    @property
    def headings(self) -> list[str]:
        """The keys of the headings that it may have, unless the user gives one."""
        return [heading_key(self.name), *self.synonyms.split()]


def optional(
    name: str, synonyms: str = "", pattern: str | None = None, repeats: bool = False
) -> Field:
    """Return a field whose column may be absent, and whose cells may be empty."""
    return Field(
        name, synonyms, required=False, may_be_empty=True, pattern=pattern, repeats=repeats
    )


@dataclass(frozen=True)
class Layout:
    """Where the fields are in one file."""

    columns: dict[str, int]
    """By field, its column from 0."""
    width: int
    """How many cells a whole row has."""
    headings: Sequence[str] = ()
    """Empty if the file has no header."""


Refine = Callable[[Layout, pa.ChunkedArray, "TableFile"], Layout]
"""Corrects a layout by looking at the first rows, each a list of cells."""


@dataclass(frozen=True)
class TableFile:
    """A file, with the fields that are wanted from it and what the user has said about it."""

    path: Path
    fields: Sequence[Field]
    setting: str | None = None
    """The key of `options` in kgel.toml, for messages. None if the user has no such setting."""
    options: TableOptions = NO_OPTIONS
    refine: Refine | None = None

    def __post_init__(self) -> None:
        names = [field.name for field in self.fields]
        for name, column in self.options.columns.items():
            if name not in names:
                raise InputError(
                    f"{self.setting}.columns: {self.path} has no field {name!r}; "
                    f"the keys are {', '.join(names)}"
                )
            if column == "" and name in self.required:
                raise InputError(f"{self.setting}.columns: {self.path} needs the field {name!r}")
        if self.options.numbers and not self.options.numbers.keys() >= set(self.required):
            raise InputError(
                f"{self.setting}.columns must give a number to each of {', '.join(self.required)}"
            )

    @property
    def required(self) -> list[str]:
        """The names of the fields that the file must have."""
        return [field.name for field in self.fields if field.required]


def column_of(rows: pa.ChunkedArray, column: int) -> pa.ChunkedArray:
    """Return one column of `rows`, trimmed. It is null where a cell is empty or a row too short."""
    if pc.all(pc.greater(pc.list_value_length(rows), column)).as_py():
        return trimmed(pc.list_element(rows, column))
    padded = pc.list_slice(rows, column, column + 1, return_fixed_size_list=True)
    return trimmed(pc.list_element(padded, 0))


def trimmed(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Return cells without the white space round them, and null for those that are empty."""
    text = pc.utf8_trim_whitespace(cells)
    is_empty = pc.equal(text, "")
    return pc.if_else(is_empty, None, text) if pc.any(is_empty).as_py() else text


def share_matching(cells: pa.Array | pa.ChunkedArray, pattern: str) -> float:
    """Return the share of the filled cells that hold the regular expression `pattern`."""
    return pc.mean(pc.match_substring_regex(cells, pattern)).as_py() or 0.0
