"""Filtered test MRR of the shipped recipes, and the whole time of `kgel embed`.

python -m benchmarks.transe_recipes [GRAPH:RECIPE ...]
"""

import json
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.common import data_folder, timed

DEFAULT_RUNS = "FB15K237:fb15k-237 WN18RR:wn18rr codex-m:codex-m FB15K237:default FB15K237:paper"


def embed(graph, recipe):
    """Run `kgel embed` on a real graph, and print its scores and its time."""
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "kgel", "embed", data_folder() / "graphs" / graph]
        command += ["--out", out, "--set", f"transe.recipe={recipe}"]
        seconds, output = timed(lambda: subprocess.check_output(command))
    metrics = json.loads(output)
    print(
        f"{graph}, {recipe}: MRR {metrics['mrr']:.4f}, hits at 10 {metrics['hits_at_10']:.3f}, "
        f"{metrics['epochs']} epochs, {seconds:.0f} s",
        flush=True,
    )


if __name__ == "__main__":
    for run in sys.argv[1:] or DEFAULT_RUNS.split():
        embed(*run.split(":"))
