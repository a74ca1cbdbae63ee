"""Cut the beginning of a text into the pieces between and under its marks."""

from collections.abc import Iterator
from typing import Any

MAX_CHARACTERS = 700
"""A paragraph's worth, which shows how a model links and can still be read through."""
LEAD_IN = 200
"""The most characters that are shown before the first mark."""
ELLIPSIS = "\u2026"

Mark = dict[str, Any]
"""A link or a missed label, with its `start` and `end`."""


def excerpt(text: str, marks: list[Mark]) -> Iterator[tuple[str, Mark | None]]:
    """Yield each piece with its mark, or with None. The marks must be in the order of the text.

    One that overlaps an earlier one is left out.
    """
    shown_to = max(marks[0]["start"] - LEAD_IN, 0)
    limit = shown_to + MAX_CHARACTERS
    if shown_to:
        yield ELLIPSIS, None
    for mark in marks:
        if shown_to <= mark["start"] < limit:
            yield text[shown_to : mark["start"]], None
            yield text[mark["start"] : mark["end"]], mark
            shown_to = mark["end"]
    yield text[shown_to:limit], None
    if max(shown_to, limit) < len(text):
        yield ELLIPSIS, None
