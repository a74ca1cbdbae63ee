"""The training examples and the loss of each of the three kinds of network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgel_common.arrays import Ints
from kgel_common.errors import ModelError
from modelling.data.corpus import Corpus
from modelling.data.indices import take_or
from modelling.data.mlp import Mlp, NamedMlp
from modelling.data.ragged import ranks
from modelling.linkers.best.batch import Batch, Posterior
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.features.entity_type import context_vectors, type_vectors
from modelling.linkers.best.features.prior import MIN_PRIOR
from modelling.linkers.best.formula import feature_weights
from modelling.linkers.best.inference import RoundInputs, nil_classifier_inputs
from modelling.linkers.best.registry import NIL_INPUTS
from modelling.training.fit_mlp import Hyperparameters, fit_mlp

HIDDEN_UNITS = 16
"""Of a gating network and of the NIL classifier. So few cannot learn a corpus by heart."""
HARD_NEGATIVES = 9
"""A gold candidate is trained against so many of the likeliest others. The rest add little."""
LABEL_NOISE = 0.003
"""Added to the gold candidate's probability, so that a label with no evidence teaches little."""
WEIGHT_PENALTY = 1e-3
"""On the square of the features' weights, so that one which never helps falls towards 0."""
GATE_PENALTY = 20.0
"""Keeps a small corpus's gate near constant. It is high as the copies repeat every example."""
ENTITY_TYPE = Hyperparameters(
    hidden_units=64, epochs=12, learning_rate=0.01, batch_size=256, weight_decay=2e-5
)
"""The entity type network reads word vectors, so it is wider, and decay holds it back."""


def fit_gate(
    copies: Sequence[RoundInputs], config: BestConfig, seed: int
) -> tuple[NamedMlp, float]:
    """Return one round's gating network and its loss, from that round's inputs on each copy."""
    examples = []
    for inputs in copies:
        posterior = inputs.posterior
        mentions, lists = _training_lists(posterior.batch.corpus, posterior.of_candidate)
        examples.append((inputs.gate_inputs[mentions], inputs.features[lists], lists < 0))
    gate_inputs, features, is_padding = _concatenated(examples)
    if not len(gate_inputs):
        raise ModelError("no training mention has both its gold entity and another as candidates")

    def loss(network: Mlp, rows: Tensor) -> Tensor:
        weights = feature_weights(network, gate_inputs[rows])
        scores = _dot_products(features[rows], weights).masked_fill(is_padding[rows], -torch.inf)
        penalty = WEIGHT_PENALTY * weights.square().mean()
        penalty += GATE_PENALTY * _squared_norm(network) / len(gate_inputs)
        return _negative_log_likelihood(scores) + penalty

    input_names = copies[0].gate_input_names
    feature_names = copies[0].feature_names
    settings = Hyperparameters(HIDDEN_UNITS, config.epochs, config.learning_rate)
    network, last_loss = fit_mlp(
        loss, len(gate_inputs), len(input_names), len(feature_names), settings, seed
    )
    return NamedMlp(network, input_names, feature_names), last_loss


def fit_entity_type(batches: Sequence[Batch], masks: Sequence[np.ndarray], seed: int) -> Mlp:
    """Return an entity type network, trained on the mentions that each batch's mask picks.

    It is trained to rank candidates with the log of the prior as the only other evidence.
    """
    examples = []
    earlier_candidates = 0
    for batch, is_picked in zip(batches, masks, strict=True):
        mentions, lists = _training_lists(batch.corpus, batch.prior, is_picked)
        log_prior = take_or(np.log(batch.prior + MIN_PRIOR).astype(np.float32), lists, -np.inf)
        contexts = context_vectors(batch)[mentions]
        examples.append((contexts, lists + earlier_candidates, log_prior, type_vectors(batch)))
        earlier_candidates += batch.candidate_count
    all_contexts, all_lists, log_priors, types = _concatenated(examples)

    def loss(network: Mlp, rows: Tensor) -> Tensor:
        wanted = network.hidden(all_contexts[rows]) @ network.output_weight
        fits = _dot_products(types[all_lists[rows]], wanted)
        return _negative_log_likelihood(fits + log_priors[rows])

    count, inputs = all_contexts.shape
    network, _ = fit_mlp(loss, count, inputs, types.shape[1], ENTITY_TYPE, seed)
    return network


