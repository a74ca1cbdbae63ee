"""Tell the apostrophes that mark bold and italics from those that are text, as MediaWiki does."""

import numpy as np
import pyarrow as pa

from etl.wikimedia.dumps.wikitext.marks import SEAM, bytes_of, texts_of

ITALIC = 2
BOLD = 3
BOTH = 5
"""How many apostrophes make each mark."""


def without_emphasis(pages: pa.Array) -> pa.Array:
    """Put a SEAM in place of each apostrophe that is a mark.

    Of a run of four the first is text, as are all but the last five of a longer one. If a line has
    an odd number of both bold and italic marks, one bold mark is an apostrophe and an italic mark.
    """
    data, page_starts = bytes_of(pages)
    start, stop = _runs(data, page_starts)
    if not len(start):
        return pages
    length = np.minimum(stop - start, BOTH)
    length[length == BOLD + 1] = BOLD

    line_starts = np.union1d(np.flatnonzero(data == ord("\n")), page_starts)
    line = np.searchsorted(line_starts, start, "right")
    odd_italics = np.bincount(line, length != BOLD) % 2 == 1
    odd_bold = np.bincount(line, length != ITALIC) % 2 == 1
    doubtful = np.flatnonzero((length == BOLD) & (odd_italics & odd_bold)[line])
    rank = _unlikeliness(data, stop[doubtful] - BOLD, line_starts[line[doubtful] - 1])
    doubtful = doubtful[np.argsort(rank, kind="stable")]
    _, first_of_line = np.unique(line[doubtful], return_index=True)
    length[doubtful[first_of_line]] = ITALIC

    data = data.copy()
    for back in range(1, BOTH + 1):
        data[stop[length >= back] - back] = ord(SEAM)
    return texts_of(data, page_starts)


def _runs(data: np.ndarray, page_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run of two or more apostrophes starts and stops."""
    at = np.flatnonzero(data == ord("'"))
    begins = (np.diff(at, prepend=-2) > 1) | np.isin(at, page_starts)
    start = at[begins]
    stop = at[np.roll(begins, -1)] + 1
    is_mark = stop - start >= ITALIC
    return start[is_mark], stop[is_mark]


def _unlikeliness(data: np.ndarray, mark: np.ndarray, line_start: np.ndarray) -> np.ndarray:
    """Rank bold marks as apostrophes: after a word of one letter, a longer word, or a space."""

    def is_space(at: np.ndarray) -> np.ndarray:
        return (at < line_start) | np.isin(data[np.maximum(at, 0)], list(b" \n"))

    return np.select([is_space(mark - 1), is_space(mark - 2)], [2, 0], 1)
