"""What Python sees of the device: a tensor's `device`, moves, and `device=` as an argument."""

import torch
from torch.overrides import TorchFunctionMode

from tests.pretend_cuda.device import CUDA, is_on_device, names_cuda, tensors_in, unwatched

PROPERTIES = {"device": CUDA, "is_cuda": True, "is_cpu": False}
"""Of a tensor on the device."""
FROM_DATA = ("tensor", "as_tensor", "asarray", "new_tensor")
"""The functions that copy their data to the device, where the others fill a tensor there."""


class _Copy(torch.autograd.Function):
    """A copy between the host and the device, whose gradient is copied back."""

    @staticmethod
    def forward(ctx, tensor, device, to_device, non_blocking):
        ctx.way_back = (device, not to_device, False)
        device.count_copy(to_device, non_blocking)
        with unwatched():
            copy = tensor.detach().clone()
        if to_device:
            device.allocate(copy)
        return copy

    @staticmethod
    def backward(ctx, gradient):
        return _Copy.apply(gradient, *ctx.way_back), None, None, None


class Functions(TorchFunctionMode):
    """Answers torch's Python functions as CUDA would, and has the CPU do their work."""

    def __init__(self, device):
        super().__init__()
        self._device = device

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = getattr(function, "__name__", "")
        match name:
            case "__get__" if function.__self__.__name__ in PROPERTIES and is_on_device(args[0]):
                return PROPERTIES[function.__self__.__name__]
            case "__get__" | "__set__" | "_parse_to" | "device":
                return function(*args, **kwargs)
            case "to":
                return self._to(*args, **kwargs)
            case "cpu" | "cuda":
                return self._move(args[0], name == "cuda", kwargs.get("non_blocking", False))
            case "pin_memory":
                return args[0].clone()
            case "numpy" | "__array__" | "tolist" if is_on_device(args[0]):
                if name != "tolist" and not kwargs.get("force"):
                    raise TypeError("can't convert cuda:0 device type tensor to numpy")
                return function(self._move(args[0], to_device=False), *args[1:], **kwargs)
        return self._call(function, name, args, kwargs)

    def _to(self, tensor, *args, copy=False, **kwargs):
        target, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], torch.Tensor) and is_on_device(args[0]):
            target = CUDA
        if target is not None and target.type != "meta":
            tensor = self._move(tensor, names_cuda(target), non_blocking)
            target = None
        return tensor.to(target, dtype, copy=copy)

    def _move(self, tensor, to_device, non_blocking=False):
        if is_on_device(tensor) == to_device:
            return tensor
        return _Copy.apply(tensor, self._device, to_device, non_blocking)

    def _call(self, function, name, args, kwargs):
        """Call a function on the CPU, with the device current if that is where it works."""
        if kwargs.get("device") is None:
            on_device = any(map(is_on_device, tensors_in(args, kwargs)))
        else:
            on_device = names_cuda(kwargs["device"])
            if on_device:
                kwargs = kwargs | {"device": "cpu"}
        if kwargs.get("pin_memory"):
            kwargs = kwargs | {"pin_memory": False}
        generator = kwargs.get("generator")
        if generator is not None and names_cuda(generator.device) != on_device:
            raise RuntimeError(
                f"Expected the tensor's device for generator, not {generator.device}"
            )

        if name in FROM_DATA:
            return self._from_data(function, args, kwargs, on_device)
        if kwargs.get("device") is not None and not on_device:
            with unwatched():  # Such as `zeros_like`, of a tensor that may be on the device.
                return function(*args, **kwargs)

        was_current = self._device.is_current
        self._device.is_current = on_device
        try:
            return function(*args, **kwargs)
        finally:
            self._device.is_current = was_current

    def _from_data(self, function, args, kwargs, on_device):
        """Make a tensor where its data is, and then move it."""
        options = {key: value for key, value in kwargs.items() if key != "requires_grad"}
        moved = self._move(function(*args, **options), on_device)
        return moved.requires_grad_() if kwargs.get("requires_grad") else moved
