"""The paper's equations against sums written out, and the fused kernels against the formulas."""

import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modelling.linkers.crf import formula, fused
from modelling.linkers.crf.blocks import Prepared
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.network import Network
from tests.modelling.toy import corpus, knowledge

sizes = st.lists(st.integers(1, 7), min_size=1, max_size=11)
seeds = st.integers(0, 9999)


def field(sizes, seed):
    torch.manual_seed(seed)
    offsets = torch.tensor([0, *itertools.accumulate(sizes)])
    half = torch.randn(sum(sizes), sum(sizes))
    return half + half.T, torch.randn(sum(sizes)), offsets


@pytest.mark.parametrize("steps", [formula, fused])
@given(st.lists(st.integers(1, 3), min_size=1, max_size=5), seeds)
def test_lbp_is_exact_on_a_tree(steps, sizes, seed):
    pairs, local, offsets = field(sizes, seed)
    pairs /= 4
    lists = [range(a, b) for a, b in itertools.pairwise(offsets.tolist())]
    edges = {(i, (seed + 7 * i) % i) for i in range(1, len(sizes))}
    owner = [i for i, members in enumerate(lists) for _ in members]
    pairs *= torch.tensor([[(i, j) in edges or (j, i) in edges for j in owner] for i in owner])

    best = torch.full_like(local, -math.inf)
    for choice in itertools.product(*lists):
        score = local[list(choice)].sum() + sum(pairs[choice[i], choice[j]] for i, j in edges)
        best[list(choice)] = best[list(choice)].clamp(min=score)

    beliefs = steps.max_marginals(pairs, local, offsets, 60, 0.5)
    for members in map(list, lists):
        torch.testing.assert_close(
            beliefs[members].softmax(0), best[members].softmax(0), atol=1e-3, rtol=0
        )


def test_one_damped_round_by_hand():
    pairs, local = torch.zeros(3, 3), torch.tensor([0.0, 0.0, 5.0])
    pairs[0, 2] = pairs[2, 0] = math.log(3)
    beliefs = formula.max_marginals(pairs, local, torch.tensor([0, 2, 3]), 1, 0.3)
    expected = [math.log(0.3 * 0.75 + 0.7), math.log(0.3 * 0.25 + 0.7), 5]
    assert beliefs.tolist() == pytest.approx(expected, abs=1e-6)


def assert_same(name, inputs, *constants, fixed=()):
    results = []
    for steps in (fused, formula):
        leaves = [x.clone().requires_grad_(at not in fixed) for at, x in enumerate(inputs)]
        out = getattr(steps, name)(*leaves, *constants)
        slopes = torch.arange(out.numel()).view_as(out).sin()
        results.append(
            [out, *torch.autograd.grad(out, [x for x in leaves if x.requires_grad], slopes)]
        )
    torch.testing.assert_close(*results, atol=2e-4, rtol=2e-4)


@given(sizes, seeds, st.integers(1, 10), st.sampled_from([0.3, 0.5]))
def test_fused_lbp(sizes, seed, rounds, damping):
    pairs, local, offsets = field(sizes, seed)
    assert_same("max_marginals", [pairs.triu() / 2, local], offsets, rounds, damping)


@given(sizes, seeds, st.integers(1, 3))
def test_fused_pair_scores(sizes, seed, relations):
    torch.manual_seed(seed)
    inputs = [torch.randn(relations, 5, 5), torch.randn(relations, len(sizes), len(sizes))]
    owner = torch.repeat_interleave(torch.tensor(sizes))
    assert_same("pair_scores", inputs, torch.randint(5, owner.shape), owner)


@given(st.integers(1, 20), seeds)
def test_fused_f_global(size, seed):
    torch.manual_seed(seed)
    inputs = [torch.randn(size, size), torch.randn(size, size), torch.randn(4, 8)]
    assert_same("f_global", inputs, 3, fixed=[1])


def test_f_global_by_hand():
    layers = torch.tensor([[1.0, -1], [2, 0], [-1, 0], [3, 5]])
    mixed = formula.f_global(torch.tensor([[0.5]]), torch.tensor([[1.0]]), layers, mentions=4)
    assert mixed.item() == 0.5 + 3 * (4 * 0.5 + 2 - 1) / 4


TEXT = "goal wicket [Kent|A|A .6 B .4] castle pitch [Essex|C|C .5 D .3 A .2] river [Avon|D|D 1]"


