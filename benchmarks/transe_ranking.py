"""Filtered ranking and the KG pair score, beside plain torch with `cdist`.

python -m benchmarks.transe_ranking
"""

import numpy as np

from benchmarks.common import real_graph, show, timed
from kg.backends.cpu.backend import CpuBackend
from kg.backends.gpu.backend import TorchBackend
from kg.config import TransEConfig
from kg.pairs import PairScorer
from kg.ranking import Ranker
from kg.training import train
from kg.vectors import Vectors
from kgel_common.arrays import padded

BACKENDS = CpuBackend(), TorchBackend("cpu", use_triton=False)


def ranking(graph, vectors, triples):
    def ranks(backend):
        rows = (backend.put(padded(matrix)) for matrix in (vectors.entities, vectors.relations))
        return Ranker(graph, triples, backend).ranks(*rows, vectors.norm)

    (ours, found), (peer, expected) = (timed(lambda b=b: ranks(b), 2) for b in BACKENDS)
    show(f"Ranking {len(triples):,} triples", ours, peer, "s")
    print(
        f"  {np.mean(found == expected):.2%} of ranks are equal, none is off by more than "
        f"{np.abs(found - expected).max()}; "
        f"MRR {np.mean(1 / found):.6f} and {np.mean(1 / expected):.6f}"
    )


def pair_scores(vectors, count):
    random = np.random.default_rng(0)
    relations = random.normal(0, vectors.relations.std(), (486, 300)).astype(np.float32)
    vectors = Vectors(vectors.entities, relations, vectors.norm, vectors.gamma)
    pairs = random.integers(len(vectors.entities), size=(2, count))
    (ours, found), (peer, expected) = (
        timed(lambda b=b: PairScorer(vectors, b)(*pairs), 2) for b in BACKENDS
    )
    show(f"Scoring {count:,} pairs over 486 relations", ours, peer, "s")
    print(f"  the largest difference is {np.abs(found - expected).max():.1e}")


if __name__ == "__main__":
    fb = real_graph("FB15K237")
    learnt = train(fb, TransEConfig(epochs=5), BACKENDS[0]).vectors
    ranking(fb, learnt, fb.test[:2000])
    pair_scores(learnt, 50_000)
