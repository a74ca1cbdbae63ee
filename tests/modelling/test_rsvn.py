"""RSVN: its flow, inputs and network, and what it learns with the toy encoder."""

import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kgel_common.errors import ModelError
from modelling.data.columns import with_columns
from modelling.encoders.int8 import use_int8
from modelling.evaluation import metrics
from modelling.linkers.rsvn import encoder as encoders
from modelling.linkers.rsvn.config import RsvnConfig
from modelling.linkers.rsvn.flow import Flow, anisotropy
from modelling.linkers.rsvn.inputs import Batch, InputBuilder, MentionInContext
from modelling.linkers.rsvn.model import Rsvn
from modelling.linkers.rsvn.name_prior import log_odds, name_entity_counts
from modelling.linkers.rsvn.network import Network
from modelling.linkers.rsvn.tasks import Example
from modelling.linkers.rsvn.textrank import keywords
from modelling.linkers.rsvn.training import TaskOptimizer
from modelling.training.data import TrainingData
from tests.modelling.toy import corpus, knowledge

TINY = RsvnConfig(
    encoder="tiny",
    learning_rate=3e-3,
    head_learning_rate=3e-3,
    epochs=12,
    patience=12,
    held_out=0.2,
    dropout=0,
)
CPU = torch.device("cpu")
TOKENIZER, ENCODER = encoders.pretrained(TINY, [], ["goal wicket castle river a b c d"])


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)


def labelled(examples, frames):
    """Return a corpus that has each text in each frame, with the types of its mention."""
    texts = [frame.format(text) for frame in frames for text, _ in examples]
    types = pa.array([types for _, types in examples] * len(frames), pa.list_(pa.string()))
    untyped = corpus(*texts)
    return replace(untyped, mentions=with_columns(untyped.mentions, nil_types=types))


LINKED = [("goal [x|B|B .5 C .5]", None)]
TYPED = [("castle [x||B .5 C .5]", ["place"]), ("wicket [x||]", ["thing", "sport"])]
TRAINING_FRAMES = ["{}", "we saw {}", "{} today", "then {} again", "so {} won today"] * 8
HELD_OUT_FRAMES = ["we won {} again", "then {}"]
BOTH = labelled(LINKED + TYPED, TRAINING_FRAMES)


def random_flow(size):
    flow = Flow(size, 3, 2).double()
    for parameter in flow.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return flow


@pytest.mark.parametrize("size", [8, 14])
def test_the_flow_inverts_and_its_log_determinant_is_the_jacobians(size):
    flow = random_flow(size)
    x = torch.randn(5, size, dtype=torch.double)
    assert not torch.allclose(flow(x), x)
    torch.testing.assert_close(flow.inverse(flow(x)), x)
    for row in x:
        jacobian = torch.autograd.functional.jacobian(lambda v: flow(v[None])[0], row)
        torch.testing.assert_close(torch.linalg.slogdet(jacobian)[1], flow.log_determinant())


def test_the_flow_opens_a_cone_and_its_loss_is_the_likelihood():
    flow = Flow(16, 3, 2)
    cone = 5 + 0.3 * torch.randn(400, 16)
    flow.initialise(cone)
    z = flow(cone).detach()
    assert anisotropy(cone) > 0.95
    assert abs(anisotropy(z)) < 0.02
    nats = -torch.distributions.Normal(0, 1).log_prob(z).sum(1).mean() - flow.log_determinant()
    torch.testing.assert_close(flow.loss(z), nats / 16 / np.log(2).item())


LENGTHS = st.integers(0, 80)


@given(LENGTHS, st.integers(1, 60), LENGTHS, st.none() | LENGTHS, st.booleans())
def test_truncation_never_cuts_off_the_mention(before, inside, after, other, text_first):
    builder = InputBuilder(TOKENIZER, replace(TINY, max_length=40), 510)
    mention = list(range(1000, 1000 + inside))
    text = MentionInContext([101] * before, mention, [102] * after)
    other_ids = None if other is None else [103] * other
    ids, segments, (_, first, last), _ = builder.join(text, other_ids, text_first)
    assert ids[first - 1 : last + 2] == [*builder.marker, *mention, *builder.marker]
    special_tokens = 2 if other is None else 3
    required = inside + 2 * len(builder.marker) + special_tokens
    uncut = required + before + after + (other or 0)
    assert len(ids) == len(segments) == max(required, min(40, uncut))
    assert segments[first] == (other is not None and not text_first)


def test_a_text_cannot_forge_a_separator_and_an_endless_mention_is_refused():
    builder = InputBuilder(TOKENIZER, TINY, 510)
    assert TOKENIZER.token_to_id("[SEP]") not in builder.tokenise(["a [SEP] b"])[0]
    with pytest.raises(ModelError, match="600 tokens"):
        builder.join(MentionInContext([], [5] * 600, []), None)


