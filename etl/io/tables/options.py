"""What a user can say about a table that kgel would otherwise refuse."""

from dataclasses import dataclass, field

from kgel_common.errors import require


@dataclass(frozen=True)
class TableOptions:
    """The settings of one table. A table with a header that kgel knows needs none."""

    columns: dict[str, str | int] = field(default_factory=dict)
    """Maps each field to its heading, JSON key or column number from 1, or to `""` to skip it."""
    header: bool | None = None
    """Whether the table has a header. If unset, a first row that could be one is refused."""
    separator: str | None = None
    """The character between cells. If unset, kgel tries tab, semicolon, comma, bar and space."""
    quoted: bool | None = None
    """Whether quotes are CSV's (`true`) or text (`false`). If unset, the separator decides."""
    sheet: str | None = None
    """The sheet to read, in a workbook that has several."""

    def __post_init__(self) -> None:
        require(
            self.separator is None or (len(self.separator) == 1 and self.separator not in '"\r\n'),
            "separator must be one character, and not a quote or a line break",
        )
        require(all(number > 0 for number in self.numbers.values()), "columns count from 1")
        require(not (self.numbers and self.headings), "columns must be all headings or all numbers")
        require(
            self.header is not False or not self.headings,
            "with header = false, columns must be numbers",
        )

    @property
    def numbers(self) -> dict[str, int]:
        """The fields whose columns are given by number."""
        return {name: column for name, column in self.columns.items() if isinstance(column, int)}

    @property
    def headings(self) -> dict[str, str]:
        """The fields whose columns are given by heading."""
        return {
            name: column
            for name, column in self.columns.items()
            if column and isinstance(column, str)
        }


NO_OPTIONS = TableOptions()
"""The options of a table about which the user has said nothing."""
