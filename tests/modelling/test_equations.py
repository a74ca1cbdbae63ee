"""The paper's equations against sums written out, and the fused kernels against the formulas."""

import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modelling.linkers.crf import formula, fused
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.network import Network
from modelling.linkers.crf.preparation import PreparedCorpus
from modelling.linkers.crf.related import neighbour_means
from tests.modelling.toy import corpus, knowledge

LIST_SIZES = st.lists(st.integers(1, 7), min_size=1, max_size=11)
SEEDS = st.integers(0, 9999)
STORE = knowledge()
TEXT = "goal wicket [Kent|A|A .6 B .4] castle pitch [Essex|C|C .5 D .3 A .2] river [Avon|D|D 1]"


def random_field(sizes, seed):
    """Return symmetric pair scores, local scores and offsets, for lists of these sizes."""
    torch.manual_seed(seed)
    offsets = torch.tensor([0, *itertools.accumulate(sizes)])
    half = torch.randn(sum(sizes), sum(sizes))
    return half + half.T, torch.randn(sum(sizes)), offsets


@pytest.mark.parametrize("implementation", [formula, fused])
@given(st.lists(st.integers(1, 3), min_size=1, max_size=5), SEEDS)
def test_lbp_is_exact_on_a_tree(implementation, sizes, seed):
    pairs, local, offsets = random_field(sizes, seed)
    pairs /= 4
    lists = [list(range(start, stop)) for start, stop in itertools.pairwise(offsets.tolist())]
    edges = {(i, seed % i) for i in range(1, len(sizes))}
    owner = [i for i, members in enumerate(lists) for _ in members]
    pairs *= torch.tensor([[(i, j) in edges or (j, i) in edges for j in owner] for i in owner])

    best = torch.full_like(local, -math.inf)
    for choice in map(list, itertools.product(*lists)):
        score = local[choice].sum() + sum(pairs[choice[i], choice[j]] for i, j in edges)
        best[choice] = best[choice].clamp(min=score)

    beliefs = implementation.max_marginals(pairs, local, offsets, 60, 0.5)
    for members in lists:
        expected = best[members].softmax(0)
        torch.testing.assert_close(beliefs[members].softmax(0), expected, atol=1e-3, rtol=0)


def test_one_damped_round_by_hand():
    pairs = torch.zeros(3, 3)
    pairs[0, 2] = pairs[2, 0] = math.log(3)
    local = torch.tensor([0.0, 0.0, 5.0])
    beliefs = formula.max_marginals(pairs, local, torch.tensor([0, 2, 3]), 1, 0.3)
    expected = [math.log(0.3 * 0.75 + 0.7), math.log(0.3 * 0.25 + 0.7), 5]
    assert beliefs.tolist() == pytest.approx(expected, abs=1e-6)


def assert_fused_is_formula(name, inputs, *constants, not_learnt=()):
    """Compare a function's values, and the gradients of its `inputs` but those `not_learnt`."""
    results = []
    for implementation in (fused, formula):
        leaves = [x.clone().requires_grad_(i not in not_learnt) for i, x in enumerate(inputs)]
        output = getattr(implementation, name)(*leaves, *constants)
        grad_output = torch.arange(output.numel()).view_as(output).sin()
        learnt = [x for x in leaves if x.requires_grad]
        results.append([output, *torch.autograd.grad(output, learnt, grad_output)])
    torch.testing.assert_close(*results, atol=2e-4, rtol=2e-4)


@given(LIST_SIZES, SEEDS, st.integers(1, 10), st.sampled_from([0.3, 0.5]))
def test_fused_lbp(sizes, seed, rounds, damping):
    pairs, local, offsets = random_field(sizes, seed)
    assert_fused_is_formula("max_marginals", [pairs.triu() / 2, local], offsets, rounds, damping)


@given(LIST_SIZES, SEEDS, st.integers(1, 3))
def test_fused_pair_scores(sizes, seed, relations):
    torch.manual_seed(seed)
    inputs = [torch.randn(relations, 5, 5), torch.randn(relations, len(sizes), len(sizes))]
    owner = torch.repeat_interleave(torch.tensor(sizes))
    assert_fused_is_formula("pair_scores", inputs, torch.randint(5, owner.shape), owner)


@given(st.integers(1, 20), SEEDS)
def test_fused_f_global(size, seed):
    torch.manual_seed(seed)
    inputs = [torch.randn(size, size), torch.randn(size, size), torch.randn(4, 8)]
    assert_fused_is_formula("f_global", inputs, 3, not_learnt=[1])


def test_f_global_by_hand():
    layers = torch.tensor([[1.0, -1], [2, 0], [-1, 0], [3, 5]])
    mixed = formula.f_global(torch.tensor([[0.5]]), torch.tensor([[1.0]]), layers, mentions=4)
    assert mixed.item() == 0.5 + 3 * (4 * 0.5 + 2 - 1) / 4


