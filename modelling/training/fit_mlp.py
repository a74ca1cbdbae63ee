"""Fit a small network to a loss, with Adam on random mini-batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from kgel_common.checkpoint import Checkpoint
from modelling.data.mlp import Mlp
from modelling.training import loop
from modelling.training.torch_state import one_thread, weights_of

MIN_EPOCH_STEPS = 20
"""However small the corpus, an epoch has enough steps for Adam to move the weights."""

Loss = Callable[[Mlp, Tensor], Tensor]
"""Returns a network's loss on the examples with these indices."""


@dataclass(frozen=True)
class Hyperparameters:
    """The size of a network, and how it is trained."""

    hidden_units: int
    epochs: int
    learning_rate: float
    """At the start. It falls linearly to 0."""
    batch_size: int = 1024
    weight_decay: float = 0.0


def fit_mlp(
    loss: Loss,
    examples: int,
    inputs: int,
    outputs: int,
    settings: Hyperparameters,
    seed: int,
    start: Mlp | None = None,
) -> tuple[Mlp, float]:
    """Return a trained network and its last epoch's loss. With no examples, its output is 0.

    With a `start`, it learns only a change to that network, which weight decay draws towards 0.
    """
    random = torch.Generator().manual_seed(seed)
    if start:
        change = {name: torch.zeros(array.shape) for name, array in vars(start).items()}
        parameters = torch.nn.ParameterDict(change)
        loss = partial(_loss_of_change, loss, as_tensors(start))
    else:
        parameters = _initial_parameters(inputs, settings.hidden_units, outputs, random)
    trainer = _MlpTrainer(loss, examples, parameters, settings, random)
    last_loss = 0.0
    if examples:
        # It takes seconds, so it needs no checkpoint and no line of progress.
        no_checkpoint = Checkpoint(None, owner="")
        with one_thread():
            curve = loop.train(trainer, no_checkpoint, lambda done, total, detail: None)
        last_loss = curve[-1].loss
    trained = Mlp(**weights_of(trainer.module))
    return (start + trained if start else trained), last_loss


def as_tensors(network: Mlp) -> Mlp:
    """Return a network of arrays as one of tensors."""
    return Mlp(*map(torch.tensor, vars(network).values()))


def _loss_of_change(loss: Loss, start: Mlp, change: Mlp, rows: Tensor) -> Tensor:
    return loss(start + change, rows)


class _MlpTrainer(loop.Trainer):
    """Trains for a fixed number of epochs, with no validation."""

    def __init__(
        self,
        loss: Loss,
        examples: int,
        parameters: torch.nn.ParameterDict,
        settings: Hyperparameters,
        random: torch.Generator,
    ) -> None:
        self._loss = loss
        self._examples = examples
        self._batch_size = min(settings.batch_size, examples)
        self._epoch_steps = max(examples // settings.batch_size, MIN_EPOCH_STEPS)
        self._random = random

        self._mlp = Mlp(**parameters)
        self._adam = torch.optim.Adam(
            parameters.values(), weight_decay=settings.weight_decay, fused=True
        )
        schedule = loop.Schedule(settings.epochs, settings.epochs, settings.learning_rate)
        super().__init__(parameters, {"adam": self._adam}, schedule)

    def steps(self, epoch: int, learning_rate: float) -> Sequence[loop.Step]:
        """Return an epoch's steps, each with a lower rate than the last."""
        total = self.schedule.epochs * self._epoch_steps
        numbers = range((epoch - 1) * self._epoch_steps, epoch * self._epoch_steps)
        return [partial(self._step, learning_rate * (1 - number / total)) for number in numbers]

    def _step(self, learning_rate: float) -> float:
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.zero_grad()
        rows = torch.randint(self._examples, (self._batch_size,), generator=self._random)
        loss = self._loss(self._mlp, rows)
        loss.backward()
        self._adam.step()
        return loss.item()


def _initial_parameters(
    inputs: int, hidden: int, outputs: int, random: torch.Generator
) -> torch.nn.ParameterDict:
    """Return the fields of an `Mlp` whose output is 0, so that all features start out equal."""
    deviation = (3 * inputs) ** -0.5  # That of the weights which torch's own layers start with.
    return torch.nn.ParameterDict(
        {
            "hidden_weight": torch.randn(inputs, hidden, generator=random) * deviation,
            "hidden_bias": torch.zeros(hidden),
            "output_weight": torch.zeros(hidden, outputs),
            "output_bias": torch.zeros(outputs),
        }
    )