def inputs():
    builder = InputBuilder(TOKENIZER, TINY, 510)
    return [
        builder.join(MentionInContext([5] * n, [6, 7], [8]), [9] * (9 - n // 2)) for n in (0, 3, 8)
    ]


def test_the_last_layer_at_three_positions_is_the_librarys_whole_layer():
    config = replace(TINY, mention_vectors=True, int8=False)
    batch = Batch.of(inputs(), CPU)
    ours = Network(copy.deepcopy(ENCODER), config, 1).eval()
    assert ours.last_layer
    whole = ENCODER.eval()(batch.ids, batch.mask, batch.segments).last_hidden_state
    expected = whole.take_along_dim(batch.positions[:, :, None], 1).flatten(1)
    torch.testing.assert_close(ours.sentence_vectors(batch), expected)


VARIANTS = [
    *({"sentence_vector": way} for way in ("cls", "all", "last", "first-last")),
    *({"head": head} for head in ("bilstm", "attention")),
]


def test_each_sentence_vector_is_its_own_and_ignores_padding():
    seen = []
    for settings in VARIANTS:
        network = Network(copy.deepcopy(ENCODER), replace(TINY, int8=False, **settings), 1).eval()
        alone = torch.cat([network.sentence_vectors(Batch.of([item], CPU)) for item in inputs()])
        torch.testing.assert_close(network.sentence_vectors(Batch.of(inputs(), CPU, 64)), alone)
        seen.append(round(alone[1, 0].item(), 6))
    assert len(set(seen)) == len(VARIANTS) - 1  # With two layers, all are the first and the last.


def test_eight_bits_are_close_and_do_not_depend_on_the_batch():
    layer = torch.nn.Linear(64, 32).requires_grad_(False)
    x = torch.randn(2, 5, 64)
    x[1] *= 100
    exact = layer(x)
    use_int8(layer, True)
    assert (layer(x) - exact)[0].std() < 0.03 * exact[0].std()
    torch.testing.assert_close(layer(x[:1]), layer(x)[:1])
    use_int8(layer, False)
    assert torch.equal(layer(x), exact)


def test_frozen_layers_stay_and_the_rest_learn():
    network = Network(copy.deepcopy(ENCODER), replace(TINY, frozen_layers=1), 1).train()
    before = copy.deepcopy(network.state_dict())
    optimizer = TaskOptimizer(network)
    examples = list(map(Example, inputs(), [[True], [False], [True]], strict=True))
    for _ in range(2):
        optimizer.step(examples, progress=0.5)
    after = network.state_dict()
    moved = {name.split(".")[0] for name in before if not after[name].equal(before[name])}
    assert moved == {"last_layer", "flow", "output"}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {
            "flow": False,
            "label_embedding": False,
            "threshold": "tuned",
            "keywords": 3,
            "name_prior": True,
            "mention_vectors": True,
        },
    ],
)
def test_algorithm_1_links_or_else_types_after_a_round_trip(settings):
    config = replace(TINY, **settings)
    result = Rsvn(config, knowledge(), 1, "cpu").fit(TrainingData([BOTH], []))
    model = Rsvn(config, knowledge(), 1, "cpu")
    model.load(result.weights, result.metadata)
    held_out = labelled(LINKED + TYPED, HELD_OUT_FRAMES)
    predictions = model.predict(held_out)
    assert predictions.entity.to_pylist()[:3] == ["B", None, None]
    assert predictions.nil_type.to_pylist()[:2] == [None, "place"]
    assert metrics.measure(held_out, predictions)["micro_f1"] == 1
    assert ("typing_anisotropy_after_flow" in result.notes) == config.flow
    assert len(model.predict(corpus("no mentions"))) == 0


@pytest.mark.parametrize(
    ("examples", "networks"),
    [
        ([*LINKED, ("castle [x||B 1]", [])], ["linking"]),
        ([(text.replace("B .5 C .5", ""), types) for text, types in TYPED], ["typing"]),
    ],
)
def test_a_corpus_may_have_no_types_or_no_knowledge_base(examples, networks):
    model = Rsvn(TINY, knowledge(), 1, "cpu")
    model.fit(TrainingData([labelled(examples, TRAINING_FRAMES)], []))
    held_out = labelled(examples, HELD_OUT_FRAMES)
    assert list(model.networks) == networks
    assert metrics.measure(held_out, model.predict(held_out))["accuracy"] == 1


def test_training_goes_on_from_the_middle_of_an_epoch_to_the_same_weights(tmp_path):
    config = replace(TINY, epochs=2, dropout=0.1)
    steps = []

    def fit(**options):
        return Rsvn(config, knowledge(), 1, "cpu").fit(TrainingData([BOTH], [], **options))

    def report(done, total, detail):
        steps.append(done)
        if done == total - 3 > 2:
            raise InterruptedError

    options = {"checkpoint": tmp_path / "state.npz", "checkpoint_seconds": 1e-9, "report": report}
    with pytest.raises(InterruptedError):
        fit(**options)
    steps.clear()
    resumed = fit(**options)
    assert len(steps) == 3 + 1
    np.testing.assert_equal(resumed.weights, fit().weights)


def test_an_encoder_that_cannot_be_loaded_is_named_and_never_swapped(tmp_path):
    with pytest.raises(ModelError, match=f"{tmp_path}.*cannot be loaded"):
        Rsvn(replace(TINY, encoder=tmp_path), knowledge(), 1, "cpu").fit(TrainingData([BOTH], []))


def test_the_name_prior_never_counts_its_own_label():
    seen = corpus("[x|B|B .5 C .5]", "[x|B|B .5 C .5]", "[y|C|C 1]")
    counts = name_entity_counts([seen])
    odds = [np.exp(log_odds(seen, counts, is_counted)) for is_counted in (False, True)]
    np.testing.assert_allclose(odds, [[3, 1 / 3, 3, 1 / 3, 2], [2, 1 / 2, 2, 1 / 2, 1]], rtol=1e-6)


def test_textrank_prefers_the_word_that_stands_beside_most_others():
    assert keywords("red fox, tall pine, fox cub, deep den, old fox, cold snow", 1) == ["fox"]
    assert keywords("", 3) == []
    assert "植物" in keywords("仙人掌科植物。多年生植物。观赏植物", 3)
