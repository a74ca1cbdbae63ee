"""What the CRF does before its network: contexts, coreference, pre-ranking, blocks, KG scores."""

import numpy as np
import pytest

from kg.backends.cpu.backend import CpuBackend
from kg.pairs import PairScorer
from kg.vectors import Vectors
from modelling.data.corpus import CandidateLists
from modelling.encoders.context import Context
from modelling.knowledge.vector_table import VectorTable
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.coreference import share_candidates
from modelling.linkers.crf.graph_scores import GraphScores
from modelling.linkers.crf.preparation import PreparedCorpus
from modelling.linkers.crf.shortlist import shortlist
from tests.modelling.toy import WORDS, corpus, knowledge

STORE = knowledge()
CPU = "cpu"


def test_context_counts_survivors_and_stays_in_its_document():
    context = Context(corpus("river", "goal WICKET the 7 unknown [castle|A|] pitch", "river"))
    [rows] = context.content(STORE.words, 3)
    words = [WORDS[row] if row >= 0 else None for row in rows]
    assert words == [None, "goal", "wicket", "pitch", None, None]


def test_surroundings_keep_stop_words_and_stay_in_the_sentence():
    words = STORE.words
    text = "goal . the wicket [castle river|A|] pitch the goal wicket"
    [vector] = Context(corpus(text)).surroundings(words)
    parts = (["the", "wicket"], ["castle", "river"], ["pitch", "the", "goal"])
    expected = np.concatenate([words.take(words.find(part)).mean(0) for part in parts])
    np.testing.assert_allclose(vector, expected, atol=1e-6)


def after_coreference(*texts, people):
    """Return each mention's list of entity and prior."""
    original = corpus(*texts)
    lists = share_candidates(original, people)
    by_mention = [[] for _ in range(len(original))]
    for mention, entity, prior in zip(lists.mention, lists.entity, lists.prior, strict=True):
        by_mention[mention].append((lists.entity_ids[entity], round(prior, 3)))
    return by_mention


def test_coreference_takes_the_mean_of_whole_names_of_people_in_the_document():
    lists = after_coreference(
        "[LEE|A|X 1] [Ann Lee|A|A .8 B .2] [Lee Bo|B|B 1] [Le|X|X 1] [Lee River|X|X 1]",
        "[Lee|X|X 1]",
        people={"A", "B"},
    )
    assert lists[0] == [("B", 0.6), ("A", 0.4)]
    assert lists[3] == lists[5] == [("X", 1.0)]


def test_coreference_does_not_depend_on_order():
    parts = ["[Lee|A|X 1]", "[Bo Lee|A|X 1]", "[Ann Bo Lee|A|A 1]"]
    for order in (parts, parts[::-1]):
        assert after_coreference(" ".join(order), people={"A"}) == [[("A", 1.0)]] * 3


def test_coreference_compares_names_as_the_normaliser_does():
    lists = after_coreference("[Ann B. Núñez|A|A 1] [Nunez|A|X 1] [B|X|X 1]", people={"A"})
    assert lists[1:] == [[("A", 1.0)], [("X", 1.0)]]


def pre_ranked(gold=None):
    """Pre-rank forty candidates by falling prior. The later one is, the better it fits."""
    entity = np.arange(40)
    lists = CandidateLists([], np.zeros(40, int), entity, np.linspace(1, 0, 40))
    vectors = VectorTable([], entity[:, None].astype(np.float32), normalise=False)
    golds = None if gold is None else np.array([gold])
    is_kept = shortlist(lists, vectors, entity, np.ones((1, 1)), CrfConfig(), golds)
    return np.flatnonzero(is_kept).tolist()


def test_pre_ranking_keeps_four_by_prior_and_three_of_the_first_thirty_by_context():
    assert pre_ranked() == pre_ranked(gold=10) == [0, 1, 2, 3, 27, 28, 29]
    assert pre_ranked(gold=35) == [0, 1, 2, 3, 27, 28, 35]


@pytest.mark.parametrize(("is_training", "sizes"), [(False, [3, 3, 1]), (True, [3, 2, 1])])
def test_blocks_are_cut_by_document_and_size_and_training_drops_lost_mentions(is_training, sizes):
    documents = corpus("[a|A|A 1] " * 5 + "[b|B|A 1] [c|C|]", "[d|D|D 1]")
    config = CrfConfig(kind="ment-norm", block=4)
    blocks = PreparedCorpus(documents, STORE, config, None, is_training).stream_blocks(CPU)
    assert [len(block.slots) for block in blocks] == sizes


def test_blocks_hold_only_the_vectors_that_they_use_and_hold_them_once():
    documents = corpus("goal [a|A|A .5 C .5]", "goal river [c|C|C 1]")
    prepared = PreparedCorpus(documents, STORE, CrfConfig(kind="ment-norm"), None)
    first, second = prepared.all_blocks(CPU)
    assert first.vectors is second.vectors
    assert len(first.vectors.entities) == 2
    assert len(first.vectors.words) == 3  # With the padding's zero vector.


def scores_among(entities):
    graph = GraphScores(STORE.transe, CpuBackend(), None)
    [square] = graph.among([graph.find(STORE.find_entities(entities))])
    return graph, square


def test_graph_scores_are_standardised_and_silent_where_there_is_no_evidence():
    graph, square = scores_among("ACBA")
    transe = STORE.transe
    vectors = Vectors(transe.take(np.arange(2)), transe.relations, transe.norm, transe.gamma)
    [raw] = PairScorer(vectors, CpuBackend())(np.array([0]), np.array([1]))
    z = (raw - graph.mean) / graph.spread
    np.testing.assert_allclose(square, [[0, z, 0, 0], [z, 0, 0, z], [0] * 4, [0, z, 0, 0]])

    _, everyone = scores_among("ACDE")
    others = everyone[~np.eye(4, dtype=bool)]
    assert (others.mean(), others.std()) == pytest.approx((0, 1), abs=0.1)


def test_the_control_keeps_coverage_and_shuffles_content():
    rows = STORE.find_entities("ABCDEF")
    true = GraphScores(STORE.transe, CpuBackend(), None).find(rows)
    shuffled = GraphScores(STORE.transe, CpuBackend(), 3).find(rows)
    assert (shuffled >= 0).tolist() == (true >= 0).tolist()
    assert sorted(shuffled) == sorted(true)
    assert shuffled.tolist() != true.tolist()
