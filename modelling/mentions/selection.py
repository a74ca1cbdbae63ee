"""Decide between overlapping spans together, by weighted interval scheduling."""

import numpy as np

from kgel_common.arrays import Ints


def best_disjoint(start: Ints, end: Ints, gain: np.ndarray) -> Ints:
    """Return the spans that do not overlap and have the highest total gain, in order.

    A span's gain is how far its probability is above the threshold, so the choice is the one that
    is expected to score best.
    """
    spans = np.flatnonzero(gain > 0)
    spans = spans[np.lexsort((-start[spans], end[spans]))]
    fit_before = np.searchsorted(end[spans], start[spans], "right").tolist()

    best_total = [0.0]
    """By `count`, the most that the first `count` spans can gain."""
    for earlier, own in zip(fit_before, gain[spans].tolist(), strict=True):
        best_total.append(max(best_total[-1], best_total[earlier] + own))

    chosen = []
    count = len(spans)
    while count:
        if best_total[count] > best_total[count - 1]:
            chosen.append(count - 1)
            count = fit_before[count - 1]
        else:
            count -= 1
    return spans[chosen[::-1]]
