"""What every linker must do. Each kind in the registry runs, on only the knowledge it asks for."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from modelling import model_files
from modelling.components import config_class
from modelling.data.columns import with_columns
from modelling.evaluation import metrics
from modelling.linkers.interface import LinkerModel
from modelling.linkers.registry import LINKERS
from modelling.training.data import TrainingData
from tests.modelling.contracts import world
from tests.modelling.toy import corpus

QUICK_CRF = {"epochs": 5, "learning_rate": 0.003, "diagonal_boost": 10}
QUICK = {
    "ment-norm": QUICK_CRF,
    "rel-norm": QUICK_CRF,
    "kgel": QUICK_CRF,
    "best": {"epochs": 2},
    "rsvn": {
        "encoder": "tiny",
        "epochs": 50,
        "learning_rate": 0.002,
        "head_learning_rate": 0.01,
        "dropout": 0,
        "flow": False,  # With it, an encoder that starts from random weights learns far slower.
        "held_out": 0,
    },
}
"""Settings that suit so small a corpus. A kind that is not here runs with its defaults."""
TABLES_OF_NEED = {
    "names": ["aliases", "usage"],
    "words": ["word_vectors"],
    "mention_words": [],
    "entity_vectors": ["entity_vectors"],
    "transe": ["node_vectors", "relation_vectors", "embeddings"],
    "triples": ["triples"],
    "links": [],
    "encoder": [],
}
HELD_OUT = corpus(*world.HELD_OUT_TEXTS)


def tables_for(needs):
    """Return the names of the tables that a store must have for these needs."""
    return ["entities", *(table for need in needs for table in TABLES_OF_NEED[need])]


def train(config, needs):
    """Train a linker on a store that has only `needs`, and return it and its result."""
    linker = config.create(world.store(*tables_for(needs)), 1, "cpu")
    return linker, linker.fit(TrainingData([world.TRAINING], []))


@pytest.fixture(params=LINKERS, scope="module")
def config(request):
    return config_class(LINKERS, request.param)(kind=request.param, **QUICK.get(request.param, {}))


@pytest.fixture(scope="module")
def trained(config):
    return train(config, config.needs | config.optional_needs)


@pytest.fixture(scope="module")
def linker(config, trained, tmp_path_factory):
    """The trained linker, as it is after being saved and loaded."""
    folder = tmp_path_factory.mktemp("model")
    model_files.save(folder, config, 1, trained[1])
    for name in tables_for({"names", *config.needs, *config.optional_needs}):
        pq.write_table(world.tables()[name], folder / f"{name}.parquet")
    return model_files.load(folder, "cpu").linker


def test_it_has_the_interface(linker):
    assert isinstance(linker, LinkerModel)


def test_a_trained_linker_beats_the_prior_on_held_out_text(config, linker):
    accuracy = metrics.measure(HELD_OUT, linker.predict(HELD_OUT))["accuracy"]
    if config.is_trained:
        assert accuracy == 1
    else:
        assert 0 < accuracy < 1


def test_it_predicts_the_same_after_saving_and_loading(trained, linker):
    original, _ = trained
    expected = original.predict(HELD_OUT).probability
    np.testing.assert_allclose(linker.predict(HELD_OUT).probability, expected, atol=1e-6)


def test_a_seed_fixes_the_result(config, trained):
    _, again = train(config, config.needs | config.optional_needs)
    np.testing.assert_equal(again.weights, trained[1].weights)
    assert json.dumps(again.metadata) == json.dumps(trained[1].metadata)


def test_it_does_without_its_optional_needs(config, trained):
    linker, _ = train(config, config.needs) if config.optional_needs else trained
    assert len(linker.predict(HELD_OUT)) == len(HELD_OUT)


def test_probabilities_are_probabilities_and_the_answer_is_a_candidate(linker):
    predictions = linker.predict(HELD_OUT)
    assert predictions.score.shape == predictions.probability.shape == predictions.lists.prior.shape
    for values in (predictions.probability, predictions.nil_probability, predictions.confidence):
        assert ((values >= 0) & (values <= 1 + 1e-6)).all()
    assert set(predictions.entity.to_pylist()) <= {*HELD_OUT.lists.entity_ids, None}


def test_it_does_not_look_at_the_labels(linker):
    no_labels = pa.nulls(len(HELD_OUT), pa.string())
    unlabelled = replace(HELD_OUT, mentions=with_columns(HELD_OUT.mentions, gold=no_labels))
    np.testing.assert_equal(linker.predict(unlabelled).score, linker.predict(HELD_OUT).score)


def test_a_document_does_not_depend_on_the_others(linker):
    alone = [linker.predict(corpus(text)).probability for text in world.HELD_OUT_TEXTS]
    np.testing.assert_allclose(linker.predict(HELD_OUT).probability, np.hstack(alone), atol=1e-4)


def test_odd_mentions_get_an_answer_or_nil(linker):
    odd = corpus("", "[😀|Amman|]", "[x|Z|Unknown .5 Z .5][Amman|Amman|Amman 0]")
    predictions = linker.predict(odd)
    assert len(predictions) == 3
    assert predictions.entity[0].as_py() is None
    assert np.isfinite(predictions.confidence).all()
    assert linker.predict(corpus("[😀|Amman|]")).entity.to_pylist() == [None]
    assert len(linker.predict(corpus("no mentions"))) == 0
