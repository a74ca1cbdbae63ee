"""The GPU backend beside DGL-KE's step in plain torch.

It needs only `kg/`, `kgel_common/`, numpy, torch and Triton.

    python -m benchmarks.transe_gpu

With TRITON_INTERPRET=1 it runs a toy size on the CPU, which checks the script and times nothing.
"""

import os

import torch
from torch.nn import functional

from benchmarks.common import show, skewed_graph, timed
from kg.backends.gpu.backend import GpuBackend
from kg.backends.interface import TrainingState
from kg.backends.plain import PlainBackend
from kg.config import ADAGRAD_EPSILON, TransEConfig

LEARNING_RATE = 0.02
"""About the default. It has no bearing on the time."""
REPEATS = 3
"""The shortest time counts, which leaves out the first call's compiling."""
RANKED_QUERIES = 2000
FB15K237_SIZE = (14_541, 237)
"""Its entities and relations."""


def plain_epoch(state, rate):
    """Train with chunked negatives through `cdist`, the adversarial loss and row-wise Adagrad."""
    config = state.config
    table = state.table
    order = torch.randperm(len(state.triples), device=table.device)
    for step, batch in enumerate(state.triples[order].split(config.batch_size)):
        negatives = torch.randint(state.entities, (len(batch),), device=table.device)
        ids = batch[:, 0], batch[:, 1] + state.entities, batch[:, 2], negatives
        rows = [table[block].requires_grad_() for block in ids]
        head, relation, tail, others = rows
        queries = head + relation if step % 2 else tail - relation
        shape = -1, config.negatives, config.dim
        positive = config.gamma - (head + relation - tail).norm(1, dim=1)
        negative = config.gamma - torch.cdist(queries.view(shape), others.view(shape), p=1)
        weights = (config.temperature * negative).softmax(-1).detach()
        negative_term = (weights * functional.logsigmoid(-negative)).sum(-1).mean()
        (-(functional.logsigmoid(positive).mean() + negative_term) / 2).backward()
        for block, row in zip(ids, rows, strict=True):
            state.accumulators.index_add_(0, block, row.grad.square().mean(1))
            scale = state.accumulators[block, None].sqrt() + ADAGRAD_EPSILON
            table.index_add_(0, block, -rate * row.grad / scale)
    return table.sum().item()


def seconds_of(function):
    """Return the shortest time of some calls."""
    return timed(function, REPEATS)[0]


def compare(device, config, graph):
    """Print the speed of an epoch and of ranking's distances, with the kernels and without."""
    kernels = GpuBackend(device)
    plain = PlainBackend(device)
    rows = graph.entities + graph.relations

    def new_state():
        table = (torch.rand(rows, config.dim, device=device) - 0.5) / 20
        triples = kernels.put(graph.train)
        return TrainingState(config, graph.entities, table, table.new_zeros(rows), triples)

    state = new_state()
    plain_state = new_state()
    ours = len(graph.train) / seconds_of(lambda: kernels.train_epoch(state, 1, LEARNING_RATE))
    peer = len(graph.train) / seconds_of(lambda: plain_epoch(plain_state, LEARNING_RATE))
    show(f"Batch {config.batch_size:,}", ours, peer, "triples/s", True)

    def ranking_milliseconds(backend):
        queries = state.table[:RANKED_QUERIES]
        return 1000 * seconds_of(lambda: backend.distances(queries, state.table, 1).sum().item())

    ours = ranking_milliseconds(kernels)
    peer = ranking_milliseconds(plain)
    show("  distances to every entity", ours, peer, "ms")
    print(f"  on {kernels.name}")


if __name__ == "__main__":
    if os.environ.get("TRITON_INTERPRET") == "1":
        compare("cpu", TransEConfig(dim=8, batch_size=8, negatives=4), skewed_graph(20, 2, 16))
    else:
        for size in (1024, 16_384):
            settings = TransEConfig(negatives=256, batch_size=size)
            compare("cuda", settings, skewed_graph(*FB15K237_SIZE, 16 * 16_384))
