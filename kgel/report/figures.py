"""The report's plots, as SVG. Each is None if there is nothing to draw."""

import base64
import io
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kgel.report.facts import Rows

INK, ACCENT, FAINT = "#1f2933", "#1d6fb8", "#a9b4bf"
WIDTH, MOST_ACROSS, MOST_IN_LEGEND = 11.0, 4, 10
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
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_source(figure: Figure) -> str:
    """For an `img`, in which nothing can run."""
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _panels(count: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    down = -(-count // MOST_ACROSS)
    figure = Figure((WIDTH, height * down), layout="constrained")
    panels = list(figure.subplots(down, -(-count // down), squeeze=False, **options).flat)
    for unused in panels[count:]:
        unused.remove()
    return figure, panels[:count]


def scores(rows: Rows) -> str | None:
    datasets, models = (list(dict.fromkeys(r[key] for r in rows)) for key in ("dataset", "model"))
    if not rows:
        return None
    figure, panels = _panels(len(datasets), 1 + 0.34 * len(models), sharey=True)
    for dataset, panel in zip(datasets, panels, strict=True):
        for old, label, colour in (("", "this run", ACCENT), ("old_", "the run before", FAINT)):
            some = [r for r in rows if r["dataset"] == dataset and r[f"{old}value"] is not None]
            places = [models.index(r["model"]) + (0.22 if old else 0) for r in some]
            values = [100 * r[f"{old}value"] for r in some]
            low, high = (
                [100 * (r[f"{old}{end}"] or r[f"{old}value"]) for r in some]
                for end in ("low", "high")
            )
            panel.hlines(places, low, high, color=colour, linewidth=2)
            panel.plot(values, places, "o", color=colour, label=label if some else None)
        panel.set(title=dataset, yticks=range(len(models)), yticklabels=models)
        panel.set(ylim=(len(models) - 0.4, -0.5), xlabel="accuracy, %")
        panel.grid(axis="x", alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return as_source(figure)


def curves(linkers: Rows, embeddings: Rows) -> str | None:
    largest: dict[str, float] = defaultdict(float)  # Each kind has a loss of its own scale.
    for row in linkers:
        largest[row["model"]] = max(largest[row["model"]], abs(row["loss"]))
    linkers = [row | {"loss": row["loss"] / (largest[row["model"]] or 1)} for row in linkers]
    plots = [
        (title, name, column, some)
        for title, name, column, rows in (
            ("Linkers: relative loss", "model", "loss", linkers),
            ("Linkers: validation F1", "model", "micro_f1", linkers),
            ("TransE: loss", "embedding", "loss", embeddings),
            ("TransE: held-out MRR", "embedding", "mrr", embeddings),
        )
        if (some := [row for row in rows if row[column] is not None])
    ]
    if not plots:
        return None
    figure, panels = _panels(len(plots), 2.6)
    for (title, name, column, rows), panel in zip(plots, panels, strict=True):
        names = list(dict.fromkeys(row[name] for row in rows))
        for _, line in groupby(rows, lambda row: (row[name], row.get("seed"))):  # noqa: B023
            points = list(line)
            panel.plot(
                *zip(*((point["epoch"], point[column]) for point in points), strict=True),
                color=f"C{names.index(points[0][name])}",
                marker="." if len(points) < 12 else None,
                label=points[0][name],
            )
        panel.set(title=title, xlabel="epoch")
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if column == "loss" and len(names) <= MOST_IN_LEGEND:
            lines = {line.get_label(): line for line in panel.lines}
            panel.legend(lines.values(), lines)
    return as_source(figure)


def funnel(steps: Rows) -> str | None:
    units = [list(some) for _, some in groupby(steps, lambda step: step["unit"])]
    if not units:
        return None
    figure, panels = _panels(len(units), 1.7)
    for some, panel in zip(units, panels, strict=True):
        counts = [step["count"] for step in some]
        bars = panel.barh([step["step"] for step in some], counts, color=ACCENT, height=0.62)
        panel.bar_label(bars, [f"{count:,}" for count in counts], padding=4)
        panel.set(xticks=[], xlim=(0, 1.2 * max(counts)), ylim=(3.5, -0.5))
        panel.spines["bottom"].set_visible(False)
    return as_source(figure)
