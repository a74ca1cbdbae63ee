"""The one training loop of the torch linkers: epochs, validation, early stopping and resuming.

A linker subclasses `Trainer` to say what its steps are, and hands that to `train`.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import ClassVar

import torch

from kgel_common.checkpoint import Checkpoint, State
from kgel_common.errors import ModelError
from modelling.data.weights import Weights, joined, split
from modelling.training.curve import Epoch, best_epoch, describe, epochs_without_gain
from modelling.training.torch_state import (
    moments_of,
    own_generators,
    put_moments,
    put_weights,
    weights_of,
)

Step = Callable[[], float]
"""Updates the weights on one batch, and returns the batch's loss."""
Report = Callable[[int, int, str], None]
"""Shows progress: how much is done, of how much, and a line of detail."""
RECENT_STEPS = 50
"""A step's line of progress shows the mean loss of so many steps, since one step's is noisy."""


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    epochs: int
    """The most passes over the training data."""
    patience: int
    """Stop after this many epochs without a gain in validation."""
    learning_rate: float
    """The configured rate, which is the one to lower if training diverges."""

    def is_over(self, curve: Sequence[Epoch]) -> bool:
        """Return whether training stops after these epochs."""
        return len(curve) >= self.epochs or epochs_without_gain(curve) >= self.patience


class Trainer(ABC):
    """One model's part in a training: its steps, its learning rate and its validation."""

    resumes_within_epoch: ClassVar[bool] = False
    """Whether to checkpoint and report after each step, and not only after each epoch.

    Each step must then seed its own randomness, since the steps before it may be skipped.
    """

    def __init__(
        self,
        module: torch.nn.Module,
        optimizers: Mapping[str, torch.optim.Optimizer],
        schedule: Schedule,
    ) -> None:
        self.module = module
        self.optimizers = optimizers
        self.schedule = schedule

    @abstractmethod
    def steps(self, epoch: int, learning_rate: float) -> Sequence[Step]:
        """Return an epoch's steps. They must follow from the seed and `epoch`, which is from 1."""

    def learning_rate(self, curve: Sequence[Epoch]) -> float:
        """Return the learning rate of the epoch that follows `curve`."""
        return self.schedule.learning_rate

    def validate(self) -> float | None:
        """Return the validation F1 of the epoch just trained. With None, the last epoch is best."""
        return None

    def epoch_weights(self) -> Weights:
        """Return the trained weights that `validate` scored."""
        return weights_of(self.module, trained_only=True)


@dataclass
class _Progress:
    """How far a training has come. With the trainer's state, this is what a checkpoint holds."""

    curve: list[Epoch] = field(default_factory=list)
    best_weights: Weights = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)
    """Of the steps taken in the epoch under way."""
    seconds: float = 0.0
    """The time that those steps took."""


def train(trainer: Trainer, checkpoint: Checkpoint, report: Report) -> list[Epoch]:
    """Train until the schedule is over, and return the learning curve.

    The module is left with its best epoch's weights, in evaluation mode. A training that resumes
    from the checkpoint ends with the same weights as one that was never interrupted.
    """
    progress = _restore(trainer, checkpoint.load())
    curve = progress.curve
    while not trainer.schedule.is_over(curve):
        epoch = len(curve) + 1
        learning_rate = trainer.learning_rate(curve)
        trainer.module.train()
        with own_generators(trainer.module):
            _take_steps(trainer, trainer.steps(epoch, learning_rate), progress, checkpoint, report)

        trainer.module.eval()
        score = trainer.validate()
        curve.append(Epoch(epoch, fmean(progress.losses), score, learning_rate, progress.seconds))
        if best_epoch(curve) == epoch:
            progress.best_weights = trainer.epoch_weights()
        progress.losses = []
        progress.seconds = 0.0
        checkpoint.save_if_due(lambda: _state(trainer, progress))
        report(epoch, trainer.schedule.epochs, describe(curve[-1]))

    put_weights(trainer.module, progress.best_weights, strict=False)
    trainer.module.eval()
    return curve


def _take_steps(
    trainer: Trainer,
    steps: Sequence[Step],
    progress: _Progress,
    checkpoint: Checkpoint,
    report: Report,
) -> None:
    """Take those of an epoch's steps that `progress` does not have yet."""
    epoch = len(progress.curve) + 1
    for step in steps[len(progress.losses) :]:
        started = time.perf_counter()
        loss = step()
        if not math.isfinite(loss):
            raise ModelError(
                f"training diverged in epoch {epoch}: "
                f"lower learning_rate from {trainer.schedule.learning_rate:g}"
            )
        progress.losses.append(loss)
        progress.seconds += time.perf_counter() - started

        if trainer.resumes_within_epoch:
            checkpoint.save_if_due(lambda: _state(trainer, progress))
            done = (epoch - 1) * len(steps) + len(progress.losses)
            detail = f"epoch {epoch}, loss {fmean(progress.losses[-RECENT_STEPS:]):.4f}"
            report(done, trainer.schedule.epochs * len(steps), detail)


def _state(trainer: Trainer, progress: _Progress) -> State:
    """Return what a checkpoint must hold for the training to go on from here."""
    metadata = {
        "curve": [asdict(epoch) for epoch in progress.curve],
        "losses": progress.losses,
        "seconds": progress.seconds,
    }
    parts = {"best": progress.best_weights, "last": weights_of(trainer.module, trained_only=True)}
    for name, optimizer in trainer.optimizers.items():
        parts[f"moments_{name}"] = moments_of(optimizer)
    return metadata, joined(parts)


def _restore(trainer: Trainer, state: State | None) -> _Progress:
    """Put a checkpoint's state back into the trainer, and return how far it had come."""
    if state is None:
        return _Progress()
    metadata, arrays = state
    parts = split(arrays)
    put_weights(trainer.module, parts["last"], strict=False)
    for name, optimizer in trainer.optimizers.items():
        put_moments(optimizer, parts.get(f"moments_{name}", {}))
    curve = [Epoch(**epoch) for epoch in metadata["curve"]]
    return _Progress(curve, parts.get("best", {}), metadata["losses"], metadata["seconds"])
