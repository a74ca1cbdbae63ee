"""The account of what was read: every row is used, or is rejected with its place and cause."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from etl.errors import InputError

MOST_REJECTED = 0.01
"""The share of a file's rows that may be rejected before the file is."""
GIVE_UP_AFTER = 10_000
"""A file that is mostly wrong for this many rows is refused without reading on."""


@dataclass
class ReadLog:
    rows: Counter[str] = field(default_factory=Counter)
    rejects: list[dict[str, Any]] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    """Counts of what was left out or mended by design, such as NIL mentions."""
    _rejected: Counter[str] = field(default_factory=Counter)

    def count(self, file: object, rows: int = 1) -> None:
        self.rows[str(file)] += rows

    def reject(self, file: object, line: int, reason: str) -> None:
        name = str(file)
        self.rejects.append({"file": name, "line": line, "reason": reason[:500]})
        self._rejected[name] += 1
        if self._rejected[name] > max(GIVE_UP_AFTER, self.rows[name] // 2):
            self.check()

    def check(self) -> None:
        """Refuse a file with too many rejects."""
        for name, rejected in self._rejected.items():
            if rejected > MOST_REJECTED * self.rows[name]:
                own = (reject for reject in self.rejects if reject["file"] == name)
                first = min(own, key=lambda reject: reject["line"])
                raise InputError(
                    f"{name}, line {first['line']}: {first['reason']} ({rejected:,} of "
                    f"{max(self.rows[name], rejected):,} rows are unusable; "
                    f"the limit is {MOST_REJECTED:.0%})"
                )
