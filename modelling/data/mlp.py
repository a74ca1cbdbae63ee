"""Small networks. The same lines run on numpy to link, and on torch to train."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add
from typing import Any, Self

import numpy as np

from modelling.data.weights import Weights, joined, split

Array = Any
"""A numpy array or a torch tensor."""


def sigmoid(scores: np.ndarray) -> np.ndarray:
    """Return the probability that each log odds stands for, in a form that cannot overflow."""
    return (1 + np.tanh(scores / 2)) / 2


@dataclass(frozen=True)
class Mlp:
    """A network with one hidden layer of rectified linear units."""

    hidden_weight: Array
    """[inputs, hidden]"""
    hidden_bias: Array
    """[hidden]"""
    output_weight: Array
    """[hidden, outputs]"""
    output_bias: Array
    """[outputs]"""

    def __add__(self, other: "Mlp") -> "Mlp":
        return Mlp(*map(add, vars(self).values(), vars(other).values()))

    def hidden(self, inputs: Array) -> Array:
        """Return the hidden layer, [rows, hidden], for inputs of shape [rows, inputs]."""
        return (inputs @ self.hidden_weight + self.hidden_bias).clip(min=0)

    def output(self, inputs: Array) -> Array:
        """Return the output layer, [rows, outputs], for inputs of shape [rows, inputs]."""
        return self.hidden(inputs) @ self.output_weight + self.output_bias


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


def _rows_by_name(names: Sequence[str], matrix: np.ndarray) -> Weights:
    """Return each row of a matrix under its name. Safetensors needs the rows to be contiguous."""
    return dict(zip(names, np.ascontiguousarray(matrix), strict=True))
