import numpy as np
import pytest
import torch

from kg.backends.cpu.backend import CpuBackend
from kg.pairs import PairScorer
from kg.vectors import Vectors
from modelling.data.corpus import CandidateLists
from modelling.encoders.context import Context
from modelling.linkers.crf.blocks import Prepared
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.coreference import share_candidates
from modelling.linkers.crf.graph_scores import GraphScores
from modelling.linkers.crf.shortlist import shortlist
from tests.modelling.toy import WORDS, corpus, knowledge


def test_context_counts_survivors_and_stays_in_its_document():
    context = Context(corpus("river", "goal WICKET the 7 unknown [castle|A|] pitch", "river"))
    [row] = context.content(knowledge().words, 3)
    assert [WORDS[at] if at >= 0 else None for at in row] == [
        None,
        "goal",
        "wicket",
        "pitch",
        None,
        None,
    ]


def test_surroundings_keep_stop_words_and_stay_in_the_sentence():
    words = knowledge().words
    text = "goal . the wicket [castle river|A|] pitch the goal wicket"
    [row] = Context(corpus(text)).surroundings(words)
    parts = (["the", "wicket"], ["castle", "river"], ["pitch", "the", "goal"])
    expected = np.concatenate([words.rows[words.find(part)].mean(0) for part in parts])
    np.testing.assert_allclose(row, expected, atol=1e-6)


def lists_of(text, people):
    lists, found = share_candidates(corpus(*text.split("//")), people), {}
    for mention, entity, prior in zip(lists.mention, lists.entity, lists.prior, strict=True):
        found.setdefault(int(mention), []).append((lists.entity_ids[entity], round(prior, 3)))
    return found


def test_coreference_takes_the_mean_of_whole_names_of_people_in_the_document():
    found = lists_of(
        "[LEE|A|X 1] [Ann Lee|A|A .8 B .2] [Lee Bo|B|B 1] [Le|X|X 1] [Lee River|X|X 1]"
        "//[Lee|X|X 1]",
        people={"A", "B"},
    )
    assert found[0] == [("B", 0.6), ("A", 0.4)]
    assert [found[at] for at in (3, 5)] == [[("X", 1.0)]] * 2


def test_coreference_does_not_depend_on_order():
    parts = ["[Lee|A|X 1]", "[Bo Lee|A|X 1]", "[Ann Bo Lee|A|A 1]"]
    for order in (parts, parts[::-1]):
        assert list(lists_of(" ".join(order), {"A"}).values()) == [[("A", 1.0)]] * 3


def kept(gold=None):
    """Forty candidates by falling prior. The later one is, the better it fits the context."""
    lists = CandidateLists([], np.zeros(40, int), np.arange(40), np.linspace(1, 0, 40))
    vectors, gold = np.arange(40.0)[:, None], None if gold is None else np.array([gold])
    mask = shortlist(lists, vectors, np.arange(40), np.ones((1, 1)), CrfConfig(), gold)
    return np.flatnonzero(mask).tolist()


def test_pre_ranking_keeps_four_by_prior_and_three_of_the_first_thirty_by_context():
    assert kept() == kept(gold=10) == [0, 1, 2, 3, 27, 28, 29]
    assert kept(gold=35) == [0, 1, 2, 3, 27, 28, 35]


def test_blocks_are_cut_by_document_and_size_and_training_drops_lost_mentions():
    texts = "[a|A|A 1] " * 5 + "[b|B|A 1] [c|C|]", "[d|D|D 1]"
    config = CrfConfig(kind="ment-norm", block=4)
    for training, expected in ((False, [3, 3, 1]), (True, [3, 2, 1])):
        blocks = Prepared(corpus(*texts), knowledge(), config, None, training).blocks(
            torch.device("cpu")
        )
        assert [len(block.slots) for block in blocks] == expected


def test_graph_scores_are_standardised_and_silent_where_there_is_no_evidence():
    scores = GraphScores(knowledge(), CpuBackend(), None)
    [square] = scores.among([scores.find(["A", "C", "B", "A"])])
    transe = knowledge().transe
    vectors = Vectors(transe.take(np.arange(2)), transe.relations, transe.norm, transe.gamma)
    raw = PairScorer(vectors, CpuBackend())(np.array([0]), np.array([1]))[0]
    z = (raw - scores.mean) / scores.spread
    np.testing.assert_allclose(square, [[0, z, 0, 0], [z, 0, 0, z], [0] * 4, [0, z, 0, 0]])
    [everyone] = scores.among([scores.find(list("ACDE"))])
    others = everyone[~np.eye(4, dtype=bool)]
    assert (others.mean(), others.std()) == pytest.approx((0, 1), abs=0.1)


def test_the_control_keeps_coverage_and_shuffles_content():
    true, shuffled = (
        GraphScores(knowledge(), CpuBackend(), s).find(list("ABCDEF")) for s in (None, 3)
    )
    assert (shuffled >= 0).tolist() == (true >= 0).tolist()
    assert sorted(shuffled) == sorted(true)
    assert shuffled.tolist() != true.tolist()
