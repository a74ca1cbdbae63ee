"""What the benchmarks share. This needs nothing but numpy and `kg`."""

import os
import sys
import time
from pathlib import Path

import numpy as np

from kg.graph import Graph


def data_folder():
    if not os.environ.get("KGEL_DATA"):
        sys.exit("Set KGEL_DATA to the folder of real data: see docs/results.md")
    return Path(os.environ["KGEL_DATA"]).resolve()


def real_graph(name):
    from etl.intake import Intake
    from etl.triples.formats import read_graph
    from kgel.commands.embed import as_graph

    return as_graph(read_graph(data_folder() / "graphs" / name, Intake()))


def skewed_graph(entities, relations, triples):
    """Heads are uniform. Tails and relations follow Zipf's law, as Wikidata's roughly do."""
    random = np.random.default_rng(0)

    def zipf(count):
        weights = 1 / np.arange(1, count + 1)
        return random.permutation(count)[random.choice(count, triples, p=weights / weights.sum())]

    heads = random.integers(entities, size=triples)
    return Graph(entities, relations, np.stack([heads, zipf(relations), zipf(entities)], axis=1))


def timed(function, repeats=1):
    """The shortest time of some calls, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return min(times), result


def show(measure, ours, peer, unit, more_is_better=False):
    ratio = ours / peer if more_is_better else peer / ours
    digits = 0 if more_is_better else 2
    print(
        f"{measure}: {ours:,.{digits}f} against {peer:,.{digits}f} {unit}: {ratio:.1f}x", flush=True
    )
