"""TransE's training, ranking and pair scores, beside the CPU's kernels and plain torch."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from benchmarks.common import skewed_graph, timed
from benchmarks.gpu.row import Row, compared, scaled
from kg.backends import open_backend, open_training_backend
from kg.backends.cpu.backend import CpuBackend
from kg.backends.gpu.trial import step_error
from kg.backends.interface import Backend, TrainingState
from kg.backends.plain import PlainBackend
from kg.config import ADAGRAD_EPSILON, TransEConfig
from kg.graph import Graph
from kg.pairs import PairScorer
from kg.ranking import Ranker
from kg.vectors import Vectors
from kgel_common.arrays import padded
from kgel_common.devices import MAX_TRIAL_ERROR

FB15K237 = (14_541, 237)
"""Its entities and relations. Such a table stays in a large GPU's cache."""
LARGE = (1_000_000, 1_000)
"""This one does not."""
EPOCH_TRIPLES = 1 << 18
"""About as many as FB15k-237 has."""
EPOCHS = {
    "L1, 256 negatives": (FB15K237, TransEConfig(negatives=256)),
    "L1, 64 negatives": (FB15K237, TransEConfig()),
    "L2, 256 negatives": (FB15K237, TransEConfig(negatives=256, norm=2)),
    "batches of 16,384": (FB15K237, TransEConfig(negatives=256, batch_size=16_384)),
    "1M entities, 200 dimensions": (LARGE, TransEConfig(negatives=128, dim=200)),
}
REPEATS = 3
"""The shortest time counts, which leaves out what a first call compiles."""
TOY_SIDE = 8
"""However small the size, there are so many dimensions, negatives and ranked triples."""
RANKED_TRIPLES = 10_000
PAIRS = 500_000
SUM_TOLERANCE = 1e-4
"""Float32 sums in another order, which may also swap two near neighbours' ranks."""


def training(size: float) -> Iterator[Row]:
    """Check a step against the formula, and time an epoch, in several settings."""
    for name, (shape, settings) in EPOCHS.items():
        config = _scaled_config(settings, size)
        graph = _graph(shape, config, size)
        backend = open_training_backend("cuda", graph, config)
        yield Row(
            f"TransE epoch: {name}",
            step_error(backend, config),
            MAX_TRIAL_ERROR,
            _epoch_seconds(CpuBackend(), graph, config),
            _epoch_seconds(backend, graph, config),
            _dglke_seconds(graph, config),
        )


def ranking(size: float) -> Iterator[Row]:
    """Check and time filtered ranking and pair scores, for L1."""
    config = _scaled_config(TransEConfig(), size)
    graph = _graph(FB15K237, config, size)
    table = _random_table(graph, config)
    vectors = Vectors(table[: graph.entities], table[graph.entities :], config.norm, config.gamma)
    triples = graph.train[: scaled(RANKED_TRIPLES, size**2, least=TOY_SIDE)]
    pair_count = scaled(PAIRS, size**2)
    pairs = np.random.default_rng(0).integers(graph.entities, size=(2, pair_count))

    def ranks(backend: Backend) -> np.ndarray:
        sides = [backend.put(padded(side)) for side in (vectors.entities, vectors.relations)]
        return Ranker(graph, triples, backend).ranks(*sides, config.norm)

    def scores(backend: Backend) -> np.ndarray:
        return PairScorer(vectors, backend)(*pairs)

    backends = {device: open_backend(device) for device in ("cpu", "cuda")}
    for name, work in [
        (f"TransE: ranking {len(triples):,} triples", ranks),
        (f"TransE: {pair_count:,} pair scores", scores),
    ]:
        row = compared(name, SUM_TOLERANCE, lambda device, work=work: work(backends[device]))
        plain_seconds, _ = timed(partial(work, PlainBackend("cuda")), REPEATS)
        yield replace(row, plain_seconds=plain_seconds)


def dglke_epoch(state: TrainingState) -> float:
    """Train as DGL-KE does: shared negatives, the adversarial loss and row-wise Adagrad.

    Unlike DGL-KE, it samples on the GPU too, and waits for it only at the end.
    """
    config = state.config
    table = state.table
    in_chunks = (-1, config.negatives, config.dim)
    order = torch.randperm(len(state.triples), device=table.device)
    for step, batch in enumerate(state.triples[order].split(config.batch_size)):
        negatives = torch.randint(state.entities, (len(batch),), device=table.device)
        ids = batch[:, 0], batch[:, 1] + state.entities, batch[:, 2], negatives
        rows = [table[block].requires_grad_() for block in ids]
        head, relation, tail, others = rows
        queries = head + relation if step % 2 else tail - relation
        positive = config.gamma - (head + relation - tail).norm(config.norm, dim=1)
        distances = torch.cdist(queries.view(in_chunks), others.view(in_chunks), config.norm)
        negative = config.gamma - distances
        weights = (config.temperature * negative).softmax(-1).detach()
        negative_term = (weights * functional.logsigmoid(-negative)).sum(-1).mean()
        (-(functional.logsigmoid(positive).mean() + negative_term) / 2).backward()
        for block, row in zip(ids, rows, strict=True):
            state.accumulators.index_add_(0, block, row.grad.square().mean(1))
            scale = state.accumulators[block, None].sqrt() + ADAGRAD_EPSILON
            table.index_add_(0, block, -config.initial_learning_rate * row.grad / scale)
    return table[0].sum().item()


def _epoch_seconds(backend: Backend, graph: Graph, config: TransEConfig) -> float:
    state = _state(backend, graph, config, padded(_random_table(graph, config)))
    return timed(lambda: backend.train_epoch(state, 1, config.initial_learning_rate), REPEATS)[0]


def _dglke_seconds(graph: Graph, config: TransEConfig) -> float:
    state = _state(PlainBackend("cuda"), graph, config, _random_table(graph, config))
    return timed(lambda: dglke_epoch(state), REPEATS)[0]


def _state(
    backend: Backend, graph: Graph, config: TransEConfig, table: np.ndarray
) -> TrainingState:
    arrays = table, np.zeros(len(table), np.float32), graph.train
    return TrainingState(config, graph.entities, *map(backend.put, arrays))


def _random_table(graph: Graph, config: TransEConfig) -> np.ndarray:
    """Return vectors that lie about a margin apart."""
    shape = (graph.entities + graph.relations, config.dim)
    centred = np.random.default_rng(0).random(shape, np.float32) - 0.5
    return centred * (2 * config.gamma / config.dim)


def _scaled_config(config: TransEConfig, size: float) -> TransEConfig:
    """Return smaller settings, whose batches are still whole chunks, as DGL-KE's must be."""
    negatives = scaled(config.negatives, size, least=TOY_SIDE)
    return replace(
        config,
        dim=scaled(config.dim, size, least=TOY_SIDE),
        negatives=negatives,
        batch_size=negatives * scaled(config.batch_size // config.negatives, size),
    )


def _graph(shape: tuple[int, int], config: TransEConfig, size: float) -> Graph:
    """Return a made-up graph whose triples are whole batches."""
    entities, relations = shape
    triples = config.batch_size * scaled(EPOCH_TRIPLES // config.batch_size, size**2)
    return skewed_graph(scaled(entities, size), scaled(relations, size), triples)
