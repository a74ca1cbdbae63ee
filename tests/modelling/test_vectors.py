"""The word and entity vectors that kgel makes itself."""

import numpy as np
import pyarrow as pa
import pytest
import torch

from kgel_common.errors import ModelError
from modelling.encoders import type_words
from modelling.encoders.config import EntityVectorConfig, TypeWordConfig
from modelling.encoders.entity_vectors import hinge, train_entity_vectors
from modelling.encoders.word_vectors import from_encoder, from_text
from tests.modelling.toy import corpus, knowledge
from warehouse.schema import tables as t


def test_words_that_occur_together_get_like_vectors():
    texts = ["wicket bowler", "bowler innings", "castle parliament", "parliament tourism"] * 3
    words, rows = from_text(texts, dim=2)
    vector = dict(zip(words, rows, strict=True))
    assert vector["wicket"] @ vector["innings"] > 0.9
    assert abs(vector["wicket"] @ vector["tourism"]) < 0.1


def test_words_from_an_encoder(tmp_path):
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "goal", "river", "##s"]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    BertTokenizer(vocab=vocabulary).save_pretrained(tmp_path)
    config = BertConfig(vocab_size=8, hidden_size=24, num_hidden_layers=1)
    BertModel(config).save_pretrained(tmp_path)
    words, rows = from_encoder(["the goal", "Goal rivers"], str(tmp_path), "cpu")
    vector = dict(zip(words, rows, strict=True))
    assert vector.keys() == {"goal", "Goal", "rivers"}
    assert vector["goal"] @ vector["Goal"] == pytest.approx(1, abs=1e-4)
    assert vector["goal"] @ vector["rivers"] < 0
    with pytest.raises(ModelError, match="cannot be loaded"):
        from_encoder(["goal"], str(tmp_path / "absent"), "cpu")


def test_the_hinge_by_hand():
    entity = torch.tensor([[2.0, 0]])
    positives = torch.tensor([[[0.6, 0.8]]])
    loss = hinge(entity, positives, torch.eye(2), negatives=torch.tensor([[[0, 1]]]), margin=0.1)
    assert loss.item() == pytest.approx(0.1 - 0.6 + 1)


def test_entity_vectors_start_at_the_mean_and_learn_from_link_contexts():
    words = knowledge().words
    texts = {"Goal": "the pitch", "Castle": "river", "Unknown": None}
    entities = t.ENTITIES.of([{"entity": e, "name": e, "description": d} for e, d in texts.items()])
    links = [corpus(*["wicket [x|Goal|]"] * 5)]

    def trained(corpora, **settings):
        return train_entity_vectors(entities, corpora, words, EntityVectorConfig(**settings), "cpu")

    names, means = trained([], epochs=0, title_weight=1)
    mean = words.take(words.find(["goal", "pitch"])).sum(0)
    assert names.to_pylist() == ["Goal", "Castle"]
    np.testing.assert_allclose(means[0], mean / np.linalg.norm(mean), atol=1e-6)
    wicket = words.take(words.find(["wicket"]))[0]
    _, with_links = trained(links, learning_rate=0.1)
    _, without = trained([], learning_rate=0.1)
    assert with_links[0] @ wicket > without[0] @ wicket + 0.1


def test_type_words():
    entities = t.ENTITIES.of(
        [
            {
                "entity": "Avon_(river)",
                "node": "Q1",
                "description": "Avon is a castle. Goal.",
                "types": [],
            },
            {"entity": "Pitch", "node": "Q2", "description": None, "types": []},
        ]
    )
    phrases = type_words.from_descriptions(entities)
    assert [phrase.split() for phrase in phrases] == [["river", "castle"], []]
    triples = pa.table({"head": ["Q1", "Q2"], "relation": ["P31", "P17"], "tail": ["Q2", "Q1"]})
    assert type_words.from_classes(entities, triples) == ["pitch", ""]

    words = knowledge().words
    base = words.take(np.arange(2))
    blended = type_words.reinforce(base.copy(), phrases, words, TypeWordConfig(share=0.25, words=1))
    expected = 0.75 * base[0] + 0.25 * words.take(words.find(["river"]))[0]
    np.testing.assert_allclose(blended, [expected / np.linalg.norm(expected), base[1]], atol=1e-6)
