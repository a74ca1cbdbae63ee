"""Each kernel against the plain formula, and the formula against sums done by hand."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kg import formula
from kg.backends.cpu.backend import CpuBackend
from kg.backends.cpu.buffers import new_scratch, step_config
from kg.backends.cpu.step import train_batches
from kg.backends.gpu.backend import TorchBackend
from kg.backends.interface import TrainingState
from kg.config import TransEConfig
from kgel_common.arrays import padded
from tests.graphs import random_triples

seeds = st.integers(0, 2**32 - 1)
configs = st.builds(
    TransEConfig,
    dim=st.integers(2, 20),
    norm=st.sampled_from([1, 2]),
    gamma=st.sampled_from([1.0, 6.0]),
    loss=st.sampled_from(["adversarial", "margin"]),
    temperature=st.sampled_from([0.5, 2.0]),
    optimizer=st.sampled_from(["adagrad", "sgd"]),
    unit_length=st.booleans(),
    batch_size=st.integers(1, 30),
    negatives=st.integers(1, 19),
)


def test_the_losses_by_hand():
    def softplus(x):
        return math.log(1 + math.exp(x))

    positive = torch.tensor([1.0])
    negative = torch.tensor([[2.0, 5.0]])
    hard = math.exp(-2) / (math.exp(-2) + math.exp(-5))
    expected = {
        "margin": (2 + 0) / 2,
        "adversarial": (softplus(-2) + hard * softplus(1) + (1 - hard) * softplus(-2)) / 2,
    }
    for loss, value in expected.items():
        config = TransEConfig(gamma=3, temperature=1, loss=loss)
        assert formula.triple_losses(positive, negative, config).item() == pytest.approx(value)


def test_adagrad_by_hand_merges_a_rows_gradients():
    """Entity 0 is the head twice, and each time its gradient is (2, 2): 4 in all, squared 16."""
    config = TransEConfig(dim=2, loss="margin", gamma=100, negatives=1, batch_size=2)
    table = torch.tensor([[1.0, 1], [0, 0], [5, 5], [0, 0]])
    state = TrainingState(config, 3, table, torch.zeros(4), None)
    triples = torch.tensor([[0, 0, 1]] * 2)
    samples = torch.tensor([[2], [2]])
    TorchBackend("cpu", use_triton=False).step(
        state, triples, samples, corrupt_tails=True, learning_rate=0.5
    )
    assert state.accumulators.tolist() == [16, 4, 4, 16]
    assert state.table.tolist() == [[0.5, 0.5], [0.5, 0.5], [5.5, 5.5], [-0.5, -0.5]]


@given(st.integers(1, 150), st.integers(1, 150), st.integers(1, 40), st.sampled_from([1, 2]), seeds)
def test_cpu_distances(queries, targets, dim, norm, seed):
    a = np.random.default_rng([seed, queries]).random((queries, dim), np.float32)
    b = np.random.default_rng([seed, targets + 1]).random((targets + 1, dim), np.float32)
    expected = formula.distances(torch.tensor(a).double(), torch.tensor(b).double(), norm)
    np.testing.assert_allclose(
        CpuBackend().distances(padded(a), padded(b), norm), expected, atol=1e-3
    )


@settings(max_examples=150)
@given(configs, st.integers(1, 30), st.booleans(), seeds)
def test_a_cpu_step_equals_the_formulas(config, count, tails, seed):
    random = np.random.default_rng(seed)
    entities = 12
    count = min(count, config.batch_size)
    table = padded(random.standard_normal((entities + 3, config.dim)).astype(np.float32))
    accumulators = random.random(len(table), np.float32) + 0.1
    triples = random_triples(random, count, entities, 3)
    samples = random.integers(entities, size=config.sample_shape(count))

    state = TrainingState(config, entities, torch.tensor(table), torch.tensor(accumulators), None)
    expected = TorchBackend("cpu", use_triton=False).step(
        state, torch.tensor(triples), torch.tensor(samples[0]), tails, 0.1
    )
    scratch = new_scratch(samples.shape[1], config.chunk_size, config.negatives, *table.shape)
    tables = table[:entities], table[entities:], accumulators
    loss = train_batches(*tables, triples, samples, tails, step_config(config, 0.1), scratch)
    assert loss == pytest.approx(expected.item(), rel=1e-4, abs=1e-4)
    np.testing.assert_allclose(table, state.table, atol=1e-4)
    np.testing.assert_allclose(accumulators, state.accumulators, rtol=1e-3, atol=1e-4)


@pytest.fixture(scope="module")
def l1():
    pytest.importorskip("triton")
    return pytest.importorskip("kg.backends.gpu.l1")


@settings(max_examples=6)
@given(st.integers(1, 2), st.integers(1, 40), st.integers(1, 40), st.integers(1, 40), seeds)
def test_triton_values_and_gradients(l1, chunks, rows, columns, width, seed):
    torch.manual_seed(seed)
    sides = [
        torch.randint(-4, 5, (chunks, n, width)).float().requires_grad_() for n in (rows, columns)
    ]
    weights = torch.randn(chunks, rows, columns)
    ours = l1.distances(*sides, 1)
    plain = formula.distances(*sides, 1)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        torch.autograd.grad(ours, sides, weights), torch.autograd.grad(plain, sides, weights)
    )


def one_epoch(backend):
    config = TransEConfig(dim=8, negatives=4, batch_size=8)
    random = np.random.default_rng(0)
    arrays = (
        random.random((12, 8), np.float32),
        np.zeros(12, np.float32),
        random_triples(random, 13, 10, 2),
    )
    state = TrainingState(config, 10, *map(backend.put, arrays))
    backend.train_epoch(state, seed=1, learning_rate=0.1)
    return state.table


@pytest.mark.parametrize("fault", [None, "values", "gradients", "compilation"])
def test_triton_checks_itself_and_gives_way(l1, monkeypatch, fault):
    if fault == "values":
        monkeypatch.setattr(l1, "distances", lambda *sides: formula.distances(*sides) + 1)
    elif fault == "gradients":
        monkeypatch.setattr(l1, "_gradient", lambda points, *_: torch.zeros_like(points))
    elif fault == "compilation":
        monkeypatch.setattr(l1, "_distance_kernel", None)
    backend = TorchBackend("cpu")
    torch.testing.assert_close(one_epoch(backend), one_epoch(TorchBackend("cpu", use_triton=False)))
    assert backend.name.startswith("cpu (torch, since Triton's" if fault else "cpu (Triton)")


def test_triton_compiles_for_an_h100(l1):
    """Compiling needs no GPU, but a process without the interpreter."""
    script = """
import triton
from triton.backends.compiler import GPUTarget
from kg.backends.gpu import l1
for kernel in l1._distance_kernel, l1._gradient_kernel:
    *values, size, tile = kernel.arg_names
    types = dict(zip(values, ["*fp32"] * (len(values) - 2) + ["i32"] * 2))
    constants = {size: 304, tile: l1.TILE}
    types |= dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(kernel, types, constants)
    print(len(triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]) > 0)
"""
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment) == b"True\nTrue\n"
    )
