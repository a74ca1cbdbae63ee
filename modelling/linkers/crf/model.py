"""Training and prediction with the network."""

import math
import time
from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
import torch

from kg.backends import open_backend
from kgel_common.checkpoint import Checkpoint, State
from kgel_common.devices import pick_device
from kgel_common.errors import ModelError
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import softmax
from modelling.evaluation import metrics
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.crf.blocks import Block, Prepared
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.graph_scores import GraphScores
from modelling.linkers.crf.network import Network
from modelling.linkers.interface import LinkerModel, Metadata, TrainingResult
from modelling.training.curve import Epoch, best_epoch, describe
from modelling.training.data import TrainingData
from modelling.training.torch_state import (
    moments_of,
    one_thread,
    put_moments,
    put_weights,
    weights_of,
)
from modelling.training.weights import Weights, joined, split

AVERAGED = 20
"""How many points of an epoch its weights are averaged over."""
TEMPERATURES = np.geomspace(0.1, 10, 21)
"""In margins."""


class Crf(LinkerModel):
    config: CrfConfig

    def __init__(
        self, config: CrfConfig, knowledge: KnowledgeStore, seed: int, device: str
    ) -> None:
        if knowledge.words.dim != knowledge.entity_vectors.dim:
            raise ModelError(
                f"word vectors have {knowledge.words.dim} dimensions and entity vectors "
                f"{knowledge.entity_vectors.dim}: they must share one space"
            )
        self.config, self.knowledge, self.seed = config, knowledge, seed
        self.device = torch.device(pick_device(device))
        self.graph, self.temperature = None, config.margin
        if "transe" in config.needs:
            shuffle = seed if config.shuffle_graph else None
            self.graph = GraphScores(knowledge, open_backend(device), shuffle)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = Network(config, knowledge).to(self.device)

    def load(self, weights: Weights, facts: Metadata) -> None:
        put_weights(self.network, weights)
        self.temperature = facts.get("temperature", self.temperature)

    def predict(self, corpus: Corpus) -> Predictions:
        prepared = self._prepare(corpus)
        with one_thread():
            return self._answer(prepared, prepared.blocks(self.device))

    def fit(self, lesson: TrainingData) -> TrainingResult:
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

        with one_thread():
            while (rate := next_rate(self.config, curve)) is not None:
                started = time.perf_counter()
                loss, mean = self._train_epoch(blocks, optimizer, rate, len(curve) + 1)
                seconds, last = time.perf_counter() - started, weights_of(self.network)
                put_weights(self.network, mean)
                score = metrics.micro_f1((p.corpus, self._answer(p, some)) for p, some in checks)
                curve.append(Epoch(len(curve) + 1, loss, score, rate, seconds))
                put_weights(self.network, last)
                if best_epoch(curve) == len(curve):
                    best = mean
                store.save_if_due(lambda best=best: self._state(best, curve, optimizer))  # type: ignore[misc]
                lesson.report(len(curve), self.config.epochs, describe(curve[-1]))
            put_weights(self.network, best)
            self._calibrate(checks)
        return TrainingResult(best, curve, best_epoch(curve), {"temperature": self.temperature})

    def _prepare(self, corpus: Corpus, training: bool = False) -> Prepared:
        return Prepared(corpus, self.knowledge, self.config, self.graph, training)

    def _answer(self, prepared: Prepared, blocks: Iterable[Block]) -> Predictions:
        self.network.eval()
        scores = np.full(len(prepared.lists.mention), np.nan)
        with torch.inference_mode():
            for block in blocks:
                scores[block.places] = self.network(block).cpu().numpy()
        probability = softmax(scores / self.temperature, prepared.lists.mention)
        return Predictions(prepared.lists, scores, probability, np.zeros(len(prepared.corpus)))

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
                stops.append(weights_of(self.network))
        mean = torch.stack(losses).mean().item()
        if not math.isfinite(mean):
            raise ModelError(
                f"training diverged in epoch {epoch}: lower learning_rate from {rate:g}"
            )
        return mean, {name: np.mean([stop[name] for stop in stops], 0) for name in stops[0]}

    def _calibrate(self, checks: list[tuple[Prepared, list[Block]]]) -> None:
        """Choose the temperature at which validation's answers are as right as they are sure."""
        answered = [(p.corpus, self._answer(p, blocks)) for p, blocks in checks]
        correct = [metrics.is_correct(corpus, predictions) for corpus, predictions in answered]

        def brier(temperature: float) -> float:
            return sum(
                np.square(
                    softmax(a.score / temperature, a.lists.mention)[a.top[a.top >= 0]]
                    - right[a.top >= 0]
                ).sum()
                for (_, a), right in zip(answered, correct, strict=True)
            )

        if checks:
            self.temperature = min((self.config.margin * TEMPERATURES).tolist(), key=brier)

    def _state(self, best: Weights, curve: list[Epoch], optimizer: torch.optim.Optimizer) -> State:
        parts = {"best": best, "last": weights_of(self.network), "moments": moments_of(optimizer)}
        return {"curve": [asdict(epoch) for epoch in curve]}, joined(parts)

    def _restore(
        self, saved: State | None, optimizer: torch.optim.Optimizer
    ) -> tuple[Weights, list[Epoch]]:
        if saved is None:
            return {}, []
        facts, parts = saved[0], split(saved[1])
        put_weights(self.network, parts["last"])
        put_moments(optimizer, parts["moments"])
        return parts["best"], [Epoch(**epoch) for epoch in facts["curve"]]


def next_rate(config: CrfConfig, curve: list[Epoch]) -> float | None:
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
