"""The pretend device's state: which memory is on it, its random numbers, and its counts."""

from collections import Counter
from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda", 0)
MEMORY = 80 << 30
"""What `torch.cuda.mem_get_info` says is free, and in all, unless a test says otherwise."""


def names_cuda(device):
    """Return whether an argument `device` means the GPU. A bare number does."""
    return isinstance(device, int) or str(device).startswith("cuda")


def tensors_in(*values):
    """Return the tensors in some values, and in their lists, tuples and dictionaries."""
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def is_on_device(tensor):
    """Return whether a tensor's memory is marked as the device's. Its views share the mark."""
    with torch._C.DisableTorchFunction():
        return torch._C._has_storage(tensor) and hasattr(tensor.untyped_storage(), "on_device")


def mark(*values):
    """Mark the memory of all the tensors in some values as the device's."""
    with torch._C.DisableTorchFunction():
        for tensor in filter(torch._C._has_storage, tensors_in(values)):
            tensor.untyped_storage().on_device = True


@contextmanager
def unwatched():
    """Run torch as it is, with no rule kept and nothing counted."""
    with torch._C.DisableTorchFunction(), _disable_current_modes():
        yield


class Generator(torch.Generator):
    """A generator of the CPU's, which says that it is on the device that it was made for."""

    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self._device = CUDA if names_cuda(device) else torch.device(device)

    @property
    def device(self):
        return self._device


class Device:
    """What a test can read and set of the pretend GPU."""

    def __init__(self):
        self.launches = Counter()
        """By operator or Triton kernel. An operator counts once, even if CUDA's takes several."""
        self.waits = Counter()
        """The times that the host waits for the device, by cause. A blocking copy is one."""
        self.copies = Counter()
        """The copies `to device` and `to host`."""
        self.free_memory = MEMORY
        """What `torch.cuda.mem_get_info` says is free. One larger tensor is out of memory."""
        self.generator = Generator("cuda")
        """The device's default generator."""
        self.is_current = False
        """Whether the torch function under way works on the device, and so makes tensors there."""

    def reset(self):
        """Start counting anew."""
        for counter in (self.launches, self.waits, self.copies):
            counter.clear()

    def count_copy(self, to_device, non_blocking=False):
        """Count a copy between the host and the device."""
        direction = "to device" if to_device else "to host"
        self.copies[direction] += 1
        if not non_blocking:
            self.waits[f"copy {direction}"] += 1

    def allocate(self, *values):
        """Put the tensors in some values on the device, if each new one fits."""
        with unwatched():
            for tensor in tensors_in(values):
                if not is_on_device(tensor) and tensor.nbytes > self.free_memory:
                    raise torch.OutOfMemoryError(
                        f"CUDA out of memory. Tried to allocate {tensor.nbytes} bytes. "
                        f"GPU 0 has a total capacity of {MEMORY} bytes."
                    )
        mark(values)

    @contextmanager
    def drawing(self):
        """Let the device's generator stand in for the CPU's, which stays as it was."""
        host = torch.default_generator
        host_state = host.get_state()
        host.set_state(self.generator.get_state())
        try:
            yield
        finally:
            self.generator.set_state(host.get_state())
            host.set_state(host_state)
