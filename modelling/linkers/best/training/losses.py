"""The training examples and the loss of each of the four kinds of network.

Each `fit` function takes a `start`: a network to go on from, or None. Its penalty then holds the
weights near those, where it would else hold them near 0.
"""

from collections.abc import Callable, Sequence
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
from modelling.data.predictions import Predictions
from modelling.data.ragged import ranks
from modelling.linkers.best.batch import Batch
from modelling.linkers.best.calibration import top_log_odds
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.features.entity_type import context_vectors, type_vectors
from modelling.linkers.best.features.prior import MIN_PRIOR
from modelling.linkers.best.formula import feature_weights
from modelling.linkers.best.inference import ListSummary, RoundInputs
from modelling.training.fit_mlp import Hyperparameters, as_tensors, fit_mlp

HIDDEN_UNITS = 16
"""Of a gating network. So few cannot learn a corpus by heart."""
JUDGE_UNITS = 64
JUDGE_PASSES = 6
"""The hidden units of the NIL and calibration networks, and their passes for each of a gate's.

With a gate's, they find little more than half as many NIL mentions at the same precision.
"""
HARD_NEGATIVES = 9
"""A gold candidate is trained against so many of the likeliest others. The rest add little."""
LABEL_NOISE = 0.003
"""Added to the gold candidate's probability, so that a label with no evidence teaches little."""
WEIGHT_PENALTY = 1e-3
"""On the square of the features' weights, so that one which never helps falls towards 0."""
GATE_PENALTY = 20.0
"""Keeps a small corpus's gate near constant. It is high as the copies repeat every example."""
JUDGE_PENALTY = 12.0
"""The same for the NIL and calibration networks, which are else too sure on unlike text."""
HALF_TRUSTED_EXAMPLES = 1500
"""With so many examples their output is halved. A small corpus lacks whole kinds of mention."""
ENTITY_TYPE = Hyperparameters(
    hidden_units=64, epochs=12, learning_rate=0.01, batch_size=256, weight_decay=2e-5
)
"""The entity type network reads word vectors, so it is wider, and decay holds it back."""
ENTITY_TYPE_TUNING = replace(ENTITY_TYPE, learning_rate=0.003, weight_decay=1e-3)
"""With a start, whose own training had far more examples."""
START_PENALTY = 10.0
"""How much more firmly a network is held near its start than a new one is held near 0."""


def fit_gate(
    copies: Sequence[RoundInputs], config: BestConfig, seed: int, start: NamedMlp | None
) -> tuple[NamedMlp, float]:
    """Return one round's gating network and its loss, from that round's inputs on each copy."""
    examples = []
    for inputs in copies:
        posterior = inputs.posterior
        mentions, lists = _training_lists(posterior.batch.corpus, posterior.of_candidate)
        examples.append((inputs.gate_inputs[mentions], inputs.features[lists], lists < 0))
    gate_inputs, features, is_padding = _concatenated(examples)
    if not len(gate_inputs) and not start:
        raise ModelError("no training mention has both its gold entity and another as candidates")
    distance = _distance_from(start)

    def loss(network: Mlp, rows: Tensor) -> Tensor:
        weights = feature_weights(network, gate_inputs[rows])
        scores = _dot_products(features[rows], weights).masked_fill(is_padding[rows], -torch.inf)
        penalty = WEIGHT_PENALTY * weights.square().mean()
        penalty += GATE_PENALTY * distance(network) / len(gate_inputs)
        return _negative_log_likelihood(scores) + penalty

    input_names = copies[0].gate_input_names
    feature_names = copies[0].feature_names
    settings = Hyperparameters(HIDDEN_UNITS, config.epochs, config.learning_rate)
    shape = len(gate_inputs), len(input_names), len(feature_names)
    network, last_loss = fit_mlp(loss, *shape, settings, seed, start.mlp if start else None)
    return NamedMlp(network, input_names, feature_names), last_loss


class TypeExamples:
    """The lists that entity type networks learn from. Their vectors are in half precision."""

    def __init__(self, batches: Sequence[Batch], folds: Sequence[Ints]) -> None:
        examples = []
        earlier_candidates = 0
        for batch, fold in zip(batches, folds, strict=True):
            mentions, lists = _training_lists(batch.corpus, batch.prior)
            log_prior = take_or(np.log(batch.prior + MIN_PRIOR).astype(np.float32), lists, -np.inf)
            used, index = np.unique(lists, return_inverse=True)
            contexts = context_vectors(batch)[mentions].astype(np.float16)
            types = type_vectors(batch)[used].astype(np.float16)  # Padding reads the last, in vain.
            examples.append(
                (fold[mentions], contexts, index + earlier_candidates, log_prior, types)
            )
            earlier_candidates += len(used)
            batch.free_texts()
        self._fold, self._contexts, self._lists, self._log_priors, self._types = _concatenated(
            examples
        )

    def fit(self, seed: int, start: Mlp | None, left_out: int | None = None) -> Mlp:
        """Return an entity type network that is trained on all the folds but one, or on all.

        It is trained to rank candidates with the log of the prior as the only other evidence.
        """
        picked = (self._fold != (-1 if left_out is None else left_out)).nonzero()[:, 0]

        def loss(network: Mlp, rows: Tensor) -> Tensor:
            rows = picked[rows]
            wanted = network.hidden(self._contexts[rows].float()) @ network.output_weight
            fits = _dot_products(self._types[self._lists[rows]].float(), wanted)
            return _negative_log_likelihood(fits + self._log_priors[rows])

        shape = len(picked), self._contexts.shape[1], self._types.shape[1]
        settings = ENTITY_TYPE_TUNING if start else ENTITY_TYPE
        return fit_mlp(loss, *shape, settings, seed, start)[0]


