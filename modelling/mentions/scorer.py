"""What a detector has learnt besides its lexicon, and how that scores proposals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from modelling.data.mlp import NamedMlp
from modelling.data.weights import Weights, joined, split
from modelling.mentions.features import features
from modelling.mentions.first_guess import FirstGuess, sigmoid
from modelling.mentions.proposals import Proposals


@dataclass(frozen=True)
class Scorer:
    """Gives each proposal its probability of being a mention. The defaults need no training."""

    lower_case_share: float = 0.0
    """How many of the knowledge base's mentions are in lower case, as diseases are."""
    network: NamedMlp | None = None
    """From the features to a correction of the first guess."""
    threshold: float = 0.5
    """The probability that a mention must exceed."""

    def probabilities(self, proposals: Proposals) -> np.ndarray:
        """Return each proposal's probability, [proposals]."""
        guess = FirstGuess(proposals, self.lower_case_share)
        if not self.network:
            return sigmoid(guess.scores)
        columns = features(proposals, guess)
        inputs = np.array([columns[name] for name in self.network.inputs], np.float32).T
        return sigmoid(guess.scores + self.network.mlp.output(inputs)[:, 0])

    def to_table(self) -> pa.Table:
        """Return the scorer as a table of each array's name and values."""
        weights = joined({"network": self.network.to_weights()}) if self.network else {}
        values = {name: array.tolist() for name, array in weights.items()}
        values |= {"lower_case_share": [self.lower_case_share], "threshold": [self.threshold]}
        return pa.table({"name": list(values), "values": list(values.values())})

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """Return the scorer that `to_table` took apart."""
        weights: Weights = {
            row["name"]: np.array(row["values"], np.float32) for row in table.to_pylist()
        }
        network = split(weights).get("network")
        return cls(
            lower_case_share=weights["lower_case_share"].item(),
            network=NamedMlp.from_weights(network) if network else None,
            threshold=weights["threshold"].item(),
        )
