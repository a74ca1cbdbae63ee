"""What the benchmarks share. Importing it needs nothing but numpy and `kg`."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from kg.graph import Graph


def data_folder():
    """Return the folder of real data."""
    if not os.environ.get("KGEL_DATA"):
        sys.exit("Set KGEL_DATA to the folder of real data: see docs/results.md")
    return Path(os.environ["KGEL_DATA"]).resolve()


def real_graph(name):
    """Read one of the benchmark graphs."""
    from etl.io.read_log import ReadLog
    from etl.triples.layouts import read_graph
    from kgel.cli.commands.embed import as_graph

    return as_graph(read_graph(data_folder() / "graphs" / name, ReadLog()))


def skewed_graph(entities, relations, triples):
    """Return a graph whose tails and relations follow Zipf's law, as Wikidata's roughly do."""
    random = np.random.default_rng(0)

    def zipf(count):
        weights = 1 / np.arange(1, count + 1)
        return random.permutation(count)[random.choice(count, triples, p=weights / weights.sum())]

    heads = random.integers(entities, size=triples)
    return Graph(entities, relations, np.stack([heads, zipf(relations), zipf(entities)], axis=1))


def timed(function, repeats=1, clock=time.perf_counter):
    """Return the shortest time of some calls, and the last result."""
    times = []
    for _ in range(repeats):
        started = clock()
        result = function()
        times.append(clock() - started)
    return min(times), result


def show(measure, ours, peer, unit, more_is_better=False):
    """Print our figure beside a peer's, and how many times better ours is."""
    ratio = ours / peer if more_is_better else peer / ours
    digits = 0 if more_is_better else 2
    print(
        f"{measure}: {ours:,.{digits}f} against {peer:,.{digits}f} {unit}: {ratio:.1f}x", flush=True
    )


def published(folder):
    """Return a workspace's folder, and its current artifacts by stage."""
    from warehouse.runs.events import current
    from warehouse.runs.journal import Journal
    from warehouse.store.artifacts import Artifact
    from warehouse.store.workspace import Workspace

    workspace = Workspace.open(Path(folder))
    shown = current(Journal(workspace).ends())
    return workspace.root, {
        s: Artifact(workspace.artifacts / e["artifact"]) for s, e in shown.items()
    }


def measured_build(folder, settings, target):
    """Run `kgel build` in a new process. Print, and return by stage, what it built."""
    from warehouse.runs.journal import Journal
    from warehouse.store.workspace import Workspace

    (folder / "kgel.toml").write_text(settings)
    command = [sys.executable, "-m", "kgel", "build", target, "-p", folder]
    seconds, done = timed(lambda: subprocess.run(command, capture_output=True, text=True))
    if done.returncode:
        sys.exit(done.stderr)
    records = Journal(Workspace.open(folder / "workspace"))
    built = {
        one.stage: one for one in records.attempts(records.runs()[-1].run_id) if not one.reused
    }
    for stage, one in built.items():
        print(f"  {stage}: {one.seconds:.1f} s, {one.peak_memory_mb:,.0f} MB")
    print(f"  the whole process: {seconds:.1f} s", flush=True)
    return built
