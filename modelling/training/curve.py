"""A training's learning curve."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    """One point of a learning curve."""

    epoch: int
    """Its number, from 1."""
    loss: float
    micro_f1: float | None
    """On the validation corpora, if there are any."""
    learning_rate: float
    seconds: float


def best_epoch(curve: Sequence[Epoch]) -> int:
    """Return the first epoch with the top validation score; or the last, if there is no score."""
    if curve[-1].micro_f1 is None:
        return len(curve)
    return max(curve, key=lambda epoch: epoch.micro_f1 or 0).epoch


def epochs_without_gain(curve: Sequence[Epoch]) -> int:
    """Return how many epochs have passed since the best one."""
    return len(curve) - best_epoch(curve) if curve else 0


def describe(epoch: Epoch) -> str:
    """Return an epoch's loss and score, for a line of progress."""
    score = "" if epoch.micro_f1 is None else f", validation F1 {epoch.micro_f1:.4f}"
    return f"loss {epoch.loss:.5f}{score}"
