"""TransE's settings and named recipes."""

from dataclasses import dataclass
from typing import Any, Literal

from kgel_common.errors import require, require_positive

MAX_DIM = 8192
MAX_NEGATIVES = 8192
MAX_BATCH = 1 << 20


@dataclass(frozen=True)
class TransEConfig:
    dim: int = 300
    """Length of each vector."""
    norm: Literal[1, 2] = 1
    """The distance: 1 for L1, 2 for L2."""
    gamma: float = 6.0
    """The margin. A triple scores gamma minus its distance."""
    loss: Literal["adversarial", "margin"] = "adversarial"
    """Self-adversarial log-sigmoid loss, or the KGEL paper's margin ranking loss."""
    temperature: float = 2.0
    """How sharply the adversarial loss favours hard negatives. 0 weighs them all alike."""
    optimizer: Literal["adagrad", "sgd"] = "adagrad"
    """Row-wise Adagrad, or plain stochastic gradient descent."""
    learning_rate: float | None = None
    """Left out, gamma / dim for L1, and gamma / (4 sqrt(dim)) for L2."""
    decay: float = 0.5
    """Multiplies the learning rate after each check that is no better than the best."""
    unit_length: bool = False
    """Keep entity vectors at Euclidean length 1."""
    batch_size: int = 1024
    """Triples per update."""
    negatives: int = 64
    """Negatives per triple. A chunk of this many triples shares one sample of them."""
    epochs: int = 300
    """The most passes over the training triples."""
    holdout: float = 0.02
    """Share of the triples kept for validation when the graph brings none."""
    check_triples: int = 5000
    """The most validation triples that a check ranks."""
    check_every: int | None = None
    """Epochs between checks. Left out, checks take a small share of the time."""
    patience: int = 3
    """Stop after this many checks in a row without a gain. 0 never stops early."""
    seed: int = 1
    """Fixes the initial vectors, the split and the samples."""

    def __post_init__(self) -> None:
        require_positive(self, "dim", "gamma", "learning_rate", "decay", "batch_size")
        require_positive(self, "negatives", "epochs", "check_triples", "check_every")
        for name in ("temperature", "patience", "seed"):
            require(getattr(self, name) >= 0, f"{name} must be 0 or more")
        for name, most in (
            ("dim", MAX_DIM),
            ("negatives", MAX_NEGATIVES),
            ("batch_size", MAX_BATCH),
            ("decay", 1),
        ):
            require(getattr(self, name) <= most, f"{name} must be at most {most}")
        require(0 <= self.holdout <= 0.5, "holdout must be between 0 and 0.5")

    @property
    def chunk(self) -> int:
        """How many triples share one sample of negatives."""
        return min(self.negatives, self.batch_size)

    def sample_shape(self, triples: int) -> tuple[int, int, int]:
        """The negatives that so many triples need: steps, chunks in a step, and a chunk's."""
        batch = min(self.batch_size, triples)
        return -(-triples // self.batch_size), -(-batch // self.chunk), self.negatives

    @property
    def first_rate(self) -> float:
        """The learning rate that training starts with."""
        return self.learning_rate or self.gamma / (
            self.dim if self.norm == 1 else 4 * self.dim**0.5
        )


RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "loss": "margin", "optimizer": "sgd", "unit_length": True, "gamma": 24.0, "negatives": 1,
        "learning_rate": 1e-4, "decay": 1.0,
    },
    "fb15k-237": {
        "gamma": 5.0, "learning_rate": 0.025, "epochs": 640, "check_every": 40,
        "check_triples": 20_000,
    },
    "wn18rr": {
        "dim": 200, "gamma": 4.0, "temperature": 6.0, "negatives": 256, "learning_rate": 0.15,
        "epochs": 800, "check_every": 80,
    },
    "codex-m": {"epochs": 400, "check_every": 40, "check_triples": 20_000},
}  # fmt: skip