def network_and_block(**settings):
    """Return an untrained network, and the one block of `TEXT`."""
    config = CrfConfig(**{"kind": "ment-norm", "attended": 2} | settings)
    torch.manual_seed(0)
    network = Network(config, STORE.words.dim, STORE.mention_words.dim).eval()
    prepared = PreparedCorpus(corpus(TEXT), STORE, config, None, is_training=True)
    [block] = prepared.all_blocks("cpu")
    return network, block


def with_random_weights(**settings):
    network, block = network_and_block(**settings)
    for parameter in network.parameters():
        parameter.data.normal_()
    return network, block


def vectors(table, names):
    return torch.from_numpy(table.take(table.find(names)))


def test_the_local_score_by_equations_4_to_7():
    network, block = with_random_weights()
    words = vectors(STORE.words, ["goal", "wicket", "castle", "pitch", "river"])
    a = network.local.a
    b = network.local.b
    expected = []
    for names in ("AB", "CDA", "D"):
        entities = vectors(STORE.entity_vectors, names)
        support = [max((e * a) @ w for e in entities) for w in words]
        top = sorted(range(5), key=lambda w: -support[w])[:2]
        total = sum(support[w].exp() for w in top)
        for e in entities:
            expected.append(sum(support[w].exp() / total * (e * b) @ words[w] for w in top))
    torch.testing.assert_close(network.local(block, block.entity_vectors()), torch.stack(expected))


@pytest.mark.parametrize("kind", ["ment-norm", "rel-norm"])
def test_the_pair_score_by_equations_8_to_11(kind):
    network, block = with_random_weights(kind=kind)
    wiki = network.wiki
    relations = range(3)
    f = list(wiki.f(block.surroundings))
    if kind == "ment-norm":
        f.append(wiki.padding_mention[0])

    def affinity(i, j, k):
        return ((f[i] * wiki.d[k, 0]) @ f[j] / math.sqrt(len(f[i]))).exp()

    def alpha(i, j, k):
        if kind == "rel-norm":
            return affinity(i, j, k) / sum(affinity(i, j, other) for other in relations)
        return affinity(i, j, k) / sum(affinity(i, other, k) for other in range(4) if other != i)

    def weight(k):
        return alpha(0, 1, k) if kind == "rel-norm" else (alpha(0, 1, k) + alpha(1, 0, k)) / 3

    b, d = vectors(STORE.entity_vectors, "BD")
    expected = sum(weight(k) * (b * wiki.r[k, 0]) @ d for k in relations)
    pairs = wiki(block, block.entity_vectors())
    torch.testing.assert_close((pairs[1, 3], pairs[3, 1]), (expected, expected))


def test_the_loss_by_equations_18_and_19():
    network, block = with_random_weights(wiki=False, margin=50)
    scores = network(block).tolist()
    gold_and_wrong = ((0, 1), (2, 3), (2, 4))
    hinges = [max(0, 50 - scores[gold] + scores[wrong]) for gold, wrong in gold_and_wrong]
    assert network.loss(block).item() == pytest.approx(sum(hinges) / (3 * 7))


def test_the_plain_path_that_a_gpu_takes_gives_the_same_scores_and_gradients(monkeypatch):
    network, block = with_random_weights(margin=50)

    def scores_and_gradients():
        return [network(block), *torch.autograd.grad(network.loss(block), [*network.parameters()])]

    on_kernels = scores_and_gradients()
    monkeypatch.setattr("modelling.linkers.crf.network._implementation", lambda _: formula)
    torch.testing.assert_close(on_kernels, scores_and_gradients(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("related", ["fixed", "vari", "vari-diff", "nn"])
def test_related_entities_by_equations_20_and_21(related):
    network, block = network_and_block(related=related, alpha=0.8)
    a, b, c, d = vectors(STORE.entity_vectors, "ABCD")
    blended = torch.stack([0.8 * a + 0.2 * (c + d) / 2, b])
    expected = torch.nn.functional.normalize(blended.tanh() if related == "nn" else blended)
    for result in network.blend(block.entity_vectors(), block.neighbour_vectors()):
        np.testing.assert_allclose(result[:2].detach(), expected, atol=1e-6)
    assert network.blend.alpha.requires_grad == related.startswith("vari")


def test_related_entities_come_only_from_the_chosen_sources():
    store_rows = STORE.find_entities(["A"])
    means = neighbour_means(STORE, store_rows, STORE.entity_vectors.find(["A"]), ["t"])
    np.testing.assert_allclose(means, vectors(STORE.entity_vectors, "D"))
