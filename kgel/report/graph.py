"""Draw a run's stages in layers, from the sources at the top.

networkx has the reduction and the layers, but importing it would slow a report by about 5%.
"""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from statistics import fmean

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from kgel.pipeline.runs.lineage import Node, inputs_of
from kgel.report.figures import FAINT, INK, WIDTH, as_data_url
from warehouse.runs.events import StageRecord

Parents = dict[Node, list[Node]]
"""For each stage, the stages that it reads."""
Point = tuple[float, float]
"""A box's centre: inches from the left, and its layer from the top."""

COLOURS = {"built": "#cfe3f5", "reused": "#eef1f4", "failed": "#f8d3d0", "running": "#fcefc7"}
SWEEPS = 4
"""The passes that reorder the layers, so that fewer edges cross."""
LETTER_WIDTH = 0.068
"""The inches that a letter of a stage's name takes, on average, at FONT_SIZE."""
BOX_MARGIN = 0.3
"""The inches that a box takes besides its letters."""
LAYER_HEIGHT = 0.52
"""The inches from one layer to the next."""
FONT_SIZE = 8.5


def lineage_graph(stages: Mapping[Node, StageRecord]) -> str | None:
    """Draw each stage as a box below those that it reads. Return None if there are no stages."""
    if not stages:
        return None
    parents = _transitive_reduction(_parents(stages))
    layers = _layers(parents)
    box_widths = {node: LETTER_WIDTH * len(stages[node].stage) + BOX_MARGIN for node in stages}
    widest_layer = max(sum(box_widths[node] for node in layer) for layer in layers)
    width = max(WIDTH, widest_layer)
    centres = _centres(parents, layers, box_widths, width)

    figure = Figure((width, LAYER_HEIGHT * len(layers)))
    panel = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(len(layers) - 0.5, -0.5))
    panel.set_axis_off()
    edges = [(centres[parent], centres[node]) for node in centres for parent in parents[node]]
    panel.add_collection(LineCollection(edges, colors=FAINT, linewidths=0.9))
    for node, centre in centres.items():
        record = stages[node]
        box = {"boxstyle": "round,pad=0.35", "facecolor": _colour(record), "edgecolor": FAINT}
        panel.text(
            *centre, record.stage, ha="center", va="center", size=FONT_SIZE, color=INK, bbox=box
        )
    return as_data_url(figure)


def _parents(stages: Mapping[Node, StageRecord]) -> Parents:
    parents = {}
    for node, record in stages.items():
        parents[node] = [parent for parent in inputs_of(record) if parent in stages]
    return parents


def _transitive_reduction(parents: Parents) -> Parents:
    """Drop the edges that a longer path implies. In the result, each node follows its parents."""
    ancestors: dict[Node, set[Node]] = {}
    reduced = {}
    for node in TopologicalSorter(parents).static_order():
        implied = {ancestor for parent in parents[node] for ancestor in ancestors[parent]}
        reduced[node] = [parent for parent in parents[node] if parent not in implied]
        ancestors[node] = implied.union(parents[node])
    return reduced


def _layers(parents: Parents) -> list[list[Node]]:
    """Return the layers from the top, given nodes that each follow their parents.

    A node lies just above the first that reads it, so that the models' like stages line up.
    """
    heights = dict.fromkeys(parents, 0)
    for node in reversed(parents):
        for parent in parents[node]:
            heights[parent] = max(heights[parent], heights[node] + 1)
    layers: list[list[Node]] = [[] for _ in range(max(heights.values()) + 1)]
    for node in sorted(parents):
        layers[heights[node]].append(node)
    return layers[::-1]


def _centres(
    parents: Parents, layers: list[list[Node]], box_widths: Mapping[Node, float], width: float
) -> dict[Node, Point]:
    """Spread each layer out evenly, in the order of the mean place of its nodes' neighbours."""
    neighbours = {node: list(parents[node]) for node in parents}
    for node in parents:
        for parent in parents[node]:
            neighbours[parent].append(node)
    centres: dict[Node, Point] = {}

    def barycentre(node: Node) -> float:
        placed = [centres[other][0] for other in neighbours[node] if other in centres]
        return fmean(placed) if placed else 0

    for _ in range(SWEEPS):
        for depth in reversed(range(len(layers))):
            layer = layers[depth]
            layer.sort(key=barycentre)
            gap = (width - sum(box_widths[node] for node in layer)) / (len(layer) + 1)
            left = gap
            for node in layer:
                centres[node] = left + box_widths[node] / 2, depth
                left += box_widths[node] + gap
    return centres


def _colour(record: StageRecord) -> str:
    if record.status in ("failed", "running"):
        return COLOURS[record.status]
    return COLOURS["reused" if record.reused else "built"]
