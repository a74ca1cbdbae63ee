"""Filtered test MRR of the shipped recipes, and the whole time of `kgel embed`.

python -m benchmarks.transe_recipes [GRAPH:RECIPE ...]
"""

import json
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.common import data_folder, timed

USUAL = "FB15K237:fb15k-237 WN18RR:wn18rr codex-m:codex-m FB15K237:default FB15K237:paper"

if __name__ == "__main__":
    for graph, recipe in (pair.split(":") for pair in sys.argv[1:] or USUAL.split()):
        with TemporaryDirectory() as out:
            command = [sys.executable, "-m", "kgel", "embed", data_folder() / "graphs" / graph]
            command += ["--out", out, "--set", f"transe.recipe={recipe}"]
            seconds, printed = timed(lambda command=command: subprocess.check_output(command))
        found = json.loads(printed)
        print(
            f"{graph}, {recipe}: MRR {found['mrr']:.4f}, hits at 10 {found['hits_at_10']:.3f}, "
            f"{found['epochs']} epochs, {seconds:.0f} s",
            flush=True,
        )
