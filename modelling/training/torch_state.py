"""Torch's state: weights and optimiser moments as named arrays, its seed, and its threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from modelling.data.weights import Weights, joined, split

SEED_STRIDE = 1_000_003
"""More than the steps of a usual training, so that two seeds do not share their draws."""


def weights_of(module: torch.nn.Module, trained_only: bool = False) -> Weights:
    """Return a copy of a module's weights; with `trained_only`, without the frozen ones."""
    frozen = {name for name, value in module.named_parameters() if not value.requires_grad}
    return {
        name: value.cpu().numpy().copy()
        for name, value in module.state_dict().items()
        if not (trained_only and name in frozen)
    }


def put_weights(module: torch.nn.Module, weights: Weights, strict: bool = True) -> None:
    """Copy weights into a module. Unless `strict`, those that are not given stay as they are."""
    tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
    module.load_state_dict(tensors, strict)


def moments_of(optimizer: torch.optim.Optimizer) -> Weights:
    """Return an optimiser's state for each parameter, such as Adam's moments."""
    by_parameter = {}
    for index, tensors in optimizer.state_dict()["state"].items():
        by_parameter[str(index)] = {name: value.cpu().numpy() for name, value in tensors.items()}
    return joined(by_parameter)


def put_moments(optimizer: torch.optim.Optimizer, moments: Weights) -> None:
    """Copy what `moments_of` returned into an optimiser of the same parameters."""
    by_parameter = {}
    for index, arrays in split(moments).items():
        by_parameter[int(index)] = {name: torch.tensor(array) for name, array in arrays.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": by_parameter})


@contextmanager
def own_generators(module: torch.nn.Module) -> Iterator[None]:
    """Put back afterwards the caller's generators, which `reseed` seeds for a module."""
    with torch.random.fork_rng([torch.cuda.current_device()] if _is_on_gpu(module) else []):
        yield


def reseed(module: torch.nn.Module, seed: int, position: int) -> None:
    """Seed one epoch or step of a module, so that its draws do not depend on those before it.

    Unlike `torch.manual_seed`, it leaves alone any GPU that the module is not on.
    """
    number = seed * SEED_STRIDE + position
    torch.default_generator.manual_seed(number)
    if _is_on_gpu(module):
        torch.cuda.manual_seed(number)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the CPU's generator, which draws a new network's weights, and put it back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def _is_on_gpu(module: torch.nn.Module) -> bool:
    return next(module.parameters()).is_cuda


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread. Small operations gain nothing from more, and results repeat."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
