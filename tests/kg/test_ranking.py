"""Ranks and pair scores against brute force."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kg.backends.cpu.backend import CpuBackend
from kg.backends.plain import PlainBackend
from kg.graph import Graph
from kg.pairs import PairScorer
from kg.ranking import Ranker, evaluate
from kg.vectors import Vectors
from kgel_common.arrays import padded
from tests.graphs import random_triples

BACKENDS = {
    "numba": CpuBackend,
    "torch": lambda: PlainBackend("cpu"),
    "triton": lambda: pytest.importorskip("kg.backends.gpu.backend").GpuBackend("cpu"),
}


def whole_numbers(random, norm):
    """Return vectors whose distances are exact, and often tie."""
    rows = random.integers(-2, 3, (12, 3)).astype(np.float32)
    return Vectors(rows[:9], rows[9:], norm, gamma=5.0)


def distance(vectors, head, relation, tail):
    gap = vectors.entities[head] + vectors.relations[relation] - vectors.entities[tail]
    return np.linalg.norm(gap, vectors.norm)


@pytest.mark.parametrize("name", BACKENDS)
@settings(max_examples=10)
@given(norm=st.sampled_from([1, 2]), seed=st.integers(0, 999))
def test_filtered_ranks_by_brute_force(name, norm, seed):
    random = np.random.default_rng(seed)
    backend = BACKENDS[name]()
    backend.queries_per_block = 25
    backend.distances_per_block = 25 * 4
    graph = Graph(9, 3, *(random_triples(random, count, 9, 3) for count in (20, 5, 40)))
    vectors = whole_numbers(random, norm)
    known = set(map(tuple, np.vstack([graph.train, graph.valid, graph.test])))

    def rank(triple, rivals):
        false_rivals = [rival for rival in rivals if rival not in known]
        true_distance = distance(vectors, *triple)
        return 1 + sum(distance(vectors, *rival) <= true_distance for rival in false_rivals)

    expected = [rank((h, r, t), [(h, r, e) for e in range(9)]) for h, r, t in graph.test]
    expected += [rank((h, r, t), [(e, r, t) for e in range(9)]) for h, r, t in graph.test]
    rows = (backend.put(padded(matrix)) for matrix in (vectors.entities, vectors.relations))
    assert Ranker(graph, graph.test, backend).ranks(*rows, norm).tolist() == expected


def test_a_hubs_answers_are_not_listed_for_each_query():
    members = 40_000
    star = np.stack([np.arange(1, members + 1), *np.zeros((2, members), int)], axis=1)
    table = padded(np.random.default_rng(0).random((members + 2, 2), np.float32))
    backend = CpuBackend(1)
    backend.distances(table[:1], table[:1], 1)  # Loads the kernel.
    graph = Graph(members + 1, 1, star)
    tracemalloc.start()
    ranks = Ranker(graph, star[:500], backend).ranks(table[:-1], table[-1:], 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert ranks[500:].max() <= 2  # Only the hub itself is no true head.
    assert peak < 500 * members * 2  # A listed pair would take 16 bytes.


def test_equal_vectors_rank_last():
    graph = Graph(50, 1, np.array([[0, 0, 1]]))
    same = np.full((50, 300), 0.1, np.float32)
    assert (
        evaluate(Vectors(same, same[:1], 1, 1.0), graph, graph.train, CpuBackend())["mrr"] == 1 / 50
    )


@pytest.mark.parametrize("name", BACKENDS)
@pytest.mark.parametrize("norm", [1, 2])
def test_pair_scores_by_brute_force(name, norm):
    random = np.random.default_rng(norm)
    vectors = whole_numbers(random, norm)
    first, second = random.integers(9, size=(2, 200))
    expected = [
        max(5 - distance(vectors, h, r, t) for r in range(3) for h, t in ((a, b), (b, a)))
        for a, b in zip(first, second, strict=True)
    ]
    scorer = PairScorer(vectors, BACKENDS[name]())
    np.testing.assert_allclose(scorer(first, second), expected, atol=1e-5)
    assert len(scorer(first[:0], second[:0])) == 0
