"""RSVN: a linking model and a typing model, joined by the paper's Algorithm 1."""

import copy
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pyarrow.compute as pc
import torch
from tokenizers import Tokenizer

from kgel_common.checkpoint import Checkpoint, State
from kgel_common.devices import pick_device
from kgel_common.errors import ModelError
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import maxima
from modelling.evaluation import metrics
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.interface import LinkerModel, Metadata, TrainingResult
from modelling.linkers.rsvn import encoder as encoders
from modelling.linkers.rsvn.config import RsvnConfig
from modelling.linkers.rsvn.flow import anisotropy
from modelling.linkers.rsvn.inputs import Input, Reader
from modelling.linkers.rsvn.name_prior import log_odds, record_of
from modelling.linkers.rsvn.network import Network
from modelling.linkers.rsvn.tasks import Tasks
from modelling.linkers.rsvn.training import Example, Trainer, batches, pace
from modelling.training.curve import Epoch, best_epoch, describe
from modelling.training.data import TrainingData
from modelling.training.torch_state import moments_of, put_moments, put_weights, weights_of
from modelling.training.weights import Weights, joined, split

SAMPLE = 256
"""Inputs that start the flow, and that anisotropy is measured on."""
THRESHOLDS = sorted(np.linspace(0.05, 0.95, 19).round(2).tolist(), key=lambda k: abs(k - 0.5))
CHECKPOINT_SECONDS = 120.0


@dataclass
class _Progress:
    curve: list[Epoch] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    """Of the steps taken in the epoch under way."""
    seconds: float = 0.0
    best: Weights = field(default_factory=dict)


