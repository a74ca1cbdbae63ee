"""The trained networks, and their form in a model's files, where each weight has a name.

For the gating network of round 0, the arrays are:

    round00:hidden_weight:top_prior     [hidden], for each gate input
    round00:hidden_bias                 [hidden]
    round00:output_weight:title.near    [hidden], for each feature
    round00:output_bias:title.near      [1], for each feature

The NIL classifier, `nil`, has the same form. The inputs and outputs of `entity_type` are the
dimensions of word vectors, so it has four whole arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from modelling.linkers.best.formula import Mlp
from modelling.training.weights import Weights, joined, split

ROUND_PREFIX = "round"


@dataclass(frozen=True)
class NamedMlp:
    """A network with the names of its inputs and outputs."""

    mlp: Mlp
    inputs: Sequence[str]
    outputs: Sequence[str]

    def to_weights(self) -> Weights:
        """Return an array for each input and output, under its name."""
        mlp = self.mlp
        by_name = {
            "hidden_weight": _rows_by_name(self.inputs, mlp.hidden_weight),
            "output_weight": _rows_by_name(self.outputs, mlp.output_weight.T),
            "output_bias": _rows_by_name(self.outputs, mlp.output_bias[:, None]),
        }
        return joined(by_name) | {"hidden_bias": mlp.hidden_bias}

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        """Return the network that `to_weights` took apart, with its names sorted."""
        by_name = split(weights)
        inputs = sorted(by_name["hidden_weight"])
        outputs = sorted(by_name["output_weight"])
        mlp = Mlp(
            hidden_weight=np.stack([by_name["hidden_weight"][name] for name in inputs]),
            hidden_bias=weights["hidden_bias"],
            output_weight=np.stack([by_name["output_weight"][name] for name in outputs], axis=1),
            output_bias=np.concatenate([by_name["output_bias"][name] for name in outputs]),
        )
        return cls(mlp, inputs, outputs)


@dataclass(frozen=True)
class Networks:
    """All that a `best` model has learnt, apart from the IDF of terms."""

    entity_type: Mlp
    """From a mention's context to a vector of the words that the right title is likely to have."""
    gates: Sequence[NamedMlp]
    """For each round, its gating network: from gate inputs to the features' weights."""
    nil: NamedMlp | None = None
    """The NIL classifier. A model that was trained with a `nil_share` of 0 has none."""

    def input_names(self) -> set[str]:
        """Return the names of the features, gate inputs and NIL inputs that the networks read."""
        names = set(self.nil.inputs) if self.nil else set()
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
        return joined(parts)

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        """Return the networks that `to_weights` took apart."""
        parts = split(weights)
        rounds = sorted(name for name in parts if name.startswith(ROUND_PREFIX))
        return cls(
            entity_type=Mlp(**parts["entity_type"]),
            gates=[NamedMlp.from_weights(parts[name]) for name in rounds],
            nil=NamedMlp.from_weights(parts["nil"]) if "nil" in parts else None,
        )


def _rows_by_name(names: Sequence[str], matrix: np.ndarray) -> Weights:
    """Return each row of a matrix under its name. Safetensors needs the rows to be contiguous."""
    return dict(zip(names, np.ascontiguousarray(matrix), strict=True))
