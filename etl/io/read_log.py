"""The account of what was read: every row is used, or is rejected with its place and cause."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from etl.errors import InputError

MAX_REJECTED_SHARE = 0.01
"""The share of a file's rows that may be rejected before the file is."""
GIVE_UP_AFTER = 10_000
"""A file that is mostly wrong for this many rows is refused without reading on."""
MAX_REASON_LENGTH = 500
"""Characters. A reason may quote its row, which can be of any length."""


@dataclass(frozen=True)
class BadLine:
    """A line that holds nothing usable, and why."""

    line: int
    reason: str


@dataclass
class ReadLog:
    """How many rows were read from each file, and which of them were rejected.

    A reader calls `count` for every row and `reject` for each bad one. `check` then refuses a file
    with too many rejects.
    """

    rows: Counter[str] = field(default_factory=Counter)
    """By file, the rows that were read, rejects among them."""
    rejects: list[dict[str, Any]] = field(default_factory=list)
    """The `file`, `line` and `reason` of each rejected row."""
    notes: Counter[str] = field(default_factory=Counter)
    """Counts of what was left out or mended by design, such as NIL mentions."""
    _reject_counts: Counter[str] = field(default_factory=Counter)

    def count(self, file: object, rows: int = 1) -> None:
        """Record that more rows of a file were read."""
        self.rows[str(file)] += rows

    def reject(self, file: object, line: int, reason: str) -> None:
        """Record an unusable row. A long file that is mostly unusable is refused at once."""
        name = str(file)
        self.rejects.append({"file": name, "line": line, "reason": reason[:MAX_REASON_LENGTH]})
        self._reject_counts[name] += 1
        if self._reject_counts[name] > max(GIVE_UP_AFTER, self.rows[name] // 2):
            self.check()

    def check(self) -> None:
        """Raise an `InputError` for a file with too many rejects. It gives the first of them."""
        for name, rejected in self._reject_counts.items():
            if rejected > MAX_REJECTED_SHARE * self.rows[name]:
                file_rejects = (reject for reject in self.rejects if reject["file"] == name)
                first = min(file_rejects, key=lambda reject: reject["line"])
                raise InputError(
                    f"{name}, line {first['line']}: {first['reason']} ({rejected:,} of "
                    f"{max(self.rows[name], rejected):,} rows are unusable; "
                    f"the limit is {MAX_REJECTED_SHARE:.0%})"
                )