def fit_nil_classifier(
    copies: Sequence[ListSummary], config: BestConfig, seed: int, start: NamedMlp | None
) -> NamedMlp:
    """Return the NIL classifier, from the last round's inputs and result on each copy.

    Its output is a log likelihood ratio: the log odds of NIL, less those in its training data.
    """
    names = start.inputs if start else copies[0].names
    examples = []
    for summary in copies:
        batch = summary.posterior.batch
        lacks_gold = batch.sum_by_mention(batch.corpus.is_gold) == 0
        examples.append(
            (summary.columns(names)[batch.has_sure_find], lacks_gold[batch.has_sure_find])
        )
    inputs, is_nil = _concatenated(examples)
    nil_count = is_nil.sum().item()
    training_odds = (nil_count + 1) / (len(is_nil) - nil_count + 1)  # With add-one smoothing.
    offsets = torch.full(is_nil.shape, np.log(training_odds))
    network = _fit_classifier(inputs, offsets, is_nil, config, seed, start)
    return NamedMlp(network, names, ["nil"])


def fit_confidence(
    copies: Sequence[tuple[ListSummary, Predictions]],
    config: BestConfig,
    seed: int,
    start: NamedMlp | None,
) -> NamedMlp:
    """Return the network whose output, added to a link's log odds, calibrates them."""
    names = start.inputs if start else copies[0][0].names
    examples = []
    for summary, predictions in copies:
        is_linked = predictions.winner >= 0
        log_odds = top_log_odds(predictions).astype(np.float32)
        is_right = summary.posterior.batch.corpus.is_gold[predictions.winner[is_linked]]
        examples.append((summary.columns(names)[is_linked], log_odds[is_linked], is_right))
    inputs, offsets, labels = _concatenated(examples)
    network = _fit_classifier(inputs, offsets, labels, config, seed, start)
    return NamedMlp(network, names, ["right"])


def _fit_classifier(
    inputs: Tensor,
    offsets: Tensor,
    labels: Tensor,
    config: BestConfig,
    seed: int,
    start: NamedMlp | None,
) -> Mlp:
    """Return a network whose output plus each example's offset is the log odds of its label."""
    distance = _distance_from(start)

    def loss(network: Mlp, rows: Tensor) -> Tensor:
        log_odds = network.output(inputs[rows])[:, 0] + offsets[rows]
        penalty = JUDGE_PENALTY * distance(network) / len(inputs)
        return functional.binary_cross_entropy_with_logits(log_odds, labels[rows].float()) + penalty

    settings = Hyperparameters(JUDGE_UNITS, JUDGE_PASSES * config.epochs, config.learning_rate)
    count, width = inputs.shape
    if start:
        return fit_mlp(loss, count, width, 1, settings, seed, start.mlp)[0]
    network, _ = fit_mlp(loss, count, width, 1, settings, seed)
    trust = np.float32(count / (count + HALF_TRUSTED_EXAMPLES))
    return replace(
        network,
        output_weight=trust * network.output_weight,
        output_bias=trust * network.output_bias,
    )


def _training_lists(corpus: Corpus, probability: np.ndarray) -> tuple[np.ndarray, Ints]:
    """Return a mask of the mentions with a choice to learn from, and a list for each of those.

    The lists are [lists, 1 + HARD_NEGATIVES]: the gold candidate, then the others by falling
    `probability`, and then -1 as padding.
    """
    mention = corpus.lists.mention
    has_gold = np.bincount(mention, corpus.is_gold, len(corpus)) > 0
    is_used = has_gold & (np.diff(corpus.offsets) > 1)

    place = ranks(mention, ~corpus.is_gold, -probability)
    listed = np.flatnonzero(place <= HARD_NEGATIVES)
    lists = np.full((len(corpus), 1 + HARD_NEGATIVES), -1)
    lists[mention[listed], place[listed]] = listed
    return is_used, lists[is_used]


def _distance_from(start: NamedMlp | None) -> Callable[[Mlp], Tensor]:
    """Return the cost of a Gaussian prior on a network's weights, which all the examples share."""
    if not start:
        return lambda network: _squares(network.hidden_weight, network.output_weight)
    centre = vars(as_tensors(start.mlp))
    return lambda network: (
        START_PENALTY
        * _squares(*(weights - centre[name] for name, weights in vars(network).items()))
    )


def _squares(*weights: Tensor) -> Tensor:
    return torch.stack([tensor.square().sum() for tensor in weights]).sum()


def _concatenated(examples: Sequence[tuple[np.ndarray, ...]]) -> list[Tensor]:
    """Return a tensor of the first arrays of all the tuples, one of the second, and so on."""
    return [torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*examples, strict=True)]


def _dot_products(candidates: Tensor, mentions: Tensor) -> Tensor:
    """Multiply [lists, candidates, dim] by [lists, dim], to give [lists, candidates]."""
    return (candidates @ mentions[:, :, None])[:, :, 0]


def _negative_log_likelihood(scores: Tensor) -> Tensor:
    """Return the mean loss of lists of scores, [lists, candidates], whose first is the gold's."""
    return -(scores.softmax(1)[:, 0] + LABEL_NOISE).log().mean()
