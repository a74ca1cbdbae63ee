"""What is learnt from a wiki's links: varied mentions, link vectors and the context encoder."""

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from modelling.encoders import context_encoder as encoder
from modelling.encoders.context import Context
from modelling.encoders.context_training import Meanings, train_encoder
from modelling.encoders.link_vectors import learn_terms, link_topics
from modelling.knowledge.feature_vectors import FeatureVectors
from modelling.knowledge.vector_table import VectorTable
from modelling.training.variation import varied
from tests.modelling.puzzles import vector_table
from tests.modelling.toy import corpus

PIECES = ["[Ada Lovelace|Ada|]", "[Straße|S|]", "[北京|B|]", "Lovelace", "x" * 60, " ", ". ", "\n"]


@settings(max_examples=30)
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.integers(0, 100))
def test_a_varied_page_keeps_every_link_and_its_labels_do_not_overlap(pieces, seed):
    page = corpus("".join([PIECES[0], *pieces]))
    documents, mentions = varied(page, seed)
    text_of = dict(zip(*documents.to_pydict().values(), strict=True))
    free_from = dict.fromkeys(text_of, 0)
    for doc_id, start, end, mention, _ in zip(*mentions.to_pydict().values(), strict=True):
        assert free_from[doc_id] <= start < end
        assert text_of[doc_id][start:end] == mention
        free_from[doc_id] = end
    assert len(mentions) >= len(page)


def test_names_are_cut_short_recased_and_repeated_but_not_within_another_name():
    page = corpus("Then [Ada Lovelace|Ada|] wrote, and Lovelace met Ralph Lovelace here.")
    forms = set()
    for seed in range(60):
        _, mentions = varied(page, seed)
        assert mentions["gold"].to_pylist() == ["Ada", "Ada"]
        forms.add(mentions["mention"][0].as_py())
    assert {"Ada Lovelace", "Lovelace", "Ada", "ada lovelace"} <= forms


def test_links_in_like_contexts_get_like_vectors():
    texts = ["opera singer stage X", "chess rook pawn X", "boat sail harbour X"] * 3
    texts = [f"{text} common words" for text in texts] + ["common words"] * 5
    terms = VectorTable(*learn_terms(texts), normalise=False)
    pages = ["X opera", "singer X", "pawn X"]
    start = np.array([page.index("X") for page in pages])
    opera, singer, pawn = link_topics(terms, pages, np.arange(3), start, start + 1)
    assert opera @ singer > 2 * abs(opera @ pawn)


def trained_scores(device):
    """Return the score of a team and of a town that were never seen, after `beat` and `in`."""
    places = [f"Place{number}" for number in range(21)]
    names = pa.chunked_array([[f"{place} {kind}" for place in places for kind in ("team", "town")]])
    no_types = pa.chunked_array([pa.nulls(len(names), pa.list_(pa.string()))])
    entities = encoder.entity_features(names.to_pylist(), names, no_types)
    contexts = encoder.context_features(Context(corpus("beat [X|X|]", "in [X|X|]")))

    meaning = np.arange(40).repeat(10)
    meanings = Meanings(np.arange(40) // 2, np.full(40, 10), entities[:40])
    keys, vectors = train_encoder(contexts[meaning % 2], meaning, meanings, device)
    table = FeatureVectors(vector_table("feature", keys, vectors))
    return (
        encoder.encode_contexts(contexts, table) @ encoder.encode_entities(entities[40:], table).T
    )


def test_the_encoder_learns_what_a_context_calls_for_on_either_device(gpu):
    on_cpu = trained_scores("cpu")
    assert on_cpu.argmax(axis=1).tolist() == [0, 1]
    assert (on_cpu.diagonal() > 0).all()
    np.testing.assert_allclose(trained_scores("cuda"), on_cpu, atol=1e-5)
