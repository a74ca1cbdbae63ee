"""Linear layers in 8-bit arithmetic, for the CPU."""

from functools import partial

import torch
from torch import Tensor, nn

ZERO = 128
LARGEST_WEIGHT = 63
"""One bit is spared, since AVX2 adds two products in 16 bits."""


def use_int8(module: nn.Module, wanted: bool) -> None:
    """Switch every linear layer within. Their weights stay, and get no gradient meanwhile."""
    is_able = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    for layer in module.modules():
        if type(layer) is nn.Linear:
            vars(layer).pop("forward", None)
            if wanted and is_able and layer.weight.is_cpu:
                scale = layer.weight.data.abs().amax(1).clamp(1e-12) / LARGEST_WEIGHT
                whole = (layer.weight.data / scale[:, None]).round().to(torch.int8)
                packed = torch.ops.onednn.qlinear_prepack(whole, None)
                vars(layer)["forward"] = partial(_linear, packed, scale, layer.bias)


def _linear(packed: Tensor, scale: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
    """Each token has its own scale, so that no input's result depends on its batch."""
    step = torch.maximum(x.amax(-1, True), -x.amin(-1, True)).clamp_(1e-12).div_(ZERO - 1)
    whole = torch.addcmul(torch.tensor(ZERO + 0.5), x, 1 / step).to(torch.int16).to(torch.uint8)
    product = torch.ops.onednn.qlinear_pointwise(
        whole, 1.0, ZERO, packed, scale, torch.zeros(len(scale), dtype=torch.long),
        None, 1.0, 0, torch.float32, "none", [], "",
    )  # fmt: skip
    return (
        product.mul_(step) if bias is None else torch.addcmul(bias.data, product, step, out=product)
    )
