"""The default settings against a grid search, on a graph that played no part in choosing them.

python -m benchmarks.transe_defaults [NAME]
"""

import sys
from itertools import product
from typing import NamedTuple

from benchmarks.common import real_graph
from kg.backends.cpu.backend import CpuBackend
from kg.config import TransEConfig
from kg.ranking import evaluate
from kg.training import train

GAMMAS = (3, 6, 12)
TEMPERATURES = (1, 2, 4)
LEARNING_RATES = (0.01, 0.04)


class Trial(NamedTuple):
    """One setting, and the MRR that it reached."""

    config: TransEConfig
    validation_mrr: float
    test_mrr: float


def run_trial(graph, config, backend):
    """Train with one setting, and score it."""
    result = train(graph, config, backend)
    validation_mrr = max(epoch.mrr or 0 for epoch in result.curve)
    return Trial(
        config, validation_mrr, evaluate(result.vectors, graph, graph.test, backend)["mrr"]
    )


def main(name="codex-s"):
    """Print the test MRR of the defaults, and of the grid's best setting on validation."""
    graph = real_graph(name)
    backend = CpuBackend()
    default_mrr = run_trial(graph, TransEConfig(), backend).test_mrr
    trials = []
    for gamma, temperature, rate in product(GAMMAS, TEMPERATURES, LEARNING_RATES):
        config = TransEConfig(gamma=gamma, temperature=temperature, learning_rate=rate)
        trials.append(run_trial(graph, config, backend))
    best, _, tuned_mrr = max(trials, key=lambda trial: trial.validation_mrr)
    ratio = default_mrr / tuned_mrr
    print(f"Test MRR {default_mrr:.3f} by default and {tuned_mrr:.3f} tuned: {ratio:.0%}")
    print(f"  gamma {best.gamma}, temperature {best.temperature}, rate {best.learning_rate}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
