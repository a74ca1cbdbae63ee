"""Compile each branch of a step's kernels for an H100, and print the binaries' sizes."""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import mangle_type

from kg.backends.gpu.step import FusedSteps
from kg.backends.interface import TrainingState
from kg.config import RECIPES, TransEConfig

H100 = GPUTarget("cuda", arch=90, warp_size=32)


def binary_of(launch):
    arguments = launch.arguments
    constants = {name: value for name, value in arguments.items() if name.isupper()}
    types = {
        name: "constexpr" if name in constants else mangle_type(value)
        for name, value in arguments.items()
    }
    source = triton.compiler.ASTSource(launch.kernel, types, constants)
    return triton.compile(source, H100, {"num_warps": launch.tile.warps}).asm["cubin"]


if __name__ == "__main__":
    for config in TransEConfig(), TransEConfig(**RECIPES["paper"], norm=2):
        triples = torch.zeros(2000, 3, dtype=torch.int64)
        state = TrainingState(config, 90, torch.zeros(100, 304), torch.zeros(100), triples)
        for launch in FusedSteps(state).launches:
            print(len(binary_of(launch)))
