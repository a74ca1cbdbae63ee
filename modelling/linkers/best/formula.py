"""The arithmetic of the networks. The same lines run on numpy to link, and on torch to train."""

from modelling.data.mlp import Array, Mlp


def feature_weights(gating_network: Mlp, gate_inputs: Array) -> Array:
    """Return each mention's weight for each feature, [mentions, features].

    Squareplus, a smooth rectifier, keeps the weights positive. So the model cannot learn that a
    candidate gains by looking unlike its mention, which is true only of some benchmarks' lists.
    """
    raw = gating_network.output(gate_inputs)
    return (raw + (raw * raw + 1) ** 0.5) / 2
