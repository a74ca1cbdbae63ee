"""The trained networks, and their form in a model's files, where each weight has a name.

For the gating network of round 0, the arrays are:

    round00:hidden_weight:top_prior     [hidden], for each gate input
    round00:hidden_bias                 [hidden]
    round00:output_weight:title.near    [hidden], for each feature
    round00:output_bias:title.near      [1], for each feature

`nil` and `confidence` have the same form. The inputs and outputs of `entity_type` are the
dimensions of word vectors, so it has four whole arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from modelling.data.mlp import Mlp, NamedMlp
from modelling.data.weights import Weights, joined, split
from modelling.linkers.best.registry import HIGHEST

ROUND_PREFIX = "round"
JUDGES = ("nil", "confidence")
"""The networks that judge a whole list after the last round."""


@dataclass(frozen=True)
class Networks:
    """All that a `best` model has learnt, apart from the IDF of terms."""

    entity_type: Mlp
    """From a mention's context to a vector of the words that the right title is likely to have."""
    gates: Sequence[NamedMlp]
    """For each round, its gating network: from gate inputs to the features' weights."""
    nil: NamedMlp | None = None
    """The NIL classifier. A model that was trained with a `nil_share` of 0 has none."""
    confidence: NamedMlp | None = None
    """Corrects the log odds that a link is right. A model of format 2 has none."""

    def input_names(self) -> set[str]:
        """Return the names of the features, gate inputs and NIL inputs that the networks read."""
        judges = filter(None, (self.nil, self.confidence))
        names = {name.removeprefix(HIGHEST) for judge in judges for name in judge.inputs}
        for gate in self.gates:
            names.update(gate.inputs, gate.outputs)
        return names

    def to_weights(self) -> Weights:
        """Return the arrays to save."""
        parts = {"entity_type": vars(self.entity_type)}
        for number, gate in enumerate(self.gates):
            parts[f"{ROUND_PREFIX}{number:02}"] = gate.to_weights()
        if self.nil:
            parts["nil"] = self.nil.to_weights()
        if self.confidence:
            parts["confidence"] = self.confidence.to_weights()
        return joined(parts)

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        """Return the networks that `to_weights` took apart."""
        parts = split(weights)
        rounds = sorted(name for name in parts if name.startswith(ROUND_PREFIX))
        judges = {name: NamedMlp.from_weights(parts[name]) for name in JUDGES if name in parts}
        return cls(
            entity_type=Mlp(**parts["entity_type"]),
            gates=[NamedMlp.from_weights(parts[name]) for name in rounds],
            **judges,
        )
