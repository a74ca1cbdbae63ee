"""Features can be added to `best` and reordered, and a saved model still means what it meant."""

import ast
import subprocess
import sys

import numpy as np
import pytest

from docs.generate_best import EXAMPLE_FILE, EXAMPLE_FUNCTION, EXAMPLE_LINE, best_page
from kgel_common.errors import ModelError
from modelling.linkers.best import features
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.networks import Networks
from modelling.linkers.best.registry import FEATURES, GATE_INPUTS, NIL_INPUTS
from modelling.upgrade import upgrade
from tests.modelling.puzzles import HELD_OUT, load, train, usual_training

REGISTRIES = (FEATURES, GATE_INPUTS, NIL_INPUTS)


@pytest.fixture(autouse=True)
def restore_registries():
    """Put back what a test changes, in its order."""
    copies = [dict(registry) for registry in REGISTRIES]
    yield
    for registry, copy in zip(REGISTRIES, copies, strict=True):
        registry.clear()
        registry.update(copy)


def is_first(batch):
    """Return whether the mention is the first of its block."""
    return np.diff(batch.mention_block, prepend=-1) != 0


@pytest.fixture
def add_inputs(monkeypatch, tmp_path):
    """A function that adds the manual's example of a feature, and a gate input."""
    (tmp_path / EXAMPLE_FILE).write_text(EXAMPLE_FUNCTION)
    monkeypatch.setattr(features, "__path__", [*features.__path__, str(tmp_path)])

    def add():
        FEATURES.update(ast.literal_eval("{" + EXAMPLE_LINE + "}"))
        GATE_INPUTS["is_first"] = f"{__name__}:is_first"

    return add


def test_a_new_feature_needs_only_its_function_and_its_line(add_inputs):
    add_inputs()
    result = train()
    assert "round01:output_weight:popularity.edges" in result.weights
    assert "nil:hidden_weight:is_first" in result.weights
    assert load(result).predict(HELD_OUT).group_scores["popularity"].any()
    assert FEATURES["popularity.edges"] in BestConfig(without=("popularity",)).classes
    assert "| `popularity.edges` | The log of" in best_page()
    assert "| `is_first` | Whether the mention is the first of its block. |" in best_page()


def test_a_model_from_before_a_feature_predicts_as_it_did(add_inputs):
    result = usual_training()
    before = load(result).predict(HELD_OUT)
    add_inputs()
    after = load(result).predict(HELD_OUT)
    np.testing.assert_equal(after.probability, before.probability)
    np.testing.assert_equal(after.group_scores, before.group_scores)


@pytest.mark.parametrize(
    ("registry", "name"),
    [(FEATURES, "title.near"), (GATE_INPUTS, "top_prior"), (NIL_INPUTS, "name_match")],
)
def test_a_model_with_an_input_that_this_code_lacks_is_refused(registry, name):
    result = usual_training()
    del registry[name]
    with pytest.raises(ModelError, match=rf"this kgel lacks \({name}\): upgrade kgel"):
        load(result)


def test_the_order_of_the_registry_changes_nothing():
    result = usual_training()
    before = load(result).predict(HELD_OUT)
    for registry in REGISTRIES:
        for name in reversed(list(registry)):
            registry[name] = registry.pop(name)
    np.testing.assert_equal(load(result).predict(HELD_OUT).probability, before.probability)
    np.testing.assert_equal(train().weights, result.weights)


def test_reading_the_settings_imports_no_numpy():
    script = """
import sys
from modelling.linkers.best.config import BestConfig
BestConfig(without=("title",)).classes
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("without", "count", "last"),
    [
        ([], 32, "coherence.description"),
        (["graph"], 26, "coherence.description"),
        (["description"], 28, "transe.block"),
        (["coherence", "description"], 25, "transe.block"),
        (["description", "transe"], 26, "coherence.title"),
    ],
)
def test_the_columns_of_format_2_get_their_names(without, count, last):
    """Each column's bias is its number. `count` is how many columns that format had."""
    network = {
        "first": np.zeros((9, 16)),
        "first_bias": np.zeros(16),
        "second": np.zeros((16, count)),
        "second_bias": np.arange(count),
    }
    weights = {f"{part}:{key}": network[key] for part in ("kind", "round00") for key in network}
    _, upgraded = upgrade({"format": 2, "config": {"kind": "best", "without": without}}, weights)
    [gate] = Networks.from_weights(upgraded).gates
    column_of = dict(zip(gate.outputs, gate.mlp.output_bias, strict=True))
    assert column_of["prior.log"] == 0
    assert column_of[last] == count - 1
