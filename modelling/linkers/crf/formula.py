"""The model's steps over every two candidates, in plain torch.

These run on a GPU. On the CPU, `modelling.linkers.crf.fused` computes the same, faster.
"""

import torch
from torch import Tensor


def pair_scores(similarity: Tensor, weights: Tensor, entity: Tensor, owner: Tensor) -> Tensor:
    """Equation 8: the relations' scores of two entities, weighted for their two mentions.

    `similarity[k]` is over distinct entities, and `weights[k]` over mentions.
    """
    return (similarity[:, entity][:, :, entity] * weights[:, owner][:, :, owner]).sum(0)


def f_global(wiki: Tensor, graph: Tensor, layers: Tensor, mentions: int) -> Tensor:
    """Equation 15: a two-layer network over both pair scores, added to the first.

    Attention makes each wiki score shrink as a document grows. The network sees it with that
    undone, and its output is shrunk alike, so the graph weighs the same in any document.
    The rows of `layers` are the weights of wiki and graph, the biases, and the output weights.
    """
    hidden = (wiki * mentions)[..., None] * layers[0] + graph[..., None] * layers[1] + layers[2]
    return wiki + hidden.relu() @ layers[3] / mentions


def max_marginals(
    pairs: Tensor, local: Tensor, offsets: Tensor, rounds: int, damping: float
) -> Tensor:
    """Equation 16: max-product loopy belief propagation. Returns unnormalised log beliefs.

    `messages[x, j]` is what mention j says of candidate x. Messages are normalised over each
    mention's candidates and damped as probabilities.
    """
    count, sizes = len(offsets) - 1, offsets.diff()
    owner = torch.repeat_interleave(sizes, output_size=len(local))
    steps = torch.arange(int(sizes.max()), device=local.device)
    filled = steps < sizes[:, None]
    slots = torch.where(filled, offsets[:-1, None] + steps, offsets[:-1, None])
    from_others = owner[:, None] != torch.arange(count, device=local.device)

    messages = local.new_zeros(len(local), count)
    for _ in range(rounds):
        without_receiver = (local + messages.sum(1))[:, None] - messages
        best = (pairs.T + without_receiver[:, owner].T)[:, slots].max(2).values
        fresh = best[slots].masked_fill(~filled[..., None], -torch.inf).softmax(1)[filled]
        messages = (damping * fresh + (1 - damping) * messages.exp()).log() * from_others
    return local + messages.sum(1)