def fit_nil_classifier(
    copies: Sequence[tuple[RoundInputs, Posterior]], config: BestConfig, seed: int
) -> NamedMlp:
    """Return the NIL classifier, from the last round's inputs and result on each copy.

    Its output is a log likelihood ratio: the log odds of NIL, less those in its training data.
    """
    first_inputs, _ = copies[0]
    names = sorted([*first_inputs.gate_input_names, *first_inputs.feature_names, *NIL_INPUTS])
    examples = []
    for last, posterior in copies:
        corpus = posterior.batch.corpus
        is_judged = posterior.batch.has_sure_find
        lacks_gold = posterior.batch.sum_by_mention(corpus.is_gold) == 0
        rows = nil_classifier_inputs(names, last, posterior)
        examples.append((rows[is_judged], lacks_gold[is_judged].astype(np.float32)))
    inputs, is_nil = _concatenated(examples)

    def loss(network: Mlp, rows: Tensor) -> Tensor:
        logits = network.output(inputs[rows])[:, 0]
        penalty = _squared_norm(network) / len(inputs)
        return functional.binary_cross_entropy_with_logits(logits, is_nil[rows]) + penalty

    settings = Hyperparameters(HIDDEN_UNITS, config.epochs, config.learning_rate)
    network, _ = fit_mlp(loss, len(inputs), len(names), 1, settings, seed)
    nil_count = is_nil.sum().item()
    training_odds = (nil_count + 1) / (len(is_nil) - nil_count + 1)  # With add-one smoothing.
    bias = network.output_bias - np.float32(np.log(training_odds))
    return NamedMlp(replace(network, output_bias=bias), names, ["nil"])


def _training_lists(
    corpus: Corpus, probability: np.ndarray, is_picked: np.ndarray | bool = True
) -> tuple[np.ndarray, Ints]:
    """Return a mask of the mentions with a choice to learn from, and a list for each of those.

    The lists are [lists, 1 + HARD_NEGATIVES]: the gold candidate, then the others by falling
    `probability`, and then -1 as padding.
    """
    mention = corpus.lists.mention
    has_gold = np.bincount(mention, corpus.is_gold, len(corpus)) > 0
    is_used = has_gold & (np.diff(corpus.offsets) > 1) & is_picked

    place = ranks(mention, ~corpus.is_gold, -probability)
    listed = np.flatnonzero(place <= HARD_NEGATIVES)
    lists = np.full((len(corpus), 1 + HARD_NEGATIVES), -1)
    lists[mention[listed], place[listed]] = listed
    return is_used, lists[is_used]


def _squared_norm(network: Mlp) -> Tensor:
    """Return the cost of a Gaussian prior on the weights, which all the examples share."""
    return network.hidden_weight.square().sum() + network.output_weight.square().sum()


def _concatenated(examples: Sequence[tuple[np.ndarray, ...]]) -> list[Tensor]:
    """Return a tensor of the first arrays of all the tuples, one of the second, and so on."""
    return [torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*examples, strict=True)]


def _dot_products(candidates: Tensor, mentions: Tensor) -> Tensor:
    """Multiply [lists, candidates, dim] by [lists, dim], to give [lists, candidates]."""
    return (candidates @ mentions[:, :, None])[:, :, 0]


def _negative_log_likelihood(scores: Tensor) -> Tensor:
    """Return the mean loss of lists of scores, [lists, candidates], whose first is the gold's."""
    return -(scores.softmax(1)[:, 0] + LABEL_NOISE).log().mean()
