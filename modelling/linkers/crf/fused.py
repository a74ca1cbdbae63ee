"""`modelling.linkers.crf.formula` for the CPU: the same functions, on compiled kernels."""

from typing import Any

import torch
from torch import Tensor

from modelling.linkers.crf import lbp_kernels, pair_kernels


def _arrays(*tensors: Tensor) -> Any:
    return tuple(tensor.detach().contiguous().numpy() for tensor in tensors)


class _PairScores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        ctx.inputs = _arrays(*inputs)
        return torch.from_numpy(pair_kernels.pair_scores(*ctx.inputs))

    @staticmethod
    def backward(ctx: Any, *slope: Tensor) -> Any:
        found = pair_kernels.pair_scores_backward(*_arrays(*slope), *ctx.inputs)
        return *map(torch.from_numpy, found), None, None


class _Global(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, wiki: Tensor, graph: Tensor, layers: Tensor, mentions: int) -> Tensor:
        ctx.inputs = *_arrays(wiki, graph, layers), mentions
        return torch.from_numpy(pair_kernels.f_global(*ctx.inputs))

    @staticmethod
    def backward(ctx: Any, *slope: Tensor) -> Any:
        on_wiki, on_layers = pair_kernels.f_global_backward(*_arrays(*slope), *ctx.inputs)
        return torch.from_numpy(on_wiki), None, torch.from_numpy(on_layers), None


class _MaxMarginals(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, pairs: Tensor, local: Tensor, offsets: Tensor, rounds: int, damping: float
    ) -> Tensor:
        table, scores, starts = _arrays(pairs, local, offsets)
        beliefs, messages, voters = lbp_kernels.max_marginals(
            table, scores, starts, rounds, damping
        )
        ctx.state = starts, messages, voters, damping
        return torch.from_numpy(beliefs)

    @staticmethod
    def backward(ctx: Any, *slope: Tensor) -> Any:
        found = lbp_kernels.max_marginals_backward(_arrays(*slope)[0], *ctx.state)
        return *map(torch.from_numpy, found), None, None, None


pair_scores = _PairScores.apply
f_global = _Global.apply
max_marginals = _MaxMarginals.apply
