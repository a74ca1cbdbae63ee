"""TransE's settings and named recipes."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from kgel_common.errors import require, require_positive

# Far above any useful value. They catch a slip before it exhausts the memory.
MAX_DIM = 8192
MAX_NEGATIVES = 8192
MAX_BATCH_SIZE = 1 << 20

ADAGRAD_EPSILON = 1e-10
"""Keeps Adagrad from dividing by zero for a row whose gradients have all been zero."""
MIN_SQUARED_LENGTH = 1e-24
"""Keeps a vector of zeros finite when it is normalised, with the same floor as torch's."""


@dataclass(frozen=True)
class TransEConfig:
    """The settings of TransE and of its training."""

    dim: int = 300
    """The number of dimensions of each vector."""
    norm: Literal[1, 2] = 1
    """The norm that measures distance: 1 for L1, 2 for L2."""
    gamma: float = 6.0
    """The margin. A triple scores gamma minus its distance."""
    loss: Literal["adversarial", "margin"] = "adversarial"
    """The loss: self-adversarial log-sigmoid, or the KGEL paper's margin ranking loss."""
    temperature: float = 2.0
    """How sharply the adversarial loss favours hard negatives. 0 weighs them all alike."""
    optimizer: Literal["adagrad", "sgd"] = "adagrad"
    """The optimizer: row-wise Adagrad, or plain stochastic gradient descent."""
    learning_rate: float | None = None
    """The first learning rate. Left out, gamma / dim for L1, and gamma / (4 sqrt(dim)) for L2."""
    decay: float = 0.5
    """Multiplies the learning rate after each validation check that is no better than the best."""
    unit_length: bool = False
    """Whether to keep entity vectors at Euclidean length 1."""
    batch_size: int = 1024
    """The number of triples in each update."""
    negatives: int = 64
    """The number of negatives for each triple. A chunk of this many triples shares one sample."""
    epochs: int = 300
    """The most passes over the training triples."""
    holdout: float = 0.02
    """The share of the triples that is held out for validation, if the graph brings none."""
    check_triples: int = 5000
    """The most validation triples that a check ranks."""
    check_every: int | None = None
    """The epochs between validation checks. Left out, checks take a small share of the time."""
    patience: int = 3
    """Stop after this many validation checks in a row without a gain. 0 never stops early."""
    seed: int = 1
    """Fixes the initial vectors, the split and the samples."""

    def __post_init__(self) -> None:
        require_positive(self, "dim", "gamma", "learning_rate", "decay", "batch_size")
        require_positive(self, "negatives", "epochs", "check_triples", "check_every")
        for name in ("temperature", "patience", "seed"):
            require(getattr(self, name) >= 0, f"{name} must be 0 or more")
        limits = {
            "dim": MAX_DIM,
            "negatives": MAX_NEGATIVES,
            "batch_size": MAX_BATCH_SIZE,
            "decay": 1,
        }
        for name, limit in limits.items():
            require(getattr(self, name) <= limit, f"{name} must be at most {limit}")
        require(0 <= self.holdout <= 0.5, "holdout must be between 0 and 0.5")

    @property
    def chunk_size(self) -> int:
        """How many triples share one sample of negatives."""
        return min(self.negatives, self.batch_size)

    def sample_shape(self, triples: int) -> tuple[int, int, int]:
        """Return the shape of the negatives for so many triples: `[steps, chunks, negatives]`."""
        steps = math.ceil(triples / self.batch_size)
        chunks = math.ceil(min(self.batch_size, triples) / self.chunk_size)
        return steps, chunks, self.negatives

    @property
    def initial_learning_rate(self) -> float:
        """The learning rate that training starts with."""
        if self.learning_rate:
            return self.learning_rate
        if self.norm == 1:
            return self.gamma / self.dim
        return self.gamma / (4 * self.dim**0.5)


RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "loss": "margin",
        "optimizer": "sgd",
        "unit_length": True,
        "gamma": 24.0,
        "negatives": 1,
        "learning_rate": 1e-4,
        "decay": 1.0,
    },
    "fb15k-237": {
        "gamma": 5.0,
        "learning_rate": 0.025,
        "epochs": 640,
        "check_every": 40,
        "check_triples": 20_000,
    },
    "wn18rr": {
        "dim": 200,
        "gamma": 4.0,
        "temperature": 6.0,
        "negatives": 256,
        "learning_rate": 0.15,
        "epochs": 800,
        "check_every": 80,
    },
    "codex-m": {"epochs": 400, "check_every": 40, "check_triples": 20_000},
}
"""Named sets of settings: the KGEL paper's, and those that suit three benchmark graphs."""
