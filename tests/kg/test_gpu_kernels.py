"""The GPU's kernels against the plain formula: under Triton's interpreter, or on a GPU if asked.

`TRITON_INTERPRET=0 pytest tests/kg/test_gpu_kernels.py` runs them on a real GPU.
"""

import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

pytest.importorskip("triton")

from kg.backends.gpu import trial
from kg.backends.gpu.backend import GpuBackend
from kg.backends.gpu.step import STEPS_PER_GRAPH, FusedSteps
from kg.backends.interface import TrainingState
from kg.backends.plain import PlainBackend
from kg.config import RECIPES, TransEConfig
from tests.graphs import random_triples
from tests.kg.strategies import configs, seeds

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET", "0") == "1" else "cuda"
ENTITIES = 10
RELATIONS = 2


def new_state(backend, config, triples):
    random = np.random.default_rng(0)
    table = random.standard_normal((ENTITIES + RELATIONS, 8), np.float32)
    table[:, config.dim :] = 0
    arrays = table, np.ones(len(table), np.float32), triples
    return TrainingState(config, ENTITIES, *map(backend.put, arrays))


def distinct_triples(count):
    cells = np.unravel_index(np.arange(count), (ENTITIES, RELATIONS, ENTITIES))
    return np.stack(cells, axis=1)


def drawn_epoch(steps, seed):
    """Train for an epoch, and return each step's triples, negatives and corrupted side."""
    steps.start_epoch(seed, learning_rate=0.1)
    drawn = []
    for step in range(steps.steps_per_epoch):
        steps.step()
        corrupt_tails = (seed + step) % 2 == 0
        drawn.append((*trial.drawn_batch(steps, corrupt_tails), corrupt_tails))
    return drawn


@settings(max_examples=15)
@given(configs, seeds)
@example(TransEConfig(dim=70, negatives=66, batch_size=70), 0)  # More than one tile each way.
@example(TransEConfig(**RECIPES["paper"] | {"dim": 5, "batch_size": 9}), 1)
def test_a_step_equals_the_formulas(config, seed):
    assert trial.step_error(GpuBackend(DEVICE), config, seed) < 1e-4


@pytest.mark.parametrize("norm", [1, 2])
def test_an_epoch_with_a_short_last_batch_equals_the_formulas(norm):
    config = TransEConfig(dim=6, norm=norm, negatives=3, batch_size=8)
    triples = random_triples(np.random.default_rng(0), 18, ENTITIES, RELATIONS)
    steps = FusedSteps(new_state(GpuBackend(DEVICE), config, triples))
    plain = PlainBackend("cpu")
    expected = new_state(plain, config, triples)

    losses = [plain.step(expected, *batch, 0.1) for batch in drawn_epoch(steps, seed=3)]
    steps.step()  # One past the end changes nothing.

    torch.testing.assert_close(steps.state.table.cpu(), expected.table)
    torch.testing.assert_close(steps.state.accumulators.cpu(), expected.accumulators)
    assert steps.buffers.losses.sum().item() == pytest.approx(sum(losses).item(), rel=1e-5)


@pytest.mark.skipif(DEVICE == "cpu", reason="only a real GPU has CUDA graphs")
def test_replayed_epochs_equal_launched_ones():
    config = TransEConfig(dim=8, norm=2, negatives=2, batch_size=4)
    triples = distinct_triples(4 * (2 * STEPS_PER_GRAPH + 3) - 1)
    backend = GpuBackend()
    replayed = new_state(backend, config, triples)
    launched = FusedSteps(new_state(backend, config, triples))
    for seed, rate in (1, 0.1), (2, 0.05):
        loss = backend.train_epoch(replayed, seed, rate)
        assert loss == pytest.approx(launched.train_epoch(seed, rate), rel=1e-5)
    torch.testing.assert_close(replayed.table, launched.state.table)


def test_vectors_that_coincide_get_no_nan():
    config = TransEConfig(dim=8, norm=2, negatives=2, batch_size=4)
    backend = GpuBackend(DEVICE)
    state = new_state(backend, config, distinct_triples(4))
    state.table.zero_()
    assert np.isfinite(backend.train_epoch(state, seed=1, learning_rate=0.1))
    assert not state.table.any()


@settings(max_examples=6)
@given(st.integers(1, 200), st.integers(0, 2**64))
@example(1, 0)
def test_an_epoch_takes_each_triple_once(count, seed):
    config = TransEConfig(dim=8, negatives=32, batch_size=96)
    triples = distinct_triples(count)
    steps = FusedSteps(new_state(GpuBackend(DEVICE), config, triples))
    taken = torch.cat([batch for batch, _, _ in drawn_epoch(steps, seed)])
    assert sorted(taken.tolist()) == triples.tolist()


def test_orders_and_negatives_are_random_and_follow_the_seed():
    config = TransEConfig(dim=8, negatives=200, batch_size=200)
    steps = FusedSteps(new_state(GpuBackend(DEVICE), config, distinct_triples(200)))
    sample = steps.launches[0]

    def drawn(seed):
        steps.start_epoch(seed, learning_rate=0.1)
        sample.run()
        return trial.drawn_batch(steps, corrupt_tails=seed % 2 == 0)

    epochs = [drawn(seed) for seed in range(10)]
    torch.testing.assert_close(drawn(0), epochs[0])
    heads = torch.stack([triples[:, 0] for triples, _ in epochs])
    negatives = torch.cat([negatives for _, negatives in epochs])
    # A head says nothing of the next head, of the next epoch's, or of the negative in its place.
    for first, second in [
        (heads[:, :-1], heads[:, 1:]),
        (heads[:-1], heads[1:]),
        (heads, negatives),
    ]:
        pairs = Counter((first * ENTITIES + second).flatten().tolist())
        assert chisquare([pairs[pair] for pair in range(ENTITIES**2)]).pvalue > 0.001


@pytest.mark.parametrize(("dim", "norm"), [(3, 1), (20, 2)])
def test_distances_equal_the_formulas(dim, norm):
    assert trial.distance_error(GpuBackend(DEVICE), dim, norm) < 1e-5


def test_every_kernel_compiles_for_an_h100():
    """Compiling needs no GPU, but a process without the interpreter."""
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    command = [sys.executable, "-m", "tests.kg.compile_for_h100"]
    sizes = subprocess.check_output(command, env=environment).split()
    assert len(sizes) == 10
    assert all(int(size) > 0 for size in sizes)
