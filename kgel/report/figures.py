"""Draw the report's plots. Each is an SVG in a data URL, or None if there is nothing to draw."""

import base64
import io
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kgel.report.facts import Rows

INK = "#1f2933"
ACCENT = "#1d6fb8"
FAINT = "#a9b4bf"

# Sizes, in inches. The width is that of the page's text.
WIDTH = 11.0
SCORES_MARGIN = 1.0
MODEL_HEIGHT = 0.34
CURVES_HEIGHT = 2.6
FUNNEL_HEIGHT = 1.7

MAX_PANELS_ACROSS = 4
"""More would leave a panel too narrow for its labels."""
MAX_LEGEND_ENTRIES = 10
"""Matplotlib has this many colours, so a longer legend would tell nothing apart."""
MAX_MARKED_POINTS = 11
"""A curve this short gets a dot for each epoch, so that even a single one shows."""
MAX_FUNNEL_STEPS = 4
"""Every funnel has room for this many bars, so that all bars are equally thick."""
EARLIER_RUN_OFFSET = 0.22
"""How far below its model's row the run before is drawn, as a share of a row."""
_STYLE: Any = {
    "svg.fonttype": "none",  # The browser draws the text, in any script.
    "svg.hashsalt": "kgel",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "legend.frameon": False,
}


@contextmanager
def style() -> Iterator[None]:
    """Apply the report's style to the figures that are drawn within the block."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_data_url(figure: Figure) -> str:
    """Return a figure as the `src` of an `img`, in which no script can run."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def scores(rows: Rows) -> str | None:
    """Draw each model's score with its interval, and that of the run before, by dataset."""
    if not rows:
        return None
    datasets = _distinct(rows, "dataset")
    models = _distinct(rows, "model")
    figure, panels = _panels(len(datasets), SCORES_MARGIN + MODEL_HEIGHT * len(models), sharey=True)
    for dataset, panel in zip(datasets, panels, strict=True):
        dataset_rows = [row for row in rows if row["dataset"] == dataset]
        _draw_intervals(panel, dataset_rows, models, is_earlier=False)
        _draw_intervals(panel, dataset_rows, models, is_earlier=True)
        panel.set(title=dataset, yticks=range(len(models)), yticklabels=models)
        panel.set(ylim=(len(models) - 0.4, -0.5), xlabel=f"{dataset_rows[0]['metric']}, %")
        panel.grid(axis="x", alpha=0.3)
    legends = [panel.get_legend_handles_labels() for panel in panels]
    fullest = max(legends, key=lambda legend: len(legend[0]))
    figure.legend(*fullest, loc="outside upper right", ncols=2)
    return as_data_url(figure)


def _draw_intervals(panel: Axes, rows: Rows, models: list[str], is_earlier: bool) -> None:
    """Draw a dot on a line for each model: of this run, or from the columns `old_*`."""
    prefix = "old_" if is_earlier else ""
    offset = EARLIER_RUN_OFFSET if is_earlier else 0
    colour = FAINT if is_earlier else ACCENT
    label = "the run before" if is_earlier else "this run"
    rows = [row for row in rows if row[f"{prefix}value"] is not None]

    def percents(column: str) -> list[float]:
        """Return a column in percent. An interval that is missing shrinks to its value."""
        return [100 * (row[prefix + column] or row[f"{prefix}value"]) for row in rows]

    heights = [models.index(row["model"]) + offset for row in rows]
    panel.hlines(heights, percents("low"), percents("high"), color=colour, linewidth=2)
    panel.plot(percents("value"), heights, "o", color=colour, label=label if rows else None)


def curves(linkers: Rows, embeddings: Rows) -> str | None:
    """Draw the loss and the validation score by epoch, of the linkers and of TransE."""
    linkers = _with_relative_loss(linkers)
    plots = []
    for title, rows, owner, measure in (
        ("Linkers: relative loss", linkers, "model", "loss"),
        ("Linkers: validation F1", linkers, "model", "micro_f1"),
        ("TransE: loss", embeddings, "embedding", "loss"),
        ("TransE: held-out MRR", embeddings, "embedding", "mrr"),
    ):
        if measured := [row for row in rows if row[measure] is not None]:
            plots.append((title, measured, owner, measure))
    if not plots:
        return None
    figure, panels = _panels(len(plots), CURVES_HEIGHT)
    for plot, panel in zip(plots, panels, strict=True):
        _draw_curves(panel, *plot)
    return as_data_url(figure)


def _with_relative_loss(rows: Rows) -> Rows:
    """Divide each model's loss by its largest, since each kind's has a scale of its own."""
    largest: dict[str, float] = defaultdict(float)
    for row in rows:
        largest[row["model"]] = max(largest[row["model"]], abs(row["loss"]))
    return [row | {"loss": row["loss"] / (largest[row["model"]] or 1)} for row in rows]


def _draw_curves(panel: Axes, title: str, rows: Rows, owner: str, measure: str) -> None:
    """Draw the column `measure` by epoch: a line for each seed, and a colour for each `owner`."""
    names = _distinct(rows, owner)
    for (name, _), group in groupby(rows, lambda row: (row[owner], row.get("seed"))):
        points = list(group)
        panel.plot(
            [point["epoch"] for point in points],
            [point[measure] for point in points],
            color=f"C{names.index(name)}",
            marker="." if len(points) <= MAX_MARKED_POINTS else None,
            label=name,
        )
    panel.set(title=title, xlabel="epoch")
    panel.xaxis.set_major_locator(MaxNLocator(nbins=5, integer=True))
    if measure == "loss" and len(names) <= MAX_LEGEND_ENTRIES:
        lines = {str(line.get_label()): line for line in panel.lines}
        panel.legend(lines.values(), lines)


def funnel(steps: Rows) -> str | None:
    """Draw how many titles, and how many triples, are left after each step."""
    by_unit = [list(group) for _, group in groupby(steps, itemgetter("unit"))]
    if not by_unit:
        return None
    figure, panels = _panels(len(by_unit), FUNNEL_HEIGHT)
    for unit_steps, panel in zip(by_unit, panels, strict=True):
        counts = [step["count"] for step in unit_steps]
        bars = panel.barh([step["step"] for step in unit_steps], counts, color=ACCENT, height=0.62)
        panel.bar_label(bars, [f"{count:,}" for count in counts], padding=4)
        right = 1.2 * max(counts)  # With room for the longest bar's label.
        panel.set(xticks=[], xlim=(0, right), ylim=(MAX_FUNNEL_STEPS - 0.5, -0.5))
        panel.spines["bottom"].set_visible(False)
    return as_data_url(figure)


def _panels(count: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` panels in even rows, each `height` inches high."""
    down = math.ceil(count / MAX_PANELS_ACROSS)
    across = math.ceil(count / down)
    figure = Figure((WIDTH, height * down), layout="constrained")
    panels = list(figure.subplots(down, across, squeeze=False, **options).flat)
    for unused in panels[count:]:
        unused.remove()
    return figure, panels[:count]


def _distinct(rows: Rows, column: str) -> list[str]:
    """Return a column's values, each once, in the order in which they come."""
    return list(dict.fromkeys(row[column] for row in rows))
