"""The GPU backend beside DGL-KE's step in plain torch. Needs only `kg/`, numpy, torch and Triton.

    python -m benchmarks.transe_gpu

With TRITON_INTERPRET=1 it runs a toy size on the CPU, which checks the script and times nothing.
"""

import os

import torch
from torch.nn import functional

from benchmarks.common import show, skewed_graph, timed
from kg.backends.gpu.backend import TorchBackend
from kg.backends.interface import Learner
from kg.config import TransEConfig


def plain_epoch(learner, rate):
    """Chunked negatives through `cdist`, the self-adversarial loss, and sparse row-wise Adagrad."""
    config, table = learner.config, learner.table
    order = torch.randperm(len(learner.triples), device=table.device)
    for step, batch in enumerate(learner.triples[order].split(config.batch_size)):
        negatives = torch.randint(learner.entities, (len(batch),), device=table.device)
        ids = batch[:, 0], batch[:, 1] + learner.entities, batch[:, 2], negatives
        head, relation, tail, others = rows = [table[some].requires_grad_() for some in ids]
        queries = head + relation if step % 2 else tail - relation
        shape = -1, config.negatives, config.dim
        positive = config.gamma - (head + relation - tail).norm(1, dim=1)
        negative = config.gamma - torch.cdist(queries.view(shape), others.view(shape), p=1)
        weights = (config.temperature * negative).softmax(-1).detach()
        fooled = (weights * functional.logsigmoid(-negative)).sum(-1).mean()
        (-(functional.logsigmoid(positive).mean() + fooled) / 2).backward()
        for some, row in zip(ids, rows, strict=True):
            learner.squares.index_add_(0, some, row.grad.square().mean(1))
            table.index_add_(
                0, some, -rate * row.grad / (learner.squares[some, None].sqrt() + 1e-10)
            )
    return table.sum().item()


def compare(device, config, graph):
    ours, plain = TorchBackend(device), TorchBackend(device, use_triton=False)
    rows = graph.entities + graph.relations

    def learner():
        table = (torch.rand(rows, config.dim, device=device) - 0.5) / 20
        return Learner(config, graph.entities, table, table.new_zeros(rows), ours.put(graph.train))

    a, b = learner(), learner()
    seconds = (
        timed(lambda: ours.train_epoch(a, 1, 0.02), 3)[0],
        timed(lambda: plain_epoch(b, 0.02), 3)[0],
    )
    show(
        f"Batch {config.batch_size:,}", *(len(graph.train) / s for s in seconds), "triples/s", True
    )
    seconds = [
        timed(
            lambda backend=backend: backend.distances(a.table[:2000], a.table, 1).sum().item(), 3
        )[0]
        for backend in (ours, plain)
    ]
    show("  distances to every entity", *(1000 * s for s in seconds), "ms")
    print(f"  on {ours.name}")


if __name__ == "__main__":
    if os.environ.get("TRITON_INTERPRET") == "1":
        compare("cpu", TransEConfig(dim=8, batch_size=8, negatives=4), skewed_graph(20, 2, 16))
    else:
        for size in (1024, 16_384):
            settings = TransEConfig(negatives=256, batch_size=size)
            compare("cuda", settings, skewed_graph(14_541, 237, 16 * 16_384))
