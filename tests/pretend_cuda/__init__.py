"""A pretend CUDA GPU, on which the CUDA paths run where there is none.

    with pretend_cuda() as gpu:
        torch.ones(3, device="cuda").sum().item()
    assert gpu.launches.total() == 2 and gpu.waits.total() == 1

The CPU does the arithmetic, and each tensor's memory is marked as the host's or the device's.
What CUDA refuses is refused: mixed devices, `.numpy()` on the device, and another device's
generator. Triton's kernels run in its interpreter.

It cannot show CUDA's own rounding, a race, an operator that CUDA lacks, or any speed. It holds only
on the thread that entered it.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from importlib.util import find_spec
from unittest.mock import patch

import torch

from kgel_common import devices
from tests.pretend_cuda.device import MEMORY, Device, Generator, is_on_device, tensors_in, unwatched
from tests.pretend_cuda.functions import Functions
from tests.pretend_cuda.operators import Operators

NAME = "Pretend GPU"
CAPABILITY = (9, 0)
"""An H100's."""


@contextmanager
def pretend_cuda():
    """Give torch and kgel a GPU, and yield its `Device`."""
    device = Device()
    with ExitStack() as stack:
        stack.enter_context(patch.object(devices, "_has_cuda", lambda: True))
        stack.enter_context(patch.multiple(torch.cuda, **_cuda_module(device)))
        # Optimisers would ask the real driver whether a CUDA graph is being recorded.
        stack.enter_context(patch.object(torch.accelerator, "current_accelerator", _no_accelerator))
        # An LSTM would go to cuDNN, or to oneDNN, which lacks bfloat16 on some processors.
        stack.enter_context(patch.object(torch.backends.cudnn, "is_acceptable", lambda _: False))
        stack.enter_context(torch.backends.mkldnn.flags(enabled=False, allow_tf32=None))
        stack.enter_context(patch.object(torch, "Generator", Generator))
        stack.enter_context(_autocast_on_the_cpu())
        if find_spec("triton"):
            stack.enter_context(_triton_launches(device))
        stack.enter_context(Functions(device))
        stack.enter_context(Operators(device))
        yield device


def _no_accelerator(check_available=False):
    return None


def _cuda_module(gpu):
    """Return what stands in for the functions of `torch.cuda`, by name."""
    return {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "device": lambda device: nullcontext(),
        "get_device_name": lambda device=None: NAME,
        "get_device_capability": lambda device=None: CAPABILITY,
        "is_bf16_supported": lambda including_emulation=True: True,
        "is_current_stream_capturing": lambda: False,
        "mem_get_info": lambda device=None: (gpu.free_memory, MEMORY),
        "synchronize": lambda device=None: gpu.waits.update(["synchronize"]),
        "manual_seed": gpu.generator.manual_seed,
        "manual_seed_all": gpu.generator.manual_seed,
        "get_rng_state": lambda device=None: gpu.generator.get_state(),
        "set_rng_state": lambda state, device=None: gpu.generator.set_state(state),
    }


def _autocast_on_the_cpu():
    """Turn CUDA's mixed precision into the CPU's, so that results are rounded much as there."""
    start = torch.autocast.__init__

    def start_on_the_cpu(self, device_type, *args, **kwargs):
        start(self, "cpu", *args, **kwargs)

    return patch.object(torch.autocast, "__init__", start_on_the_cpu)


def _triton_launches(device):
    """Count a call of an interpreted kernel as one launch, and refuse a tensor on the host."""
    from triton.runtime.interpreter import GridExecutor

    interpret = GridExecutor.__call__

    def launch(executor, *args, **kwargs):
        if not all(map(is_on_device, tensors_in(args, kwargs))):
            raise ValueError("Pointer argument cannot be accessed from Triton (cpu tensor?)")
        device.launches[executor.fn.__name__] += 1
        with unwatched():
            return interpret(executor, *args, **kwargs)

    return patch.object(GridExecutor, "__call__", launch)
