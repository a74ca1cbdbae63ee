"""What every feature, gate input and NIL input of `best` must do. Each in the registry is run."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from modelling.data.columns import with_columns
from modelling.linkers.best.batch import Posterior
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.inference import function_of, takes_posterior
from modelling.linkers.best.model import Best
from modelling.linkers.best.registry import FEATURES, GATE_INPUTS, NIL_INPUTS, all_inputs
from modelling.training.data import TrainingData
from tests.modelling.contracts import world
from tests.modelling.toy import corpus

TEXTS = [
    *world.HELD_OUT_TEXTS,
    f"[Michael Jordan|Michael_Jordan|Michael_Jordan 1] left. {world.PLAYER} saw {world.COUNTRY}",
    "The planet [Mercury|Mercury_(planet)|Mercury .5 Mercury_(planet) .3 Amman .2] rose over "
    "[Venus|Venus_(planet)|Venus_(planet) .6 Venus_(band) .4] in [北京|北京|北京 1]",
    "[😀|Amman|] [x|Z|Unknown .5 Z .5][ |Amman|Amman 0]",
]
each_input = pytest.mark.parametrize("name", all_inputs())


@cache
def trained(*tables):
    """Return a model of the named tables, or of them all."""
    model = Best(BestConfig(epochs=1, rounds=0, nil_share=0), world.store(*tables), seed=1)
    model.fit(TrainingData([world.TRAINING], []))
    return model


def values(name, documents, model=None):
    """Return what an input's function gives for a corpus, and check its shape and type."""
    batch = (model or trained()).batch(documents)
    function = function_of(all_inputs()[name])
    if takes_posterior(function):
        result = function(batch, Posterior(batch, batch.prior))
    else:
        result = function(batch)
    assert result.shape == (batch.candidate_count if name in FEATURES else batch.mention_count,)
    assert result.dtype.kind in "biuf"
    assert np.isfinite(result).all()
    return result


def test_names_are_distinct_and_only_those_of_features_have_a_group():
    assert len(all_inputs()) == len(FEATURES) + len(GATE_INPUTS) + len(NIL_INPUTS)
    assert all(re.fullmatch(r"\w+\.\w+", name) for name in FEATURES)
    assert all(re.fullmatch(r"\w+", name) for name in [*GATE_INPUTS, *NIL_INPUTS])


@each_input
def test_its_docstring_says_what_it_returns(name):
    assert (function_of(all_inputs()[name]).__doc__ or "").startswith("Return")


@each_input
def test_it_is_finite_also_with_no_graph(name):
    values(name, corpus(*TEXTS))
    values(name, corpus(*TEXTS), trained("entities", "word_vectors"))


@each_input
@pytest.mark.parametrize("text", ["no mentions", "no [candidates||]"])
def test_it_takes_an_empty_batch(name, text):
    values(name, corpus(text))


@each_input
def test_a_document_does_not_depend_on_the_others(name):
    alone = np.concatenate([values(name, corpus(text)) for text in TEXTS])
    np.testing.assert_allclose(values(name, corpus(*TEXTS)), alone, atol=1e-5)


@each_input
def test_it_does_not_look_at_the_labels(name):
    labelled = corpus(*TEXTS)
    mentions = with_columns(labelled.mentions, gold=pa.nulls(len(labelled), pa.string()))
    unlabelled = replace(labelled, mentions=mentions)
    np.testing.assert_equal(values(name, unlabelled), values(name, labelled))
