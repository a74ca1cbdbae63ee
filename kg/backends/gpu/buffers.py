"""The arrays through which the kernels of a step hand on their results.

A batch has `places`, as many for each chunk as a chunk has negatives. Place `p` holds one negative,
and triple `p` of the batch if there is one. So it names up to four rows of the table, one in each
of its `ROLES`, and each such pair of a role and a place is a slot.

A row that fills several slots is updated once. One of those slots becomes its owner, and the
gradients of them all are added up there.
"""

from typing import NamedTuple

import torch
import triton.language as tl
from torch import Tensor

from kg.config import TransEConfig

# The roles. A query starts from its anchor, which is the head if tails are corrupted.
ANCHOR = tl.constexpr(0)
RELATION = tl.constexpr(1)
ANSWER = tl.constexpr(2)
NEGATIVE = tl.constexpr(3)
ROLES = tl.constexpr(4)

NO_ROW = tl.constexpr(-1)
"""Fills the slots that a short batch leaves empty."""


class Buffers(NamedTuple):
    """All that a step reads or writes on the device, apart from the `TrainingState`."""

    seed: Tensor
    """The epoch's. It is on the device, as the next two are, so that a CUDA graph can be reused."""
    step: Tensor
    """How many steps of the epoch are done."""
    learning_rate: Tensor
    slot_rows: Tensor
    """`[ROLES, places]`: the row of the table in each slot."""
    owners: Tensor
    """`[entities + relations]`: the slot that owns each row. Only this step's rows are current."""
    queries: Tensor
    """`[places, width]`: head + relation, or tail - relation."""
    negatives: Tensor
    """`[places, width]`"""
    negatives_transposed: Tensor
    """`[chunks, width, negatives]`"""
    directions: Tensor
    """`[places, width]`: the gradient on the query of its distance to its answer."""
    positives: Tensor
    """`[places]`: that distance, and later the gradient of the loss on it."""
    distances: Tensor
    """`[places, negatives]`: from a query to its negatives, and later the weight of each pair."""
    gradients: Tensor
    """`[ROLES * places, width]`: the sums, in the owners' slots. They are zero between steps."""
    losses: Tensor
    """`[places]`: sums over the epoch so far."""


def new_buffers(
    config: TransEConfig, triples: int, rows: int, width: int, device: torch.device
) -> Buffers:
    """Return zeroed buffers for training a table of `[rows, width]` on so many triples."""
    _, chunks, negatives = config.sample_shape(triples)
    places = chunks * negatives

    def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=device)

    return Buffers(
        seed=zeros(1, dtype=torch.int64),
        step=zeros(1, dtype=torch.int64),
        learning_rate=zeros(1),
        slot_rows=zeros(ROLES.value, places, dtype=torch.int64),
        owners=zeros(rows, dtype=torch.int32),
        queries=zeros(places, width),
        negatives=zeros(places, width),
        negatives_transposed=zeros(chunks, width, negatives),
        directions=zeros(places, width),
        positives=zeros(places),
        distances=zeros(places, negatives),
        gradients=zeros(ROLES.value * places, width),
        losses=zeros(places, dtype=torch.float64),
    )
