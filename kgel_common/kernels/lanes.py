"""How many floats a vector register holds, on the processor that numba compiles for."""

import numba
from numba.core.codegen import get_host_cpu_features

LANES_BY_FEATURE = {"+avx512f": 16, "+avx": 8}
"""Widest first, under LLVM's names."""
BASE_LANES = 4
"""Arm's NEON and x86's SSE have so many."""


def _target_lanes() -> int:
    """Return the widest vector of this host, or of the features that numba's settings name."""
    chosen = numba.config.CPU_FEATURES
    features = (get_host_cpu_features() if chosen is None else chosen).split(",")
    widths = (lanes for feature, lanes in LANES_BY_FEATURE.items() if feature in features)
    return next(widths, BASE_LANES)


LANES = _target_lanes()
"""numba caches machine code by the same features, so code for one width never serves another."""
