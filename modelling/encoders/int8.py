"""Linear layers in 8-bit arithmetic, for the CPU. It calls torch's private oneDNN operators."""

from functools import partial

import torch
from torch import Tensor, nn

ZERO_POINT = 128
"""The unsigned byte that stands for an input of 0."""
MAX_INPUT = 127
"""A token's largest input is scaled to this, on either side of the zero point."""
MAX_WEIGHT = 63
"""An output's largest weight is scaled to this. One bit is spared: AVX2 adds products in 16."""
MIN_MAGNITUDE = 1e-12
"""Stands in for the largest magnitude of a row of zeros, which must not be divided by."""


def use_int8(module: nn.Module, enabled: bool) -> None:
    """Switch a module's linear layers to 8 bits, where the processor has AVX; or switch back.

    Their weights stay as they are, and get no gradient meanwhile.
    """
    has_avx = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    for layer in module.modules():
        if type(layer) is not nn.Linear:
            continue
        # An instance's own `forward` hides its class's.
        vars(layer).pop("forward", None)
        if enabled and has_avx and layer.weight.is_cpu:
            weight = layer.weight.data
            weight_scale = weight.abs().amax(1).clamp(MIN_MAGNITUDE) / MAX_WEIGHT
            quantised = (weight / weight_scale[:, None]).round().to(torch.int8)
            packed = torch.ops.onednn.qlinear_prepack(weight=quantised, x_shape=None)
            vars(layer)["forward"] = partial(_linear, packed, weight_scale, layer.bias)


def _linear(packed: Tensor, weight_scale: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
    """Apply a quantised layer to `x`, [..., in], and return [..., out]. `weight_scale` is [out].

    Each token has its own scale, so that no input's result depends on its batch. The operator
    takes only one scale, so the tokens' scales and the bias are applied after it.
    """
    magnitude = torch.maximum(x.amax(-1, keepdim=True), -x.amin(-1, keepdim=True))
    token_scale = magnitude.clamp_(MIN_MAGNITUDE).div_(MAX_INPUT)
    # Adding a half makes the cast round.
    shifted = torch.addcmul(torch.tensor(ZERO_POINT + 0.5), x, 1 / token_scale)
    # The operator takes keywords too, but they cost a short text 5% of the layer's time.
    product = torch.ops.onednn.qlinear_pointwise(
        shifted.to(torch.int16).to(torch.uint8),  # qx
        1.0,  # x_scale
        ZERO_POINT,  # x_zero_point
        packed,  # qw
        weight_scale,  # w_scale
        torch.zeros(len(weight_scale), dtype=torch.long),  # w_zero_point
        None,  # bias
        1.0,  # output_scale
        0,  # output_zero_point
        torch.float32,  # output_dtype
        "none",  # post_op_name
        [],  # post_op_args
        "",  # post_op_algorithm
    )
    if bias is None:
        return product.mul_(token_scale)
    return torch.addcmul(bias.data, product, token_scale, out=product)
