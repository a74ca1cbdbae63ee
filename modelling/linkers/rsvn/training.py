"""RSVN's part in the training loop: batches, the loss, the schedule, and one optimiser a task."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from modelling.linkers.rsvn.config import RsvnConfig
from modelling.linkers.rsvn.inputs import Batch
from modelling.linkers.rsvn.network import Network
from modelling.linkers.rsvn.tasks import Example, TaskInputs, examples_for
from modelling.training.curve import Epoch
from modelling.training.loop import Schedule, Step, Trainer
from modelling.training.torch_state import reseed

WARM_UP = 0.06
"""The share of a training over which the learning rate rises, as is usual in fine-tuning."""
SORTED_BATCHES = 30
"""Examples are sorted by length within this many batches, so that little is padding."""
MAX_GRADIENT_NORM = 1.0
"""A longer gradient is scaled down to this, so that one odd batch does little harm."""


def batches(
    examples: Sequence[Example], size: int, random: np.random.Generator
) -> list[list[Example]]:
    """Return the examples in batches of like length, in a random order."""
    shuffled = [examples[index] for index in random.permutation(len(examples))]
    pool_size = size * SORTED_BATCHES
    ordered = []
    for start in range(0, len(shuffled), pool_size):
        pool = shuffled[start : start + pool_size]
        pool.sort(key=lambda example: len(example.input.ids))
        ordered += [pool[first : first + size] for first in range(0, len(pool), size)]
    return [ordered[index] for index in random.permutation(len(ordered))]


def task_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the mean cross-entropy. Both arguments are [inputs, outputs].

    One output is a sigmoid. Several are a softmax, in which any of the targets will do.
    """
    if logits.shape[1] == 1:
        return functional.binary_cross_entropy_with_logits(logits, targets.float())
    return -logits.log_softmax(1).masked_fill(~targets, -torch.inf).logsumexp(1).mean()


def learning_rate_factor(progress: float) -> float:
    """Return the share of the peak learning rate to use at a `progress` from 0 to 1.

    It rises in a straight line during the warm-up, and then falls to 0.
    """
    return min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))


class TaskOptimizer:
    """Updates one task's network. The flow learns from its likelihood, the rest from the task."""

    def __init__(self, network: Network) -> None:
        self.network = network
        encoder = []
        flow = []
        head = []
        for name, parameter in network.named_parameters():
            if not parameter.requires_grad:
                continue
            if name.startswith(("encoder.", "last_layer.")):
                encoder.append(parameter)
            elif name.startswith("flow."):
                flow.append(parameter)
            else:
                head.append(parameter)
        self._flow_parameters = flow
        self._task_parameters = encoder + head
        groups = [
            {"params": encoder, "peak": network.config.learning_rate},
            {"params": flow, "peak": network.config.head_learning_rate},
            {"params": head, "peak": network.config.head_learning_rate},
        ]
        self.adam = torch.optim.Adam(groups, fused=True)

    def step(self, examples: Sequence[Example], progress: float, min_width: int = 0) -> float:
        """Learn from one batch, at a `progress` from 0 to 1, and return the task's loss."""
        network = self.network
        for group in self.adam.param_groups:
            group["lr"] = group["peak"] * learning_rate_factor(progress)
        self.adam.zero_grad()

        inputs = [example.input for example in examples]
        targets = torch.tensor([example.targets for example in examples], device=network.device)
        batch = Batch.of(inputs, network.device, min_width)
        vectors = network.normalised(network.sentence_vectors(batch))
        loss = task_loss(network.logits(vectors, inputs), targets)

        if network.flow:
            network.flow.loss(vectors).backward(inputs=self._flow_parameters, retain_graph=True)
            nn.utils.clip_grad_norm_(self._flow_parameters, MAX_GRADIENT_NORM)
        loss.backward(inputs=self._task_parameters)
        nn.utils.clip_grad_norm_(self._task_parameters, MAX_GRADIENT_NORM)
        self.adam.step()
        return loss.item()


class RsvnTrainer(Trainer):
    """Trains each task's network in turn in every epoch. `score` returns the validation F1."""

    resumes_within_epoch = True

    def __init__(
        self,
        networks: Mapping[str, Network],
        corpora: Sequence[TaskInputs],
        config: RsvnConfig,
        seed: int,
        score: Callable[[], float | None],
    ) -> None:
        self._by_task = {task: TaskOptimizer(network) for task, network in networks.items()}
        optimizers = {task: optimizer.adam for task, optimizer in self._by_task.items()}
        schedule = Schedule(config.epochs, config.patience, config.learning_rate)
        super().__init__(nn.ModuleDict(networks), optimizers, schedule)
        self._corpora = corpora
        self._config = config
        self._seed = seed
        self._score = score

    def learning_rate(self, curve: Sequence[Epoch]) -> float:
        """Return the encoder's rate in the middle of the next epoch. Each step sets its own."""
        return self._config.learning_rate * learning_rate_factor(self._progress(len(curve), 0.5))

    def steps(self, epoch: int, learning_rate: float) -> list[Step]:
        """Return a step for each batch of each task, with wrong candidates that are drawn anew."""
        epochs_done = epoch - 1
        random = np.random.default_rng([self._seed, epochs_done])
        updates = []
        for task, optimizer in self._by_task.items():
            examples = examples_for(task, self._corpora, random)
            task_batches = batches(examples, self._config.batch_size, random)
            for index, batch in enumerate(task_batches):
                progress = self._progress(epochs_done, (index + 0.5) / len(task_batches))
                updates.append(partial(optimizer.step, batch, progress))
        numbered = enumerate(updates, epochs_done * len(updates))
        return [partial(self._seeded, update, number) for number, update in numbered]

    def validate(self) -> float | None:
        """Return the validation F1 of the present weights."""
        return self._score()

    def _progress(self, epochs_done: int, share_of_epoch: float) -> float:
        return (epochs_done + share_of_epoch) / self._config.epochs

    def _seeded(self, update: Step, number: int) -> float:
        reseed(self.module, self._seed, number)
        return update()
