"""The arithmetic of the networks. The same lines run on numpy to link, and on torch to train."""

from dataclasses import dataclass
from typing import Any

Array = Any
"""A numpy array or a torch tensor."""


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

    def hidden(self, inputs: Array) -> Array:
        """Return the hidden layer, [rows, hidden], for inputs of shape [rows, inputs]."""
        return (inputs @ self.hidden_weight + self.hidden_bias).clip(min=0)

    def output(self, inputs: Array) -> Array:
        """Return the output layer, [rows, outputs], for inputs of shape [rows, inputs]."""
        return self.hidden(inputs) @ self.output_weight + self.output_bias


def feature_weights(gating_network: Mlp, gate_inputs: Array) -> Array:
    """Return each mention's weight for each feature, [mentions, features].

    Squareplus, a smooth rectifier, keeps the weights positive. So the model cannot learn that a
    candidate gains by looking unlike its mention, which is true only of some benchmarks' lists.
    """
    raw = gating_network.output(gate_inputs)
    return (raw + (raw * raw + 1) ** 0.5) / 2
