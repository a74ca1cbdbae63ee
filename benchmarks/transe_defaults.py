"""The default settings against a grid search, on a graph that played no part in choosing them.

python -m benchmarks.transe_defaults [NAME]
"""

import sys
from itertools import product

from benchmarks.common import real_graph
from kg.backends.cpu.backend import CpuBackend
from kg.config import TransEConfig
from kg.ranking import evaluate
from kg.training import train

if __name__ == "__main__":
    graph, backend = real_graph(sys.argv[1] if sys.argv[1:] else "codex-s"), CpuBackend()

    def scores(config):
        trained = train(graph, config, backend)
        valid = max(epoch.mrr or 0 for epoch in trained.curve)
        return valid, evaluate(trained.vectors, graph, graph.test, backend)["mrr"], config

    usual = scores(TransEConfig())[1]
    grid = product([3, 6, 12], [1, 2, 4], [0.01, 0.04])
    _, tuned, best = max(
        (scores(TransEConfig(gamma=g, temperature=t, learning_rate=r)) for g, t, r in grid),
        key=lambda found: found[0],
    )
    print(f"Test MRR {usual:.3f} by default and {tuned:.3f} tuned: {usual / tuned:.0%}")
    print(f"  gamma {best.gamma}, temperature {best.temperature}, rate {best.learning_rate}")
