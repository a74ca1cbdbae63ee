"""Torch's weights and optimiser states as named arrays, for checkpoints and model files."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from modelling.training.weights import Weights, joined, split


def weights_of(module: torch.nn.Module, trained_only: bool = False) -> Weights:
    frozen = {name for name, value in module.named_parameters() if not value.requires_grad}
    return {
        name: value.cpu().numpy().copy()
        for name, value in module.state_dict().items()
        if not (trained_only and name in frozen)
    }


def put_weights(module: torch.nn.Module, weights: Weights, strict: bool = True) -> None:
    module.load_state_dict({name: torch.from_numpy(a) for name, a in weights.items()}, strict)


def moments_of(optimizer: torch.optim.Optimizer) -> Weights:
    state = optimizer.state_dict()["state"]
    return joined({str(n): {k: v.cpu().numpy() for k, v in s.items()} for n, s in state.items()})


def put_moments(optimizer: torch.optim.Optimizer, moments: Weights) -> None:
    state = {
        int(number): {name: torch.tensor(array) for name, array in named.items()}
        for number, named in split(moments).items()
    }
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


@contextmanager
def one_thread() -> Iterator[None]:
    """Small operations gain nothing from more, and one thread gives one result."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
