"""Run the paths, print their table, and fail if any of them disagrees or fails."""

import argparse
import os
import sys
import time
import traceback
from collections.abc import Iterable, Sequence
from pkgutil import resolve_name

import torch
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.gpu.row import Row
from kgel_common.devices import pick_device
from kgel_common.errors import ModelError

PATHS = {
    "transe": "benchmarks.gpu.transe:training",
    "ranking": "benchmarks.gpu.transe:ranking",
    "kgel": "benchmarks.gpu.linkers:kgel",
    "ment-norm": "benchmarks.gpu.linkers:ment_norm",
    "rsvn": "benchmarks.gpu.linkers:rsvn",
    "word-vectors": "benchmarks.gpu.encoders:word_vectors",
    "entity-vectors": "benchmarks.gpu.encoders:entity_vectors",
    "context-encoder": "benchmarks.gpu.encoders:context_encoder",
    "name-encoder": "benchmarks.gpu.encoders:name_encoder",
    "ner": "benchmarks.gpu.encoders:ner",
}
"""Each path's function. It is imported when it runs, so that a missing library fails only it."""
NUMBER_COLUMNS = ("Difference", "Allowed", "CPU, s", "GPU, s", "Plain torch, s")
TABLE_WIDTH = 120
"""Room for the longest row, also where the output is no terminal."""


def run(names: Iterable[str], size: float) -> tuple[list[Row], list[str]]:
    """Run some paths. Return their rows, and the names of those that raised an error."""
    rows = []
    failed = []
    for name in names:
        started = time.perf_counter()
        try:
            for row in resolve_name(PATHS[name])(size):
                print(row, file=sys.stderr, flush=True)
                rows.append(row)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"{name} took {time.perf_counter() - started:.0f} s", file=sys.stderr, flush=True)
    return rows, failed


def table_of(rows: Iterable[Row], failed: Iterable[str]) -> Table:
    """Return the rows, and then the paths that failed, as a table in Markdown's form."""
    table = Table("Path", "Agrees", box=box.MARKDOWN)
    for title in NUMBER_COLUMNS:
        table.add_column(title, justify="right")
    for row in rows:
        differences = [f"{value:.1e}" for value in (row.difference, row.tolerance)]
        seconds = row.cpu_seconds, row.gpu_seconds, row.plain_seconds
        times = ["" if value is None else f"{value:.3g}" for value in seconds]
        table.add_row(row.name, "yes" if row.agrees else "NO", *differences, *times)
    for name in failed:
        table.add_row(name, "FAILED")
    return table


def main(arguments: Sequence[str]) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("paths", nargs="*", help=f"any of {', '.join(PATHS)}; by default, all")
    parser.add_argument("--size", type=float, default=1.0, help="the share of the full work to do")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.paths if name not in PATHS]:
        parser.error(f"there is no path {unknown[0]!r}: choose from {', '.join(PATHS)}")
    try:
        pick_device("cuda")
    except ModelError as error:
        parser.exit(1, f"This command needs a GPU that works: {error}\n")

    rows, failed = run(options.paths or PATHS, options.size)
    print(
        f"{torch.cuda.get_device_name()}, {len(os.sched_getaffinity(0))} CPU cores, "
        f"torch {torch.__version__}, size {options.size:g}"
    )
    Console(width=TABLE_WIDTH, markup=False).print(table_of(rows, failed))
    return int(bool(failed) or not all(row.agrees for row in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
