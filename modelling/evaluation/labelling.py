"""How fully a corpus is labelled, and so which scores on plain text it supports."""

from collections.abc import Container
from typing import Literal

Labelling = Literal["all", "first", "some"]
"""A corpus labels all its mentions, each entity's first in a text (as a wiki does), or some."""

LEVELS = ("mention", "end_to_end", "document")
"""What must be right: a link's span; its span and entity; a document's set of entities."""
LEVELS_WITH_PRECISION: dict[Labelling, tuple[str, ...]] = {
    "all": LEVELS,
    "first": ("document",),
    "some": (),
}
"""The levels at which a link with no label is known to be wrong. The others have only recall."""
MAIN_METRIC: dict[Labelling, str] = {
    "all": "end_to_end_f1",
    "first": "document_f1",
    "some": "end_to_end_recall",
}
"""What promotion and the summaries go by, from the most telling to the least."""


def main_metric(metrics: Container[str]) -> str | None:
    """Return the main one among a dataset's metrics, or None if none is from plain text."""
    return next((metric for metric in MAIN_METRIC.values() if metric in metrics), None)
