"""Fit the network that corrects the first guess. It is the only part that needs torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional

from kgel_common.arrays import Floats
from modelling.data.mlp import Mlp, NamedMlp
from modelling.mentions.first_guess import RULED_OUT
from modelling.training.fit_mlp import Hyperparameters, fit_mlp

SETTINGS = Hyperparameters(
    hidden_units=128, epochs=20, learning_rate=0.005, batch_size=512, weight_decay=1e-4
)
"""Weight decay draws the correction towards 0, so that few labels leave the guess as it is."""
DROPOUT = 0.05
"""The share of inputs that each step hides, so that the network leans on no single one."""
FEW_EXAMPLES = 30_000
"""With more, the weight decay and the dropout shrink in proportion."""
MAX_EXAMPLES_SEEN = 6_000_000
"""A large corpus needs fewer epochs."""
SEED = 0


@dataclass(frozen=True)
class Examples:
    """Proposals to learn from."""

    names: Sequence[str]
    inputs: np.ndarray
    """[examples, names], in half precision to save memory."""
    guess: Floats
    """The first guess, in log odds, [examples]."""
    is_mention: np.ndarray
    """[examples]"""


def fit_network(parts: Sequence[Examples]) -> NamedMlp:
    """Return a network whose output, added to the guess, is the log odds of a mention."""
    inputs = torch.from_numpy(np.concatenate([part.inputs for part in parts]))
    guess = torch.from_numpy(np.concatenate([part.guess for part in parts])).float()
    labels = torch.from_numpy(np.concatenate([part.is_mention for part in parts])).float()
    offset = _best_offset(guess, labels)
    count, width = inputs.shape
    caution = min(FEW_EXAMPLES / count, 1)
    dropout = caution * DROPOUT
    settings = replace(
        SETTINGS,
        epochs=min(SETTINGS.epochs, MAX_EXAMPLES_SEEN // count + 1),
        weight_decay=caution * SETTINGS.weight_decay,
    )
    random = torch.Generator().manual_seed(SEED)

    def loss(network: Mlp, rows: Tensor) -> Tensor:
        is_kept = torch.rand(len(rows), width, generator=random) >= dropout
        correction = network.output(inputs[rows].float() * is_kept / (1 - dropout))[:, 0]
        scores = guess[rows] + offset + correction
        return functional.binary_cross_entropy_with_logits(scores, labels[rows])

    network, _ = fit_mlp(loss, count, width, 1, settings, SEED)
    network = replace(network, output_bias=network.output_bias + offset)
    return NamedMlp(network, parts[0].names, ["mention"])


def _best_offset(guess: Tensor, labels: Tensor) -> float:
    """Return the log odds to add to every guess, so that they expect as many mentions as there are.

    If the guess is too high on the whole, the first steps make every hidden unit one that lowers a
    score. The network can then never raise that of a name which is no alias above the threshold.
    """
    found = minimize_scalar(
        lambda offset: functional.binary_cross_entropy_with_logits(guess + offset, labels).item(),
        bounds=(RULED_OUT, -RULED_OUT),
    )
    return float(found.x)
