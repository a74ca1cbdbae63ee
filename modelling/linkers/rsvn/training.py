"""One optimiser step at a time, for the linking and the typing model alike."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kgel_common.errors import ModelError
from modelling.linkers.rsvn.inputs import Batch, Input
from modelling.linkers.rsvn.network import Network

Example = tuple[Input, list[bool]]
"""An input, and which of the network's outputs are right for it."""
WARM_UP = 0.06
SORTED_BATCHES = 30
"""Examples are sorted by length within this many batches, so that little is padding."""


def batches(
    examples: Sequence[Example], size: int, random: np.random.Generator
) -> list[list[Example]]:
    shuffled = [examples[at] for at in random.permutation(len(examples))]
    span, made = size * SORTED_BATCHES, []
    for start in range(0, len(shuffled), span):
        some = sorted(shuffled[start : start + span], key=lambda example: len(example[0].ids))
        made += [some[at : at + size] for at in range(0, len(some), size)]
    return [made[at] for at in random.permutation(len(made))]


def task_loss(logits: Tensor, right: Tensor) -> Tensor:
    """One output is a sigmoid. Several are a softmax, in which any right one will do."""
    if logits.shape[1] == 1:
        return functional.binary_cross_entropy_with_logits(logits, right.float())
    return -logits.log_softmax(1).masked_fill(~right, -torch.inf).logsumexp(1).mean()


def pace(done: float) -> float:
    """The share of the peak learning rate, when this share of the training is done."""
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


class Trainer:
    def __init__(self, network: Network) -> None:
        self.network, config = network, network.config
        groups: dict[str, list[nn.Parameter]] = {"encoder": [], "flow": [], "head": []}
        for name, parameter in network.named_parameters():
            part = name.partition(".")[0].replace("last_layer", "encoder")
            if parameter.requires_grad:
                groups.get(part, groups["head"]).append(parameter)
        self.flow, self.rest = groups["flow"], groups["encoder"] + groups["head"]
        peaks = config.learning_rate, config.head_learning_rate, config.head_learning_rate
        self.optimizer = torch.optim.Adam(
            [{"params": p, "peak": peak} for p, peak in zip(groups.values(), peaks, strict=True)],
            fused=True,
        )

    def step(self, examples: Sequence[Example], done: float, width: int = 0) -> float:
        """The flow learns only from its likelihood, and the rest only from the task."""
        network, (inputs, right) = self.network, zip(*examples, strict=True)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * pace(done)
        self.optimizer.zero_grad()
        vectors = network.normalised(
            network.sentence_vectors(Batch.of(inputs, network.device, width))
        )
        loss = task_loss(
            network.logits(vectors, inputs), torch.tensor(right, device=network.device)
        )
        if not loss.isfinite():
            raise ModelError(
                f"training diverged: lower learning_rate from {network.config.learning_rate:g}"
            )
        if network.flow:
            network.flow.loss(vectors).backward(inputs=self.flow, retain_graph=True)
            nn.utils.clip_grad_norm_(self.flow, 1.0)
        loss.backward(inputs=self.rest)
        nn.utils.clip_grad_norm_(self.rest, 1.0)
        self.optimizer.step()
        return loss.item()
