"""Link a batch: score its candidates round by round, then ask whether any of them is right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import signature
from pkgutil import resolve_name

import numpy as np

from kgel_common.arrays import Floats
from modelling.data.mlp import NamedMlp, sigmoid
from modelling.data.predictions import Predictions
from modelling.data.ragged import softmax
from modelling.linkers.best.batch import Batch, Posterior
from modelling.linkers.best.formula import feature_weights
from modelling.linkers.best.networks import Networks
from modelling.linkers.best.registry import all_inputs, feature_groups, group_of


@dataclass(frozen=True)
class RoundInputs:
    """The features and gate inputs of a batch in one round."""

    posterior: Posterior
    """What they were computed from: the last round's result, or else the prior."""
    feature_names: Sequence[str]
    features: Floats
    """[candidates, features]"""
    gate_input_names: Sequence[str]
    gate_inputs: Floats
    """[mentions, gate inputs]"""

    @classmethod
    def of(
        cls, posterior: Posterior, feature_names: Sequence[str], gate_input_names: Sequence[str]
    ) -> "RoundInputs":
        """Compute the named features and gate inputs."""
        features = compute(feature_names, posterior)
        gate_inputs = compute(gate_input_names, posterior)
        return cls(posterior, feature_names, features, gate_input_names, gate_inputs)

    def weighted_features(self, gate: NamedMlp) -> Floats:
        """Return each feature times its weight, [candidates, features]. A row sums to a score."""
        weights = feature_weights(gate.mlp, self.gate_inputs)
        return weights[self.posterior.batch.candidate_mention] * self.features


def predict(networks: Networks, batch: Batch, nil_share: float) -> Predictions:
    """Return the predictions for a batch. `nil_share` is the prior probability of NIL."""
    posterior = Posterior(batch, batch.prior)
    for gate in networks.gates:
        inputs = RoundInputs.of(posterior, gate.outputs, gate.inputs)
        weighted = inputs.weighted_features(gate)
        posterior = posterior_from(weighted, batch)

    nil_probability = np.zeros(batch.mention_count)
    if networks.nil and nil_share:
        nil_probability = _nil_probability(networks.nil, inputs, posterior, nil_share)
        nil_probability *= batch.has_sure_find
    return Predictions(
        lists=batch.corpus.lists,
        score=_scores(weighted),
        probability=posterior.of_candidate * (1 - nil_probability[batch.candidate_mention]),
        nil_probability=nil_probability,
        group_scores=_group_scores(weighted, inputs.feature_names),
    )


def posterior_from(weighted_features: Floats, batch: Batch) -> Posterior:
    """Return the softmax of the scores within each mention's list."""
    return Posterior(batch, softmax(_scores(weighted_features), batch.candidate_mention))


def nil_classifier_inputs(names: Sequence[str], last: RoundInputs, posterior: Posterior) -> Floats:
    """Return the named inputs of the NIL classifier, [mentions, names].

    `last` and `posterior` are the last round's inputs and result. A feature enters as its mean over
    the mention's candidates, weighted by that posterior.
    """
    batch = posterior.batch
    columns = dict(zip(last.gate_input_names, last.gate_inputs.T, strict=True))
    for name, feature in zip(last.feature_names, last.features.T, strict=True):
        columns[name] = batch.sum_by_mention(posterior.of_candidate * feature)
    others = [name for name in names if name not in columns]
    columns.update(zip(others, compute(others, posterior).T, strict=True))
    return np.array([columns[name] for name in names], np.float32).T


def compute(names: Sequence[str], posterior: Posterior) -> Floats:
    """Return a column for each of the registry's `names`, [candidates or mentions, names].

    A function that takes no posterior is run only once for each batch.
    """
    batch = posterior.batch
    registry = all_inputs()
    columns = []
    for name in names:
        function = function_of(registry[name])
        if takes_posterior(function):
            columns.append(function(batch, posterior))
            continue
        if name not in batch.cache:
            batch.cache[name] = function(batch).astype(np.float32)
        columns.append(batch.cache[name])
    return np.array(columns, np.float32).T


@cache
def function_of(entry: str) -> Callable[..., np.ndarray]:
    """Import and return the function that an entry of the registry names."""
    return resolve_name(entry)


@cache
def takes_posterior(function: Callable[..., np.ndarray]) -> bool:
    """Return whether a function of the registry takes the posterior as well as the batch."""
    return len(signature(function).parameters) > 1


def _scores(weighted_features: Floats) -> np.ndarray:
    return weighted_features.sum(axis=1, dtype=np.float64)


def _group_scores(weighted_features: Floats, names: Sequence[str]) -> dict[str, np.ndarray]:
    """Return, by feature group, its part of each candidate's score."""
    column_group = np.array([group_of(name) for name in names])
    groups = [group for group in feature_groups() if group in column_group]
    return {group: weighted_features[:, column_group == group].sum(axis=1) for group in groups}


def _nil_probability(
    classifier: NamedMlp, last: RoundInputs, posterior: Posterior, nil_share: float
) -> np.ndarray:
    """Return the probability that none of a mention's candidates is right, [mentions]."""
    inputs = nil_classifier_inputs(classifier.inputs, last, posterior)
    log_likelihood_ratio = classifier.mlp.output(inputs)[:, 0].astype(np.float64)
    log_odds = log_likelihood_ratio + np.log(nil_share / (1 - nil_share))
    return sigmoid(log_odds)
