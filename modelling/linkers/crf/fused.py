"""The functions of `modelling.linkers.crf.formula` for the CPU, on compiled kernels.

Each class joins a kernel to its backward pass. Arguments and shapes are the formula's. `backward`
returns a gradient for each argument of `forward`, with None for those that are not learnt.
"""

from typing import Any

import torch
from torch import Tensor

from modelling.linkers.crf import lbp_kernels, pair_kernels


def _array(tensor: Tensor) -> Any:
    return tensor.detach().contiguous().numpy()


class _PairScores(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, similarity: Tensor, weights: Tensor, entity: Tensor, owner: Tensor
    ) -> Tensor:
        ctx.inputs = (_array(similarity), _array(weights), _array(entity), _array(owner))
        return torch.from_numpy(pair_kernels.pair_scores(*ctx.inputs))

    @staticmethod
    def backward(ctx: Any, grad_pairs: Any) -> Any:
        grad_similarity, grad_weights = pair_kernels.pair_scores_backward(
            _array(grad_pairs), *ctx.inputs
        )
        return torch.from_numpy(grad_similarity), torch.from_numpy(grad_weights), None, None


class _FGlobal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, wiki: Tensor, graph: Tensor, layers: Tensor, mentions: int) -> Tensor:
        ctx.inputs = (_array(wiki), _array(graph), _array(layers), mentions)
        return torch.from_numpy(pair_kernels.f_global(*ctx.inputs))

    @staticmethod
    def backward(ctx: Any, grad_pairs: Any) -> Any:
        grad_wiki, grad_layers = pair_kernels.f_global_backward(_array(grad_pairs), *ctx.inputs)
        return torch.from_numpy(grad_wiki), None, torch.from_numpy(grad_layers), None


class _MaxMarginals(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, pairs: Tensor, local: Tensor, offsets: Tensor, rounds: int, damping: float
    ) -> Tensor:
        offset_array = _array(offsets)
        beliefs, messages, winners = lbp_kernels.max_marginals(
            _array(pairs), _array(local), offset_array, rounds, damping
        )
        ctx.state = (offset_array, messages, winners, damping)
        return torch.from_numpy(beliefs)

    @staticmethod
    def backward(ctx: Any, grad_beliefs: Any) -> Any:
        grad_pairs, grad_local = lbp_kernels.max_marginals_backward(
            _array(grad_beliefs), *ctx.state
        )
        return torch.from_numpy(grad_pairs), torch.from_numpy(grad_local), None, None, None


pair_scores = _PairScores.apply
f_global = _FGlobal.apply
max_marginals = _MaxMarginals.apply
