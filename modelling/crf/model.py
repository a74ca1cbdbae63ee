"""Training and prediction with the network."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import torch

from kg.backend import open_backend, pick_device
from kg.checkpoint import Checkpoint, State
from kg.errors import ModelError
from modelling import metrics
from modelling.config import LinkerConfig
from modelling.corpus import Corpus
from modelling.crf.blocks import Block, Prepared
from modelling.crf.network import Network
from modelling.graph_scores import GraphScores
from modelling.knowledge import Knowledge
from modelling.model import Epoch, Fit, Lesson, Weights, choose

AVERAGED = 20
"""How many points of an epoch its weights are averaged over."""


class Crf:
    def __init__(self, config: LinkerConfig, knowledge: Knowledge, seed: int, device: str) -> None:
        if knowledge.words.dim != knowledge.entity_vectors.dim:
            raise ModelError(
                f"word vectors have {knowledge.words.dim} dimensions and entity vectors "
                f"{knowledge.entity_vectors.dim}: they must share one space"
            )
        self.config, self.knowledge, self.seed = config, knowledge, seed
        self.device = torch.device(pick_device(device))
        self.graph = None
        if config.uses_transe:
            shuffle = seed if config.shuffle_graph else None
            self.graph = GraphScores(knowledge, open_backend(device), shuffle)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = Network(config, knowledge).to(self.device)

    def load(self, weights: Weights) -> None:
        self.network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def score(self, corpus: Corpus) -> pa.Table:
        prepared = self._prepare(corpus)
        with _one_thread():
            return self._score(prepared, prepared.blocks(self.device))

    def fit(self, lesson: Lesson) -> Fit:
        blocks = [
            block
            for corpus in lesson.training
            for block in self._prepare(corpus, training=True).blocks(self.device)
        ]
        if not blocks:
            raise ModelError("no training mention has its gold entity among its candidates")
        checks = [(p, list(p.blocks(self.device))) for p in map(self._prepare, lesson.validation)]
        optimizer = torch.optim.Adam(self.network.parameter_groups(), fused=True)
        owner = repr((self.config, self.seed, [len(block.owner) for block in blocks]))
        store = Checkpoint(lesson.checkpoint, owner, lesson.checkpoint_seconds)
        best, curve = self._restore(store.load(), optimizer)

        with _one_thread():
            while (rate := next_rate(self.config, curve)) is not None:
                started = time.perf_counter()
                loss, mean = self._train_epoch(blocks, optimizer, rate, len(curve) + 1)
                seconds, last = time.perf_counter() - started, self._weights()
                self.load(mean)
                curve.append(Epoch(len(curve) + 1, loss, self._validate(checks), rate, seconds))
                self.load(last)
                if best_epoch(curve) == len(curve):
                    best = mean
                store.save_if_due(lambda best=best: self._state(best, curve, optimizer))  # type: ignore[misc]
                lesson.report(curve[-1])
        self.load(best)
        return Fit(best, curve, best_epoch(curve))

    def _prepare(self, corpus: Corpus, training: bool = False) -> Prepared:
        return Prepared(corpus, self.knowledge, self.config, self.graph, training)

    def _score(self, prepared: Prepared, blocks: Iterable[Block]) -> pa.Table:
        self.network.eval()
        scores = np.full(len(prepared.lists.mention), np.nan)
        with torch.inference_mode():
            for block in blocks:
                scores[block.places] = self.network(block).cpu().numpy()
        return prepared.lists.table(score=pa.array(scores, mask=np.isnan(scores)))

    def _train_epoch(
        self, blocks: list[Block], optimizer: torch.optim.Optimizer, rate: float, epoch: int
    ) -> tuple[float, Weights]:
        """The mean loss, and the mean of the weights along the way, which is steadier than any."""
        self.network.train()
        for group in optimizer.param_groups:
            group["lr"] = rate * group["boost"]
        torch.manual_seed(self.seed * 1_000_003 + epoch)
        losses, stops = [], []
        for step, at in enumerate(torch.randperm(len(blocks)).tolist(), 1):
            optimizer.zero_grad()
            loss = self.network.loss(blocks[at])
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
            if (len(blocks) - step) % math.ceil(len(blocks) / AVERAGED) == 0:
                stops.append(self._weights())
        mean = torch.stack(losses).mean().item()
        if not math.isfinite(mean):
            raise ModelError(
                f"training diverged in epoch {epoch}: lower learning_rate from {rate:g}"
            )
        return mean, {name: np.mean([stop[name] for stop in stops], 0) for name in stops[0]}

    def _validate(self, checks: list[tuple[Prepared, list[Block]]]) -> float | None:
        if not checks:
            return None
        totals = sum(
            metrics.counts(p.corpus, choose(self._score(p, blocks), len(p.corpus))).sum(axis=0)
            for p, blocks in checks
        )
        return float(metrics.from_counts(np.asarray(totals))["micro_f1"])

    def _weights(self) -> Weights:
        return {
            name: value.cpu().numpy().copy() for name, value in self.network.state_dict().items()
        }

    def _state(self, best: Weights, curve: list[Epoch], optimizer: torch.optim.Optimizer) -> State:
        parts = {"best": best, "last": self._weights()} | {
            str(number): {name: value.cpu().numpy() for name, value in moments.items()}
            for number, moments in optimizer.state_dict()["state"].items()
        }
        arrays = {f"{part}:{name}": a for part, named in parts.items() for name, a in named.items()}
        return {"curve": [asdict(epoch) for epoch in curve]}, arrays

    def _restore(
        self, saved: State | None, optimizer: torch.optim.Optimizer
    ) -> tuple[Weights, list[Epoch]]:
        if saved is None:
            return {}, []
        facts, arrays = saved
        parts: dict[str, Weights] = {}
        for key, array in arrays.items():
            part, name = key.split(":")
            parts.setdefault(part, {})[name] = array
        best = parts.pop("best")
        self.load(parts.pop("last"))
        moments = {
            int(number): {name: torch.tensor(array) for name, array in named.items()}
            for number, named in parts.items()
        }
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return best, [Epoch(**epoch) for epoch in facts["curve"]]


def best_epoch(curve: list[Epoch]) -> int:
    """The first epoch with the top validation score; the last, if nothing was validated."""
    if curve[-1].micro_f1 is None:
        return len(curve)
    return max(curve, key=lambda epoch: epoch.micro_f1 or 0).epoch


def next_rate(config: LinkerConfig, curve: list[Epoch]) -> float | None:
    """The next epoch's learning rate, or None to stop. The rate drops once."""
    if not curve:
        return config.learning_rate
    waited, last = len(curve) - best_epoch(curve), curve[-1]
    if len(curve) >= config.epochs or waited >= config.patience:
        return None
    reached = config.drop_at is not None and (last.micro_f1 or 0) >= config.drop_at
    if waited >= config.drop_after or reached:
        return config.learning_rate * config.drop_factor
    return last.learning_rate


@contextmanager
def _one_thread() -> Iterator[None]:
    """A block's operations are too small to share out, and one thread gives one result."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
