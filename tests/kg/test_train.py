"""The training loop, the validation split, and the sharing of an epoch among threads."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kg.backends import open_backend
from kg.backends.cpu.backend import CpuBackend
from kg.backends.cpu.schedule import shards, useful_threads
from kg.backends.plain import PlainBackend
from kg.config import RECIPES, TransEConfig
from kg.graph import Graph, with_validation
from kg.ranking import evaluate
from kg.training import train
from kgel_common.errors import ModelError
from tests.graphs import grid, random_triples

SMALL = TransEConfig(dim=16, batch_size=128, negatives=16, epochs=40, holdout=0.05, check_every=5)


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize(
    "backend", [CpuBackend(1), CpuBackend(2), PlainBackend("cpu")], ids=lambda b: b.name
)
def test_it_learns_and_keeps_the_best_vectors(backend, norm):
    trained = train(grid(), replace(SMALL, norm=norm, learning_rate=1.0), backend)
    mrr = evaluate(trained.vectors, trained.graph, trained.graph.valid, backend)["mrr"]
    assert mrr == pytest.approx(max(epoch.mrr or 0 for epoch in trained.curve))
    assert mrr == pytest.approx(trained.best_check["mrr"])
    assert mrr > 0.15  # Chance is 0.01.


class Killed(Exception):
    pass


@pytest.mark.parametrize("threads", [1, 2])
def test_a_killed_run_resumes_to_the_same_bytes(tmp_path, threads):
    assert useful_threads(SMALL, grid().entities, len(grid().train), threads) == threads
    whole = train(grid(), SMALL, CpuBackend(threads))
    checkpoint = tmp_path / "state.npz"
    seen = []

    def report(epoch):
        seen.append(epoch.epoch)
        if epoch.epoch == 17:
            raise Killed

    with pytest.raises(Killed):
        train(grid(), SMALL, CpuBackend(threads), checkpoint, 0, report)
    resumed = train(grid(), SMALL, CpuBackend(threads), checkpoint, 0, report)
    assert seen == list(range(1, len(whole.curve) + 1))
    assert resumed.vectors.entities.tobytes() == whole.vectors.entities.tobytes()
    assert resumed.vectors.relations.tobytes() == whole.vectors.relations.tobytes()

    other = train(grid(), replace(SMALL, seed=2, epochs=3), CpuBackend(threads), checkpoint)
    assert len(other.curve) == 3


@pytest.mark.parametrize("killed_after", [1, 2, 3, 4, 5])
def test_the_best_vectors_survive_a_kill_at_any_epoch(tmp_path, killed_after):
    noise = Graph(200, 2, random_triples(np.random.default_rng(0), 2000, 200, 2))
    config = replace(SMALL, check_every=2, patience=2)
    whole = train(noise, config, CpuBackend())

    def kill(epoch):
        if epoch.epoch == len(whole.curve) + 1 - killed_after:
            raise Killed

    with pytest.raises(Killed):
        train(noise, config, CpuBackend(), tmp_path / "state.npz", 0, kill)
    resumed = train(noise, config, CpuBackend(), tmp_path / "state.npz")
    assert resumed.best_check == whole.best_check
    assert resumed.vectors.entities.tobytes() == whole.vectors.entities.tobytes()


@given(st.integers(1, 5), st.integers(1, 300), st.integers(0, 99))
def test_threads_cover_every_triple_once_and_share_no_entity(threads, count, seed):
    triples = random_triples(np.random.default_rng(seed), count, 40, 3)
    config = TransEConfig(batch_size=2, negatives=2)
    picked = []
    for together in shards(triples, 40, config, threads, seed):
        touched = [
            {*triples[shard.rows][:, [0, 2]].flat, *shard.samples.flat} for shard in together
        ]
        assert all(not a & b for a, b in combinations(touched, 2))
        picked += [row for shard in together for row in shard.rows]
    assert sorted(picked) == list(range(count))


@given(st.integers(0, 99))
def test_held_out_triples_are_unseen_but_their_entities_are_not(seed):
    triples = random_triples(np.random.default_rng(seed), 400, 90, 2)
    graph = with_validation(Graph(90, 2, np.vstack([triples, triples])), 0.5, 1000, seed)
    assert len(graph.valid)
    assert not set(map(tuple, graph.valid)) & set(map(tuple, graph.train))
    assert set(graph.valid[:, [0, 2]].flat) <= set(graph.train[:, [0, 2]].flat)


def test_a_graph_too_sparse_to_split_still_trains():
    star = np.array([(0, 0, leaf) for leaf in range(1, 2000)])
    trained = train(Graph(2000, 1, star), SMALL, CpuBackend())
    assert [epoch.mrr for epoch in trained.curve] == [None] * SMALL.epochs
    assert trained.curve[-1].loss < trained.curve[0].loss


def test_it_stops_when_checks_stop_gaining():
    noise = Graph(200, 2, random_triples(np.random.default_rng(0), 2000, 200, 2))
    curve = train(noise, replace(SMALL, epochs=500), CpuBackend()).curve
    checks = [epoch.mrr for epoch in curve if epoch.mrr is not None]
    assert checks.index(max(checks)) == len(checks) - 1 - SMALL.patience
    assert curve[-1].learning_rate < curve[0].learning_rate


@pytest.mark.parametrize("rate", [1e6, 1e38])
def test_diverged_vectors_are_never_returned(rate):
    with pytest.raises(ModelError, match="diverged"):
        train(grid(), replace(SMALL, optimizer="sgd", learning_rate=rate), CpuBackend())


def test_the_papers_recipe_keeps_entities_at_unit_length():
    config = TransEConfig(**RECIPES["paper"] | {"epochs": 2})
    lengths = np.linalg.norm(train(grid(), config, CpuBackend()).vectors.entities, axis=1)
    np.testing.assert_allclose(lengths, 1, atol=1e-5)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_refused():
    with pytest.raises(ModelError, match="no CUDA GPU"):
        open_backend("cuda")
    assert open_backend("auto").name.startswith("cpu (numba")
