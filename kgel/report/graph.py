"""Draw a run's stages in layers, from the sources at the top."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from statistics import fmean

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from kgel.pipeline.runs.lineage import Node, inputs_of
from kgel.report.figures import FAINT, INK, WIDTH, as_source
from warehouse.runs.events import StageRecord

COLOURS = {"built": "#cfe3f5", "reused": "#eef1f4", "failed": "#f8d3d0", "running": "#fcefc7"}
SWEEPS = 4
LETTER, GAP, ROW = 0.068, 0.3, 0.52
"""In inches."""


def lineage_graph(stages: Mapping[Node, StageRecord]) -> str | None:
    if not stages:
        return None
    parents = _nearest(
        {node: [n for n in inputs_of(r) if n in stages] for node, r in stages.items()}
    )
    layers = _layers(parents)
    sizes = {node: LETTER * len(node[1]) + GAP for node in stages}
    width = max(WIDTH, *(sum(sizes[node] for node in layer) for layer in layers))
    places = _places(parents, layers, sizes, width)

    figure = Figure((width, ROW * len(layers)))
    panel = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(len(layers) - 0.5, -0.5))
    panel.set_axis_off()
    edges = [(places[parent], places[node]) for node in places for parent in parents[node]]
    panel.add_collection(LineCollection(edges, colors=FAINT, linewidths=0.9))
    for node, place in places.items():
        record = stages[node]
        state = (
            record.status if record.status in COLOURS else "reused" if record.reused else "built"
        )
        box = {"boxstyle": "round,pad=0.35", "facecolor": COLOURS[state], "edgecolor": FAINT}
        panel.text(*place, record.stage, ha="center", va="center", size=8.5, color=INK, bbox=box)
    return as_source(figure)


def _nearest(parents: Mapping[Node, list[Node]]) -> dict[Node, list[Node]]:
    """Without the edges that a longer path implies. Each node follows its parents."""
    ancestors: dict[Node, set[Node]] = {}
    nearest = {}
    for node in TopologicalSorter(parents).static_order():
        further = {far for parent in parents[node] for far in ancestors[parent]}
        nearest[node] = [parent for parent in parents[node] if parent not in further]
        ancestors[node] = further.union(parents[node])
    return nearest


def _layers(parents: Mapping[Node, list[Node]]) -> list[list[Node]]:
    """A node lies just above the first that reads it, so like stages of the models line up."""
    height = dict.fromkeys(parents, 0)
    for node in reversed(list(parents)):
        for parent in parents[node]:
            height[parent] = max(height[parent], height[node] + 1)
    levels = range(max(height.values()), -1, -1)
    return [sorted(node for node in parents if height[node] == level) for level in levels]


def _places(
    parents: Mapping[Node, list[Node]],
    layers: list[list[Node]],
    sizes: Mapping[Node, float],
    width: float,
) -> dict[Node, tuple[float, float]]:
    """Each layer is spread out, in the order of its nodes' neighbours' mean places."""
    neighbours = {node: list(some) for node, some in parents.items()}
    for node, some in parents.items():
        for parent in some:
            neighbours[parent].append(node)
    places: dict[Node, tuple[float, float]] = {}
    for depth, layer in list(enumerate(layers))[::-1] * SWEEPS:
        layer.sort(key=lambda n: fmean([places[o][0] for o in neighbours[n] if o in places] or [0]))
        left = room = (width - sum(sizes[node] for node in layer)) / (len(layer) + 1)
        for node in layer:
            places[node] = left + sizes[node] / 2, depth
            left += sizes[node] + room
    return places
