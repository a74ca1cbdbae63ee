"""Link a batch: score its candidates round by round, then ask whether any of them is right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from inspect import signature
from pkgutil import resolve_name

import numpy as np
from scipy import sparse

from kgel_common.arrays import Floats
from modelling.candidates.belief import doubted
from modelling.data.mlp import NamedMlp, sigmoid
from modelling.data.predictions import Predictions
from modelling.data.ragged import softmax
from modelling.linkers.best.batch import Batch, Posterior
from modelling.linkers.best.calibration import recalibrated
from modelling.linkers.best.formula import feature_weights
from modelling.linkers.best.networks import Networks
from modelling.linkers.best.registry import (
    HIGHEST,
    NIL_INPUTS,
    all_inputs,
    feature_groups,
    group_of,
)

LEAST_BELIEF = 0.1
"""The context can make up for a poor likeness, but not for a definition that says otherwise."""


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
        # The features lie column by column, and the product is much faster if the weights do too.
        return weights.T.take(self.posterior.batch.candidate_mention, axis=1).T * self.features


@dataclass(frozen=True)
class ListSummary:
    """What the networks that judge a whole list read."""

    last: RoundInputs
    posterior: Posterior
    """The last round's inputs, and its result."""

    @property
    def names(self) -> list[str]:
        """Every column that it has."""
        return sorted({*self._columns, *NIL_INPUTS})

    def columns(self, names: Sequence[str]) -> Floats:
        """Return the named gate inputs, features and NIL inputs, [mentions, names]."""
        missing = [name for name in names if name not in self._columns]
        self._columns.update(zip(missing, compute(missing, self.posterior).T, strict=True))
        return np.array([self._columns[name] for name in names], np.float32).T

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        """A feature enters as its mean in the list under the posterior, and as its highest."""
        batch = self.posterior.batch
        features = self.last.features
        offsets = batch.corpus.offsets
        cells = (self.posterior.of_candidate.astype(np.float32), np.arange(len(features)), offsets)
        means = sparse.csr_array(cells, (batch.mention_count, len(features))) @ features
        highest = np.zeros_like(means)
        has_list = np.diff(offsets) > 0
        highest[has_list] = np.maximum.reduceat(features, offsets[:-1][has_list])

        names = [*self.last.gate_input_names, *self.last.feature_names]
        names += [HIGHEST + name for name in self.last.feature_names]
        return dict(zip(names, [*self.last.gate_inputs.T, *means.T, *highest.T], strict=True))


def predict(networks: Networks, batch: Batch, nil_share: float) -> Predictions:
    """Return the predictions for a batch. `nil_share` is the prior probability of NIL."""
    posterior = Posterior(batch, batch.prior)
    for gate in networks.gates:
        inputs = RoundInputs.of(posterior, gate.outputs, gate.inputs)
        weighted = inputs.weighted_features(gate)
        posterior = posterior_from(weighted, batch)

    summary = ListSummary(inputs, posterior)
    predictions = replace(
        decided(summary, networks.nil, nil_share),
        score=_scores(weighted),
        group_scores=_group_scores(weighted, inputs.feature_names),
    )
    if not networks.confidence:
        return predictions
    correction = networks.confidence.mlp.output(summary.columns(networks.confidence.inputs))
    return recalibrated(predictions, correction[:, 0])


def decided(summary: ListSummary, classifier: NamedMlp | None, nil_share: float) -> Predictions:
    """Return the last posterior, less the chance that a list lacks the right entity."""
    batch = summary.posterior.batch
    nil_probability = np.zeros(batch.mention_count)
    if classifier and nil_share:
        log_ratio = classifier.mlp.output(summary.columns(classifier.inputs))[:, 0]
        log_odds = log_ratio.astype(np.float64) + np.log(nil_share / (1 - nil_share))
        nil_probability = sigmoid(log_odds) * batch.has_sure_find
    posterior = summary.posterior.of_candidate
    probability = posterior * (1 - nil_probability[batch.candidate_mention])
    predictions = Predictions(batch.corpus.lists, posterior, probability, nil_probability)
    return doubted(predictions, batch.corpus, LEAST_BELIEF)


def posterior_from(weighted_features: Floats, batch: Batch) -> Posterior:
    """Return the softmax of the scores within each mention's list."""
    return Posterior(batch, softmax(_scores(weighted_features), batch.candidate_mention))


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
