"""CUDA's rules for torch's operators, which every function and backward pass comes down to."""

from contextlib import nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.pretend_cuda.device import is_on_device, tensors_in

INDEXING = ("index", "index_put", "index_put_", "_index_put_impl_", "_unsafe_index_put")
"""Their second argument is a list of indices, which may be on the host."""
READ_BACK = ("_local_scalar_dense", "item", "is_nonzero", "equal", "allclose")
"""They return a Python value, which the host must wait for."""
NO_KERNEL = ("empty", "new_empty", "_unsafe_view", "set_", "resize_", "_record_function", "sym_")
"""How the names begin of operators that only allocate or describe memory."""
HOST_ARGUMENT = {"_pack_padded_sequence": 1, "_pack_padded_sequence_backward": 2, "lstm": 1}
"""The position of a packed sequence's lengths, which stay on the host."""


class Operators(TorchDispatchMode):
    """Refuses mixed devices, counts launches and waits, and puts results on the device."""

    def __init__(self, device):
        super().__init__()
        self._device = device

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = operator.overloadpacket.__name__
        given = tensors_in(args, kwargs)
        is_factory = not given or name.endswith("_like")
        if not (any(map(is_on_device, given)) or (is_factory and self._device.is_current)):
            return operator(*args, **kwargs)

        if name == "copy_" and is_on_device(args[0]) != is_on_device(args[1]):
            self._device.count_copy(is_on_device(args[0]), non_blocking=any(args[2:]))
            return operator(*args, **kwargs)
        if not is_factory:
            _check_devices(operator, name, args, kwargs)
        self._count(operator, name, args, kwargs)

        is_random = torch.Tag.nondeterministic_seeded in operator.tags
        with self._device.drawing() if is_random else nullcontext():
            result = operator(*args, **kwargs)
        self._device.allocate(result[0] if name == "_pack_padded_sequence" else result)
        return result

    def _count(self, operator, name, args, kwargs):
        device = self._device
        if name in INDEXING:
            for index in tensors_in(args[1]):
                if not is_on_device(index):
                    device.count_copy(to_device=True)
                elif index.dtype == torch.bool:
                    device.waits["mask"] += 1
        elif name in READ_BACK:
            device.waits[name] += 1
            return
        elif torch.Tag.dynamic_output_shape in operator.tags and not kwargs.get("output_size"):
            device.waits[name] += 1
        if not operator.is_view and not name.startswith(NO_KERNEL):
            device.launches[name] += 1


def _check_devices(operator, name, args, kwargs):
    """Raise CUDA's error if an operator on the device has an argument on the host.

    A tensor of no dimensions passes for a number, unless it is written to.
    """
    args = list(args)
    if name in INDEXING:
        if not is_on_device(args[0]):
            raise RuntimeError("indices should be either on cpu or on the indexed tensor's device")
        del args[1]
    elif name in HOST_ARGUMENT and isinstance(args[HOST_ARGUMENT[name]], torch.Tensor):
        lengths = args.pop(HOST_ARGUMENT[name])
        if is_on_device(lengths):
            raise RuntimeError("'lengths' argument should be a 1D CPU int64 tensor")
    written = tensors_in(args[0]) if name.endswith("_") else []
    with_dimensions = [tensor for tensor in tensors_in(args, kwargs) if tensor.dim()]
    if not all(map(is_on_device, written + with_dimensions)):
        raise RuntimeError(
            f"Expected all tensors to be on the same device, but {operator} found cuda:0 and cpu"
        )