def untrained(**settings):
    config, known = CrfConfig(**{"kind": "ment-norm", "attended": 2} | settings), knowledge()
    torch.manual_seed(0)
    network = Network(config, known).eval()
    for parameter in network.parameters():
        parameter.data.normal_()
    [block] = Prepared(corpus(TEXT), known, config, None, training=True).blocks(torch.device("cpu"))
    return network, block, known


def vector(table, name):
    return torch.tensor(table.rows[table.index[name]])


def test_the_local_score_by_equations_4_to_7():
    network, block, known = untrained()
    words = [vector(known.words, word) for word in ("goal", "wicket", "castle", "pitch", "river")]
    a, b, expected = network.local.a, network.local.b, []
    for names in ("AB", "CDA", "D"):
        entities = [vector(known.entity_vectors, name) for name in names]
        support = [max((e * a) @ w for e in entities) for w in words]
        top = sorted(range(5), key=lambda at: -support[at])[:2]
        whole = sum(support[at].exp() for at in top)
        expected += [
            sum(support[at].exp() / whole * (e * b) @ words[at] for at in top) for e in entities
        ]
    found = network.local(block, network.entities[block.entities], network.words[block.words])
    torch.testing.assert_close(found, torch.stack(expected))


@pytest.mark.parametrize("kind", ["ment-norm", "rel-norm"])
def test_the_pair_score_by_equations_8_to_11(kind):
    network, block, known = untrained(kind=kind)
    wiki, relations = network.wiki, range(3)
    f = list(wiki.f(block.surroundings)) + (
        [wiki.padding_mention[0]] if kind == "ment-norm" else []
    )

    def affinity(i, j, k):
        return ((f[i] * wiki.d[k, 0]) @ f[j] / math.sqrt(len(f[i]))).exp()

    def alpha(i, j, k):
        if kind == "rel-norm":
            return affinity(i, j, k) / sum(affinity(i, j, other) for other in relations)
        return affinity(i, j, k) / sum(affinity(i, other, k) for other in range(4) if other != i)

    b, d = (vector(known.entity_vectors, name) for name in "BD")
    weights = [
        alpha(0, 1, k) if kind == "rel-norm" else (alpha(0, 1, k) + alpha(1, 0, k)) / 3
        for k in relations
    ]
    expected = sum(weights[k] * (b * wiki.r[k, 0]) @ d for k in relations)
    pairs = wiki(block, network.entities[block.entities])
    torch.testing.assert_close((pairs[1, 3], pairs[3, 1]), (expected, expected))


def test_the_loss_by_equations_18_and_19():
    network, block, _ = untrained(wiki=False, margin=50)
    s = network(block).tolist()
    hinges = [max(0, 50 - s[gold] + s[rival]) for gold, rival in ((0, 1), (2, 3), (2, 4))]
    assert network.loss(block).item() == pytest.approx(sum(hinges) / (3 * 7))


def test_the_plain_path_that_a_gpu_takes_gives_the_same_scores_and_gradients(monkeypatch):
    network, block, _ = untrained(margin=50)
    results = []
    for steps in (fused, formula):
        monkeypatch.setattr("modelling.linkers.crf.network._steps", lambda _, steps=steps: steps)
        results.append(
            [network(block), *torch.autograd.grad(network.loss(block), [*network.parameters()])]
        )
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("related", ["fixed", "vari", "vari-diff", "nn"])
def test_related_entities_by_equations_20_and_21(related):
    known = knowledge()
    network = Network(CrfConfig(kind="ment-norm", related=related, alpha=0.8), known)
    a, b, c, d = (vector(known.entity_vectors, name) for name in "ABCD")
    blend = 0.8 * a + 0.2 * (c + d) / 2
    squash = torch.tanh if related == "nn" else torch.clone
    expected = torch.nn.functional.normalize(squash(torch.stack([blend, b])))
    for found in network.blend(network.entities[:2], network.neighbours[:2]):
        np.testing.assert_allclose(found.detach(), expected, atol=1e-6)
    assert network.blend.alpha.requires_grad == related.startswith("vari")


def test_related_entities_come_only_from_the_chosen_sources():
    known = knowledge()
    np.testing.assert_allclose(known.neighbour_means(["t"])[0], vector(known.entity_vectors, "D"))