class Rsvn(LinkerModel):
    config: RsvnConfig

    def __init__(
        self, config: RsvnConfig, knowledge: KnowledgeStore, seed: int, device: str
    ) -> None:
        self.config, self.knowledge, self.seed = config, knowledge, seed
        self.device = torch.device(pick_device(device))

    def load(self, weights: Weights, facts: Metadata) -> None:
        self._assemble(facts, encoders.from_settings(facts["encoder"]))
        put_weights(self.networks, weights)
        self.networks.eval()

    def predict(self, corpus: Corpus) -> Predictions:
        return self._answer(self.tasks(corpus), self.facts["threshold"])

    def tasks(self, corpus: Corpus, is_training: bool = False) -> Tasks:
        head_starts = log_odds(corpus, self.facts["record"], is_training)
        return Tasks(corpus, self.knowledge, self.reader, head_starts)

    def fit(self, lesson: TrainingData) -> TrainingResult:
        training, validation = _split(lesson, self.config.held_out)
        self.begin(training)
        taught = [self.tasks(corpus, is_training=True) for corpus in training]
        checks = [self.tasks(corpus) for corpus in validation]
        trainers = {name: Trainer(network) for name, network in self._by_task.items()}
        owner = repr((self.config, self.seed, [len(corpus) for corpus in training]))
        store = Checkpoint(
            lesson.checkpoint, owner, lesson.checkpoint_seconds or CHECKPOINT_SECONDS
        )
        samples = {task: self._sample(taught, task) for task in trainers}
        for task, network in self._by_task.items():
            if network.flow:
                network.flow.start_from(network.eval().vectors_of(samples[task]))
        progress = self._restore(store.load(), trainers)

        curve = progress.curve
        while not curve or (
            len(curve) < self.config.epochs
            and len(curve) - best_epoch(curve) < self.config.patience
        ):
            self._train_epoch(taught, trainers, progress, store, lesson)
            self.networks.eval()
            rate = self.config.learning_rate * pace((len(curve) + 0.5) / self.config.epochs)
            loss, score = float(np.mean(progress.losses)), self._validate(checks)[0]
            curve.append(Epoch(len(curve) + 1, loss, score, rate, progress.seconds))
            progress.losses, progress.seconds = [], 0.0
            if best_epoch(curve) == len(curve):
                progress.best = weights_of(self.networks, trained_only=True)
            lesson.report(len(curve), self.config.epochs, describe(curve[-1]))

        put_weights(self.networks, progress.best, strict=False)
        self.networks.eval()
        if self.config.threshold == "tuned":
            self.facts["threshold"] = self._validate(checks)[1]
        notes = {"threshold": self.facts["threshold"]}
        for task, network in self._by_task.items():
            vectors = network.vectors_of(samples[task])
            notes[f"{task}_anisotropy"] = anisotropy(vectors)
            if network.flow:
                notes[f"{task}_anisotropy_after_flow"] = anisotropy(network.flow(vectors).detach())
        return TrainingResult(
            weights_of(self.networks), curve, best_epoch(curve), self.facts, notes
        )

    def begin(self, training: Sequence[Corpus]) -> None:
        """Set up the networks that these corpora call for, with the encoder as it comes."""
        types = sorted(
            {t for c in training for t in pc.list_flatten(c.mentions["nil_types"]).to_pylist()}
        )
        links = any(corpus.is_gold.any() for corpus in training)
        if not links and len(types) < 2:
            raise ModelError("no training mention has its entity among its candidates, or a type")
        labels = " ".join(self.knowledge.type_names(types))
        texts = (text.as_py() for corpus in training for text in corpus.documents["text"])
        scans = (self.knowledge.scan_entities(name) for name in ("name", "description"))
        columns = (batch.column(0) for scan in scans for batch in scan)
        described = (text.as_py() or "" for column in columns for text in column)
        torch.manual_seed(self.seed)
        tokenizer, encoder = encoders.pretrained(self.config, texts, described)
        threshold = 0.5 if self.config.threshold == "tuned" else self.config.threshold
        facts = {"types": types, "labels": labels, "links": links, "threshold": threshold}
        facts |= {"encoder": encoders.settings_of(encoder), "tokenizer": tokenizer.to_str()}
        facts["record"] = record_of(training) if self.config.name_prior else {}
        self._assemble(facts, encoder)

    def _assemble(self, facts: Metadata, encoder: encoders.Encoder) -> None:
        self.facts, config = facts, self.config
        longest = getattr(encoder.config, "max_position_embeddings", config.max_length + 2) - 2
        self.reader = Reader(Tokenizer.from_str(facts["tokenizer"]), config, longest)
        self.labels = self.reader.tokens([facts["labels"]])[0] if config.label_embedding else None
        outputs = {"linking": 1} if facts["links"] else {}
        outputs |= {"typing": len(facts["types"])} if len(facts["types"]) > 1 else {}
        self._by_task = {
            task: Network(copy.deepcopy(encoder), config, count) for task, count in outputs.items()
        }
        self.networks = torch.nn.ModuleDict(self._by_task).to(self.device)

    def _answer(self, tasks: Tasks, threshold: float) -> Predictions:
        """Algorithm 1: the best candidate if it reaches the threshold, and otherwise a type."""
        lists, count, types = tasks.corpus.lists, len(tasks.corpus), self.facts["types"]
        score = np.zeros(len(lists.mention))
        if linker := self._by_task.get("linking"):
            score = linker.predict(tasks.pairs(range(len(score))))[:, 0].double().sigmoid().numpy()
        top = maxima(score, lists.mention, count, floor=0.0)
        chosen, sure = np.zeros(count, np.int64), np.ones(count)
        if typer := self._by_task.get("typing"):
            nil = np.flatnonzero(top < threshold)
            likeliest = typer.predict(tasks.typed(nil, self.labels)).softmax(1).max(1)
            sure[nil], chosen[nil] = likeliest.values.numpy(), likeliest.indices.numpy()
        nil_types = [types[at] for at in chosen] if types else None
        return Predictions(lists, score, score, 1 - top, threshold, nil_types, sure)

    def _validate(self, checks: list[Tasks]) -> tuple[float | None, float]:
        """The score, and the threshold that gives it."""
        options = THRESHOLDS if self.config.threshold == "tuned" else [self.facts["threshold"]]
        answered = [(tasks.corpus, self._answer(tasks, max(options))) for tasks in checks]
        scores = [
            metrics.micro_f1(
                (corpus, replace(predictions, threshold=k)) for corpus, predictions in answered
            )
            for k in options
        ]
        return max(zip(scores, options, strict=True), key=lambda pair: pair[0] or 0)

    def examples(
        self, taught: list[Tasks], task: str, random: np.random.Generator
    ) -> list[Example]:
        if task == "linking":
            return [example for tasks in taught for example in tasks.linking_examples(random)]
        types = self.facts["types"]
        return [e for tasks in taught for e in tasks.typing_examples(types, self.labels)]

    def _sample(self, taught: list[Tasks], task: str) -> list[Input]:
        random = np.random.default_rng(self.seed)
        examples = self.examples(taught, task, random)
        return [examples[at][0] for at in random.permutation(len(examples))[:SAMPLE]]

    def _train_epoch(
        self,
        taught: list[Tasks],
        trainers: dict[str, Trainer],
        progress: _Progress,
        store: Checkpoint,
        lesson: TrainingData,
    ) -> None:
        """Its steps follow from the seed and the epoch, so that it can go on after a kill."""
        config, epoch = self.config, len(progress.curve)
        random, steps = np.random.default_rng([self.seed, epoch]), []
        for task, trainer in trainers.items():
            made = batches(self.examples(taught, task, random), config.batch_size, random)
            shares = (epoch + (np.arange(len(made)) + 0.5) / len(made)) / config.epochs
            steps += [(trainer, *step) for step in zip(made, shares.tolist(), strict=True)]
        self.networks.train()
        for trainer, batch, done in steps[len(progress.losses) :]:
            started, number = time.perf_counter(), epoch * len(steps) + len(progress.losses)
            torch.manual_seed(self.seed * 1_000_003 + number)
            progress.losses.append(trainer.step(batch, done))
            progress.seconds += time.perf_counter() - started
            store.save_if_due(lambda: self._state(progress, trainers))
            detail = f"epoch {epoch + 1}, loss {np.mean(progress.losses[-50:]):.4f}"
            lesson.report(number + 1, config.epochs * len(steps), detail)

    def _state(self, progress: _Progress, trainers: dict[str, Trainer]) -> State:
        parts = {task: moments_of(trainer.optimizer) for task, trainer in trainers.items()}
        parts |= {"best": progress.best, "last": weights_of(self.networks, trained_only=True)}
        return asdict(replace(progress, best={})), joined(parts)

    def _restore(self, saved: State | None, trainers: dict[str, Trainer]) -> _Progress:
        if saved is None:
            return _Progress()
        facts, parts = saved[0], split(saved[1])
        put_weights(self.networks, parts["last"], strict=False)
        for task, trainer in trainers.items():
            put_moments(trainer.optimizer, parts.get(task, {}))
        curve = [Epoch(**epoch) for epoch in facts["curve"]]
        return _Progress(curve, facts["losses"], facts["seconds"], parts.get("best", {}))


def _split(lesson: TrainingData, share: float) -> tuple[Sequence[Corpus], Sequence[Corpus]]:
    """With no validation corpus, a slice of each training corpus, the same for every seed."""
    if lesson.validation:
        return lesson.training, lesson.validation
    training, validation = [], []
    for corpus in lesson.training:
        count = len(corpus.documents)
        held = np.random.default_rng(0).permutation(count) < int(share * count)
        training.append(corpus.of_documents(~held))
        validation += [corpus.of_documents(held)] if held.any() else []
    return training, validation
