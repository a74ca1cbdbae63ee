"""`python -m benchmarks.gpu`, and with it each CUDA path, at a toy size on the pretend GPU."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.gpu import __main__ as command
from benchmarks.gpu.row import compared
from kgel_common import devices
from modelling.linkers.crf import formula

TOY = ["--size", "0.01"]
MISSING_ON_A_BARE_MACHINE = {"airflow", "duckdb", "etl", "kgel", "msgspec", "pydantic", "rapidfuzz"}


def verdicts(output):
    """Return the table's first two columns."""
    rows = [line.split("|") for line in output.splitlines() if line.startswith("| ")]
    return {row[1].strip(): row[2].strip() for row in rows[1:]}


@pytest.mark.parametrize("path", command.PATHS)
def test_each_path_runs_on_the_gpu_and_agrees_with_the_cpu(gpu, capsys, path):
    devices.pick_device("cuda")
    launches_of_a_trial = gpu.launches.total()
    assert command.main([path, *TOY]) == 0
    assert set(verdicts(capsys.readouterr().out).values()) == {"yes"}
    assert gpu.launches.total() > 10 * launches_of_a_trial


def test_a_fault_that_only_the_gpu_has_is_found(gpu, capsys, monkeypatch):
    monkeypatch.setattr(formula, "max_marginals", lambda pairs, local, *_: local)
    assert command.main(["ment-norm", *TOY]) == 1
    assert "NO" in verdicts(capsys.readouterr().out).values()


def test_a_path_that_fails_stops_no_other(gpu, capsys, monkeypatch):
    monkeypatch.setitem(command.PATHS, "broken", "benchmarks.gpu.missing:path")
    assert command.main(["broken", "entity-vectors", *TOY]) == 1
    output = capsys.readouterr()
    assert verdicts(output.out) == {"Entity vectors: training 50": "yes", "broken": "FAILED"}
    assert "ModuleNotFoundError" in output.err


@pytest.mark.parametrize("found", [[1, 2.1], [1, np.nan], [1], [[1, 2]]])
def test_a_result_that_is_off_or_of_another_shape_disagrees(found):
    assert not compared("sum", 0.01, {"cpu": [1, 2], "cuda": found}.get).agrees


@pytest.mark.parametrize(("arguments", "cause"), [([], "needs a GPU"), (["nre"], "no path 'nre'")])
def test_it_says_why_it_cannot_start(capsys, monkeypatch, arguments, cause):
    monkeypatch.setattr(devices, "_has_cuda", lambda: False)
    with pytest.raises(SystemExit) as stopped:
        command.main(arguments)
    assert stopped.value.code
    assert cause in capsys.readouterr().err


def test_the_paths_import_nothing_that_a_bare_gpu_machine_lacks():
    modules = {path.partition(":")[0] for path in command.PATHS.values()}
    modules |= {f"modelling.linkers.{kind}.model" for kind in ("crf", "rsvn")}
    script = f"import sys, modelling.mentions.by_ner, {', '.join(modules)}; print(*sys.modules)"
    root = Path(__file__).parents[1]
    imported = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert not MISSING_ON_A_BARE_MACHINE & set(imported.split())
