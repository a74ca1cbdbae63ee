"""`kgel embed` on a synthetic graph of the KGEL paper's size, and on ten times its triples.

python -m benchmarks.transe_scale
"""

import json
import os
import subprocess
import sys
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from pyarrow import csv

from benchmarks.common import data_folder, skewed_graph, timed

# The size of the KGEL paper's graph.
PAPER_ENTITIES = 274_474
PAPER_RELATIONS = 486
PAPER_TRIPLES = 807_587


def embed(label, graph, folder, *overrides):
    """Run `kgel embed` with some of TransE's settings changed, and print its speed and memory."""
    command = [sys.executable, "-m", "kgel", "embed", graph, "--out", folder / "out"]
    for override in overrides:
        command += ["--set", f"transe.{override}"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds, (_, status, usage) = timed(lambda: os.wait4(process.pid, 0))
    assert status == 0
    metrics = json.loads((folder / "out/metrics.json").read_text())
    print(
        f"{label}: {metrics['triples_trained'] / metrics['train_seconds']:,.0f} triples/s, "
        f"{metrics['train_seconds']:.1f} s training, {seconds:.1f} s in all, "
        f"{usage.ru_maxrss / 1024:,.0f} MB",
        flush=True,
    )


def write_synthetic(path, *size):
    """Write a graph of so many entities, relations and triples as CSV."""
    head, relation, tail = skewed_graph(*size).train.T
    csv.write_csv(pa.table({"head": head, "relation": relation, "tail": tail}), path)


def synthetic(folder, *size):
    """Return a new graph's file. A child process makes it, or `embed` would inherit its memory."""
    process = get_context("spawn").Process(target=write_synthetic, args=(folder / "g.csv", *size))
    process.start()
    process.join()
    return folder / "g.csv"


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        scratch = Path(name)
        embed("FB15k-237", data_folder() / "graphs/FB15K237", scratch, "epochs=5")
        embed("1,000 triples, one epoch", synthetic(scratch, 200, 10, 1000), scratch, "epochs=1")
        for triples in (PAPER_TRIPLES, 10 * PAPER_TRIPLES):
            path = synthetic(scratch, PAPER_ENTITIES, PAPER_RELATIONS, triples)
            embed(f"{triples:,} triples", path, scratch, "epochs=3", "check_triples=1000")
