"""The model's steps over every pair of candidates, in plain torch.

These run on a GPU. On the CPU, `modelling.linkers.crf.fused` computes the same, faster. Here the
`mentions` and `candidates` of a shape include the padding mention and its candidate.
"""

import torch
from torch import Tensor

# The rows of f_global's `layers`: the weights of its two inputs, its biases, its output weights.
# Saved models have them in this order.
WIKI = 0
GRAPH = 1
BIAS = 2
OUTPUT = 3
GLOBAL_ROWS = 4


def pair_scores(similarity: Tensor, weights: Tensor, entity: Tensor, owner: Tensor) -> Tensor:
    """Return each pair's score (equation 8), [candidates, candidates].

    It is the sum over the relations of the two entities' `similarity`, [relations, entities,
    entities], times the two mentions' `weights`, [relations, mentions, mentions]. `entity` and
    `owner` are each candidate's entity and mention.
    """
    return (similarity[:, entity][:, :, entity] * weights[:, owner][:, :, owner]).sum(0)


def f_global(wiki: Tensor, graph: Tensor, layers: Tensor, mentions: int) -> Tensor:
    """Return `wiki` plus a two-layer network over both pair scores (equation 15).

    `wiki`, `graph` and the result are [candidates, candidates], and `layers` is [4, hidden].

    Attention makes each wiki score shrink as a document grows. The network sees it with that
    undone, and its output is shrunk alike, so the graph weighs the same in any document.
    """
    from_wiki = (wiki * mentions)[..., None] * layers[WIKI]
    hidden = from_wiki + graph[..., None] * layers[GRAPH] + layers[BIAS]
    return wiki + hidden.relu() @ layers[OUTPUT] / mentions


def max_marginals(
    pairs: Tensor, local: Tensor, offsets: Tensor, rounds: int, damping: float
) -> Tensor:
    """Return unnormalised log beliefs by max-product loopy belief propagation (equation 16).

    `pairs` is [candidates, candidates], `offsets` is [mentions + 1], and `local` and the result
    are [candidates]. `messages[x, j]` is what mention j says of candidate x. Messages are
    normalised over each mention's candidates, and damped as probabilities.
    """
    sizes = offsets.diff()
    owner = torch.repeat_interleave(sizes, output_size=len(local))
    position = torch.arange(int(sizes.max()), device=local.device)
    is_filled = position < sizes[:, None]
    slots = torch.where(is_filled, offsets[:-1, None] + position, offsets[:-1, None])
    is_own = owner[:, None] == torch.arange(len(sizes), device=local.device)

    messages = local.new_zeros(len(local), len(sizes))
    for _ in range(rounds):
        without_receiver = (local + messages.sum(1))[:, None] - messages
        best = (pairs.T + without_receiver[:, owner].T)[:, slots].max(2).values
        fresh = best[slots].masked_fill(~is_filled[..., None], -torch.inf).softmax(1)[is_filled]
        messages = (damping * fresh + (1 - damping) * messages.exp()).log().masked_fill(is_own, 0)
    return local + messages.sum(1)
