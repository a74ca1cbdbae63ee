"""The control characters that stand in for markup, and work on a column of pages as its bytes.

XML cannot hold these characters, so no page has them. Each is one byte of UTF-8.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_NESTING = 40
"""Each level of brackets within brackets costs a pass, so any deeper are left as text."""

OPEN = "\x01"
CLOSE = "\x02"
"""These two enclose a template, a table or a picture, and may nest."""
LINK = "\x03"
END = "\x04"
"""These two enclose a link."""
CUT = "\x05"
"""This stands before a link's target, before its anchor, and after it."""
GAP = "\x06"
"""Something was dropped here. Between two words it becomes a space."""
SEAM = "\x07"
"""Markup that shows nothing was here. It ends a link or a run of apostrophes, but not a word."""


class Enclosed(NamedTuple):
    """The outermost parts of some pages that OPEN and CLOSE enclose, with those marks."""

    texts: pa.Array
    byte_before: np.ndarray
    byte_after: np.ndarray
    """The bytes on either side of each. At a page's edge, they are line breaks."""


def bytes_of(pages: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes of all pages, and where each page begins, [pages + 1]."""
    _, offsets, data = pages.buffers()
    starts = np.frombuffer(offsets, np.int32)[pages.offset : pages.offset + len(pages) + 1]
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def texts_of(data: np.ndarray, starts: np.ndarray) -> pa.Array:
    """Return bytes as a column of the texts that begin at `starts`, without copying them."""
    offsets = pa.py_buffer(starts.astype(np.int32))
    return pa.StringArray.from_buffers(len(starts) - 1, offsets, pa.py_buffer(data))


def marked(pages: pa.Array, opening: str, closing: str) -> pa.Array:
    """Return pages with OPEN and CLOSE in place of two patterns."""
    pages = pc.replace_substring_regex(pages, opening, OPEN)
    return pc.replace_substring_regex(pages, closing, CLOSE)


def replace_enclosed(
    pages: pa.Array,
    replace: Callable[[Enclosed], pa.Array] | None = None,
    lone_open: str = "",
    lone_close: str = "",
) -> pa.Array:
    """Replace what OPEN and CLOSE enclose, by default with a GAP, and each mark with no partner."""
    data, page_starts = bytes_of(pages)
    marks = np.flatnonzero(data <= ord(CLOSE))
    if not len(marks):
        return pages
    start, stop = _outermost(marks, data[marks] == ord(OPEN), page_starts)
    piece_starts = np.unique(np.concatenate([page_starts, start, stop]))
    pieces = texts_of(data, piece_starts)
    is_enclosed = np.isin(piece_starts[:-1], start)

    replacements = pa.repeat(GAP, len(start))
    if replace:
        before = np.where(np.isin(start, page_starts), ord("\n"), data[start - 1])
        after = np.where(np.isin(stop, page_starts), ord("\n"), data[stop % len(data)])
        replacements = replace(Enclosed(pieces.filter(is_enclosed), before, after))
    data, new_starts = bytes_of(pc.replace_with_mask(pieces, pa.array(is_enclosed), replacements))
    pages = texts_of(data, new_starts[np.searchsorted(piece_starts, page_starts)])
    if (data <= ord(CLOSE)).any():
        pages = pc.replace_substring_regex(pages, OPEN, lone_open)
        pages = pc.replace_substring_regex(pages, CLOSE, lone_close)
    return pages


def without(pages: pa.Array, *marks: str) -> pa.Array:
    """Return pages with some marks removed."""
    data, starts = bytes_of(pages)
    controls = np.flatnonzero(data <= max(map(ord, marks)))
    removed = controls[np.isin(data[controls], list(map(ord, marks)))]
    return texts_of(np.delete(data, removed), starts - np.searchsorted(removed, starts))


def apply_where(texts: pa.Array, mask: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Apply a Python function to the few texts that `mask` selects."""
    if not mask.true_count:
        return texts
    changed = pa.array(map(change, texts.filter(mask).to_pylist()), texts.type)
    return pc.replace_with_mask(texts, mask, changed)


def _outermost(
    marks: np.ndarray, opens: np.ndarray, page_starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pair the marks of each page, innermost first, and return the spans that no other holds."""
    page = np.searchsorted(page_starts, marks, "right")
    step = np.zeros(len(marks), np.int64)
    left = np.arange(len(marks))
    for _ in range(MAX_NESTING):
        first, second = left[:-1], left[1:]
        is_pair = opens[first] & ~opens[second] & (page[first] == page[second])
        if not is_pair.any():
            break
        step[first[is_pair]] = 1
        step[second[is_pair]] = -1
        left = left[step[left] == 0]
    depth = step.cumsum()
    return marks[(step == 1) & (depth == 1)], marks[(step == -1) & (depth == 0)] + 1
