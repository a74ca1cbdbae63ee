"""What a detector has learnt besides its lexicon, and how that scores proposals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from kgel_common.arrays import Ints
from modelling.data.indices import is_first
from modelling.data.mlp import NamedMlp, sigmoid
from modelling.data.weights import Weights, joined, split
from modelling.mentions.features import features
from modelling.mentions.first_guess import FirstGuess, are_common_nouns
from modelling.mentions.proposals import Proposals
from modelling.mentions.relatedness import relatedness

MIN_RIVAL = 0.2
"""A span that is less likely than this is seldom chosen, and displaces no other."""
UNTRIED_NAME_BONUS = 1.0
"""Log odds for a common noun that is a likely alias, and that no labelled text has. The network
doubts one in a context unlike its corpus's. On validation data, this costs about 0.2 of F1."""
MAX_LOWER_SHARE = 0.1
"""A word that is in lower case more seldom than this is a proper name."""
_NUMBERS = ("lower_case_share", "threshold", "is_from_wiki")


@dataclass(frozen=True)
class Scorer:
    """Gives each proposal its probability of being a mention. The defaults need no training."""

    lower_case_share: float = 0.0
    """How many of the knowledge base's mentions are in lower case, as diseases are."""
    network: NamedMlp | None = None
    """From the features to a correction of the first guess."""
    threshold: float = 0.5
    """The probability that a mention must exceed."""
    is_from_wiki: bool = False
    """Whether it learnt from a wiki. Then it reads the graph, and goes by a name's first use."""

    @property
    def has_common_nouns(self) -> bool:
        """Whether most of the knowledge base's mentions are in lower case."""
        return are_common_nouns(self.lower_case_share)

    def inputs(
        self, proposals: Proposals, guess: FirstGuess, subjects: Ints | None = None
    ) -> dict[str, np.ndarray]:
        """Return the network's inputs by name. `subjects` is as `relatedness` takes it."""
        columns = features(proposals, guess)
        return columns | relatedness(proposals, guess, subjects) if self.is_from_wiki else columns

    def probabilities(self, proposals: Proposals) -> np.ndarray:
        """Return each proposal's probability, [proposals].

        Two corrections, UNTRIED_NAME_BONUS and `_subject_floor`, are set by hand. They make up for
        how users' texts and wishes differ from the labels, so the labels cannot teach them.
        """
        guess = FirstGuess(proposals, self.lower_case_share)
        if not self.network:
            return sigmoid(guess.scores)
        columns = self.inputs(proposals, guess)
        inputs = np.array([columns[name] for name in self.network.inputs], np.float32).T
        scores = guess.scores + self.network.mlp.output(inputs)[:, 0]
        if self.has_common_nouns:
            scores += UNTRIED_NAME_BONUS * _is_untried(guess)
        probability = sigmoid(scores)
        if not self.is_from_wiki:
            return probability
        return _by_first_use(proposals, np.maximum(probability, _subject_floor(proposals, guess)))

    def to_table(self) -> pa.Table:
        """Return the scorer as a table of each array's name and values."""
        weights = joined({"network": self.network.to_weights()}) if self.network else {}
        values = {name: array.tolist() for name, array in weights.items()}
        values |= {name: [float(getattr(self, name))] for name in _NUMBERS}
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
            is_from_wiki=bool(weights["is_from_wiki"].item()),
        )


def _is_untried(guess: FirstGuess) -> np.ndarray:
    """Return whether each proposal is a likely name of which the labelled texts have no use."""
    found, _ = guess.name_counts["name"]
    return (guess.scores > 0) & (found == 0)


def _subject_floor(proposals: Proposals, guess: FirstGuess) -> np.ndarray:
    """Return the first guess for an undoubted proper name that opens a sentence, and else 0.

    Editors seldom link a sentence's subject, but users want it linked like any other name.
    """
    is_proper = proposals.words.lower_share < MAX_LOWER_SHARE
    is_subject = (proposals.layout.opens_sentence & is_proper)[proposals.first]
    return (is_subject & (guess.by_looks > 0)) * sigmoid(guess.scores)


def _by_first_use(proposals: Proposals, probability: np.ndarray) -> np.ndarray:
    """Give each use of a name the probability of its first, apart from uses in a likelier span."""
    rivals = proposals.best_overlapping(probability, floor=0.0)
    is_free = np.maximum(rivals["around"], rivals["across"]) <= np.maximum(probability, MIN_RIVAL)
    name = proposals.name_in_text
    free = np.flatnonzero(is_free)
    first_uses = free[is_first(name[free])]
    of_name = np.zeros(len(name))
    of_name[name[first_uses]] = probability[first_uses]
    return np.where(is_free, of_name[name], probability)
