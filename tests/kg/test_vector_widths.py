"""The CPU's kernels at each width of vector, whatever this host's own is."""

import os
import platform
import subprocess
import sys

import pytest
from numba.core.codegen import get_host_cpu_features

from kgel_common.kernels.lanes import LANES

TARGETS = {4: "+sse2", 8: "+avx,+avx2,+fma", 16: "+avx,+avx2,+fma,+avx512f"}
KERNEL_TESTS = ["tests/kg/test_cpu_kernels.py", "tests/modelling/test_equations.py"]

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the features are x86's")


def run_for(features, *arguments):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


@pytest.mark.parametrize(("lanes", "features"), [*TARGETS.items(), (4, "+neon"), (4, "-avx512f")])
def test_the_width_follows_the_processors_features(lanes, features):
    script = "from kgel_common.kernels.lanes import LANES; print(LANES)"
    assert int(run_for(features, "-c", script)) == lanes


@pytest.mark.slow
@pytest.mark.parametrize("lanes", sorted(set(TARGETS) - {LANES}))
def test_the_kernels_equal_their_formulas_at_another_width(lanes, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    runnable = set(TARGETS[lanes].split(",")) & set(get_host_cpu_features().split(","))
    # Where the host lacks the registers, LLVM splits each vector over smaller ones.
    script = f"""
import sys, pytest
from kgel_common.kernels import lanes
lanes.LANES = {lanes}
sys.exit(pytest.main(["-q", *{KERNEL_TESTS}]))
"""
    assert " passed" in run_for(",".join(sorted(runnable)), "-c", script)
