"""The CPU's kernels against the plain formula, and the formula against sums done by hand."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kg import formula
from kg.backends.cpu.backend import CpuBackend
from kg.backends.cpu.buffers import new_scratch, step_config
from kg.backends.cpu.step import train_batches
from kg.backends.interface import TrainingState
from kg.backends.plain import PlainBackend
from kg.config import TransEConfig
from kgel_common.arrays import padded
from tests.graphs import random_triples
from tests.kg.strategies import configs, seeds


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
    PlainBackend("cpu").step(state, triples, samples, corrupt_tails=True, learning_rate=0.5)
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
    expected = PlainBackend("cpu").step(
        state, torch.tensor(triples), torch.tensor(samples[0]), tails, 0.1
    )
    scratch = new_scratch(samples.shape[1], config.chunk_size, config.negatives, *table.shape)
    tables = table[:entities], table[entities:], accumulators
    loss = train_batches(*tables, triples, samples, tails, step_config(config, 0.1), scratch)
    assert loss == pytest.approx(expected.item(), rel=1e-4, abs=1e-4)
    np.testing.assert_allclose(table, state.table, atol=1e-4)
    np.testing.assert_allclose(accumulators, state.accumulators, rtol=1e-3, atol=1e-4)
