"""The CRF's part in the training loop: a step for each block, and weights averaged by epoch."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from modelling.data.weights import Weights
from modelling.linkers.crf.blocks import Block
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.network import Network
from modelling.training.curve import Epoch, epochs_without_gain
from modelling.training.loop import Schedule, Step, Trainer
from modelling.training.torch_state import put_weights, reseed, weights_of

MAX_SNAPSHOTS = 20
"""An epoch's weights are the mean of so many along its way, which is steadier than any one."""


class CrfTrainer(Trainer):
    """Trains a network on blocks. `score` returns the validation F1 of its present weights."""

    def __init__(
        self,
        network: Network,
        blocks: Sequence[Block],
        seed: int,
        score: Callable[[], float | None],
    ) -> None:
        config = network.config
        self._optimizer = torch.optim.Adam(network.parameter_groups(), fused=True)
        schedule = Schedule(config.epochs, config.patience, config.learning_rate)
        super().__init__(network, {"network": self._optimizer}, schedule)
        self._network = network
        self._blocks = blocks
        self._seed = seed
        self._score = score
        self._snapshots: list[Weights] = []

    def learning_rate(self, curve: Sequence[Epoch]) -> float:
        """Return the configured rate, or the dropped one."""
        return next_learning_rate(self._network.config, curve)

    def steps(self, epoch: int, learning_rate: float) -> list[Step]:
        """Return a step for each block, shuffled. The snapshots are evenly spread up to the end."""
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate * group["boost"]
        self._snapshots = []
        reseed(self.module, self._seed, epoch)
        order = torch.randperm(len(self._blocks)).tolist()
        interval = math.ceil(len(order) / MAX_SNAPSHOTS)
        return [
            partial(self._step, self._blocks[index], (len(order) - done) % interval == 0)
            for done, index in enumerate(order, 1)
        ]

    def validate(self) -> float | None:
        """Score the epoch's mean weights. Training goes on from its last ones."""
        last = weights_of(self._network)
        put_weights(self._network, self.epoch_weights(), strict=False)
        score = self._score()
        put_weights(self._network, last)
        return score

    def epoch_weights(self) -> Weights:
        """Return the mean of the epoch's snapshots."""
        return {
            name: np.mean([snapshot[name] for snapshot in self._snapshots], axis=0)
            for name in self._snapshots[0]
        }

    def _step(self, block: Block, takes_snapshot: bool) -> float:
        self._optimizer.zero_grad()
        loss = self._network.loss(block)
        loss.backward()
        self._optimizer.step()
        if takes_snapshot:
            self._snapshots.append(weights_of(self._network, trained_only=True))
        return loss.item()


def next_learning_rate(config: CrfConfig, curve: Sequence[Epoch]) -> float:
    """Return the learning rate of the epoch that follows `curve`. It drops once, for good."""
    if not curve:
        return config.learning_rate
    last = curve[-1]
    has_stalled = epochs_without_gain(curve) >= config.drop_after
    is_good_enough = config.drop_at is not None and (last.micro_f1 or 0) >= config.drop_at
    if has_stalled or is_good_enough:
        return config.learning_rate * config.drop_factor
    return last.learning_rate
