"""Filtered ranking and the KG pair score, beside plain torch with `cdist`.

python -m benchmarks.transe_ranking
"""

import numpy as np

from benchmarks.common import real_graph, show, timed
from kg.backends.cpu.backend import CpuBackend
from kg.backends.plain import PlainBackend
from kg.config import TransEConfig
from kg.pairs import PairScorer
from kg.ranking import Ranker
from kg.training import train
from kg.vectors import Vectors
from kgel_common.arrays import padded

KERNELS = CpuBackend()
PLAIN = PlainBackend("cpu")
REPEATS = 2
"""The shortest time counts, which leaves out the first call's compiling."""
PAPER_RELATIONS = 486
"""The KGEL paper's graph has so many."""


def ranking(graph, vectors, triples):
    """Print the time to rank some triples on each backend, and how well the two agree."""

    def ranks_on(backend):
        entities = backend.put(padded(vectors.entities))
        relations = backend.put(padded(vectors.relations))
        return Ranker(graph, triples, backend).ranks(entities, relations, vectors.norm)

    ours, ranks = timed(lambda: ranks_on(KERNELS), REPEATS)
    peer, expected = timed(lambda: ranks_on(PLAIN), REPEATS)
    show(f"Ranking {len(triples):,} triples", ours, peer, "s")
    print(
        f"  {np.mean(ranks == expected):.2%} of ranks are equal, none is off by more than "
        f"{np.abs(ranks - expected).max()}; "
        f"MRR {np.mean(1 / ranks):.6f} and {np.mean(1 / expected):.6f}"
    )


def pair_scores(vectors, count):
    """Print the time to score random pairs on each backend, and how well the two agree."""
    random = np.random.default_rng(0)
    shape = (PAPER_RELATIONS, vectors.entities.shape[1])
    relations = random.normal(0, vectors.relations.std(), shape).astype(np.float32)
    vectors = Vectors(vectors.entities, relations, vectors.norm, vectors.gamma)
    pairs = random.integers(len(vectors.entities), size=(2, count))
    ours, scores = timed(lambda: PairScorer(vectors, KERNELS)(*pairs), REPEATS)
    peer, expected = timed(lambda: PairScorer(vectors, PLAIN)(*pairs), REPEATS)
    show(f"Scoring {count:,} pairs over {PAPER_RELATIONS} relations", ours, peer, "s")
    print(f"  the largest difference is {np.abs(scores - expected).max():.1e}")


if __name__ == "__main__":
    fb15k237 = real_graph("FB15K237")
    learnt = train(fb15k237, TransEConfig(epochs=5), KERNELS).vectors
    ranking(fb15k237, learnt, fb15k237.test[:2000])
    pair_scores(learnt, 50_000)
