"""What a source says of a title."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Status = Literal[
    "mapped", "redirected", "section redirect", "disambiguation", "no item", "missing", "invalid"
]


@dataclass(frozen=True)
class Answer:
    status: Status
    entity: str | None = None
    """The title after redirects, with underscores. None if it is the one that was asked."""
    qid: str | None = None


@dataclass(frozen=True)
class Page:
    """A page that exists."""

    title: str
    qid: str | None
    is_disambiguation: bool = False

    def answer(self, redirected: bool = False) -> Answer:
        status: Status = "redirected" if redirected else "mapped"
        if self.is_disambiguation:
            status = "disambiguation"
        elif not self.qid:
            status = "no item"
        return Answer(status, self.title.replace(" ", "_"), self.qid)

    def answer_for_section(self, title: str) -> Answer:
        """A redirect into this page names only a part of it, so it stays its own entity."""
        return Answer("section redirect", title.replace(" ", "_"), self.qid)


Mapper = Callable[[Sequence[str]], Iterator[dict[str, Answer]]]
"""Answers for valid, normalised titles, a few at a time. A failure raises; it is no answer."""
