"""RSVN: a linking network and a typing network, joined by the paper's Algorithm 1."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
import torch
from tokenizers import Tokenizer

from kgel_common.checkpoint import Checkpoint
from kgel_common.devices import pick_device
from kgel_common.errors import ModelError
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import maxima
from modelling.data.weights import Weights
from modelling.encoders.huggingface import from_settings, settings_of
from modelling.evaluation import metrics
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.interface import LinkerModel, Metadata, TrainingResult
from modelling.linkers.rsvn import encoder as encoders
from modelling.linkers.rsvn.config import RsvnConfig
from modelling.linkers.rsvn.flow import anisotropy
from modelling.linkers.rsvn.inputs import Input, InputBuilder
from modelling.linkers.rsvn.name_prior import log_odds, name_entity_counts
from modelling.linkers.rsvn.network import Network
from modelling.linkers.rsvn.tasks import LINKING, TYPING, TaskInputs, examples_for
from modelling.linkers.rsvn.training import RsvnTrainer
from modelling.training.curve import best_epoch
from modelling.training.data import TrainingData
from modelling.training.loop import train
from modelling.training.torch_state import put_weights, seeded, weights_of

SAMPLE_SIZE = 256
"""The inputs that initialise a flow and measure anisotropy: enough for means and deviations."""
EVEN_ODDS = 0.5
THRESHOLDS = sorted(
    np.linspace(0.05, 0.95, 19).round(2).tolist(), key=lambda value: abs(value - EVEN_ODDS)
)
"""What tuning tries. Of those that score alike, the first wins, which is nearest to even odds."""
CHECKPOINT_SECONDS = 120.0
"""Between two checkpoints, by default. One holds the encoders, and takes seconds to write."""
RESERVED_POSITIONS = 2
"""RoBERTa's position embeddings have so many that no token can use."""


class Rsvn(LinkerModel):
    """Scores each candidate with a cross-encoder, and gives a type to each mention that is NIL.

    It has no networks until `fit`, `initialise` or `load`. Its saved `metadata` has these keys:

    - `types`: the types of NIL mentions; and `labels`: their names as one text.
    - `links`: whether there is a linking network; and `threshold`: the score that a link needs.
    - `encoder`: the encoder's settings; and `tokenizer`: the tokenizer as JSON.
    - `record`: the name-entity counts of the name prior.
    """

    config: RsvnConfig

    def __init__(
        self, config: RsvnConfig, knowledge: KnowledgeStore, seed: int, device: str
    ) -> None:
        super().__init__(config, knowledge, seed, device)
        self.device = pick_device(device)

    def fit(self, data: TrainingData) -> TrainingResult:
        """Train with early stopping, and then tune the threshold if the settings ask for it."""
        training_corpora, validation_corpora = _split(data, self.config.held_out)
        self.initialise(training_corpora)
        training = [self.inputs_of(corpus, is_training=True) for corpus in training_corpora]
        validation = [self.inputs_of(corpus) for corpus in validation_corpora]
        samples = {task: self._sample(task, training) for task in self.networks}
        for task, network in self.networks.items():
            if network.flow:
                network.flow.initialise(network.eval().vectors_of(samples[task]))

        trainer = RsvnTrainer(
            self.networks, training, self.config, self.seed, lambda: self._validate(validation)[0]
        )
        owner = repr((self.config, self.seed, [len(corpus) for corpus in training_corpora]))
        interval = data.checkpoint_seconds or CHECKPOINT_SECONDS
        curve = train(trainer, Checkpoint(data.checkpoint, owner, interval), data.report)

        if self.config.threshold == "tuned":
            _, self.metadata["threshold"] = self._validate(validation)
        notes = {"threshold": self.metadata["threshold"], **self._anisotropies(samples)}
        weights = weights_of(self._module)
        return TrainingResult(weights, curve, best_epoch(curve), self.metadata, notes)

    def load(self, weights: Weights, metadata: Metadata) -> None:
        """Make the networks that `metadata` describes, and take up their weights."""
        with seeded(self.seed):
            self._assemble(metadata, from_settings(metadata["encoder"]))
        put_weights(self._module, weights)
        self._module.eval()

    def predict(self, corpus: Corpus) -> Predictions:
        """Link a mention to its best candidate if that reaches the threshold, or else type it."""
        return self._predict(self.inputs_of(corpus), self.metadata["threshold"])

    def initialise(self, training: Sequence[Corpus]) -> None:
        """Make the networks that these corpora call for, from the pretrained encoder."""
        types = _nil_types(training)
        has_links = any(corpus.is_gold.any() for corpus in training)
        if not has_links and len(types) < 2:
            raise ModelError("no training mention has its entity among its candidates, or a type")

        with seeded(self.seed):
            self._assemble(*self._pretrained(training, types, has_links))

    def inputs_of(self, corpus: Corpus, is_training: bool = False) -> TaskInputs:
        """Tokenise a corpus for both tasks."""
        biases = log_odds(corpus, self.metadata["record"], is_counted=is_training)
        types = self.metadata["types"]
        return TaskInputs(corpus, self.knowledge, self.builder, biases, types, self._type_names)

    def _pretrained(
        self, training: Sequence[Corpus], types: list[str], has_links: bool
    ) -> tuple[Metadata, encoders.Encoder]:
        """Return a new model's metadata, and the encoder that its networks start from."""
        texts = (text.as_py() for corpus in training for text in corpus.documents["text"])
        tokenizer, encoder = encoders.pretrained(self.config, texts, _entity_texts(self.knowledge))
        metadata = {
            "types": types,
            "labels": " ".join(self.knowledge.type_names(types)),
            "links": has_links,
            "threshold": EVEN_ODDS if self.config.threshold == "tuned" else self.config.threshold,
            "encoder": settings_of(encoder),
            "tokenizer": tokenizer.to_str(),
            "record": name_entity_counts(training) if self.config.name_prior else {},
        }
        return metadata, encoder

    def _assemble(self, metadata: Metadata, encoder: encoders.Encoder) -> None:
        """Make the input builder, and a network with its own copy of the encoder for each task."""
        config = self.config
        self.metadata = metadata
        positions = getattr(encoder.config, "max_position_embeddings", None)
        max_tokens = config.max_length if positions is None else positions - RESERVED_POSITIONS
        self.builder = InputBuilder(Tokenizer.from_str(metadata["tokenizer"]), config, max_tokens)
        [type_names] = self.builder.tokenise([metadata["labels"]])
        self._type_names = type_names if config.label_embedding else None

        self.networks: dict[str, Network] = {}
        if metadata["links"]:
            self.networks[LINKING] = Network(copy.deepcopy(encoder), config, 1)
        if len(metadata["types"]) > 1:
            self.networks[TYPING] = Network(copy.deepcopy(encoder), config, len(metadata["types"]))
        self._module = torch.nn.ModuleDict(self.networks).to(self.device)

    def _predict(self, inputs: TaskInputs, threshold: float) -> Predictions:
        """Score every candidate, and type the mentions whose best is below the threshold."""
        corpus = inputs.corpus
        score = np.zeros(len(corpus.lists.mention))
        if LINKING in self.networks:
            logits = self.networks[LINKING].predict(inputs.for_linking(range(len(score))))
            score = logits[:, 0].double().sigmoid().numpy()
        top_score = maxima(score, corpus.lists.mention, len(corpus), floor=0.0)

        type_index = np.zeros(len(corpus), np.int64)
        type_probability = np.ones(len(corpus))
        if TYPING in self.networks:
            nil = np.flatnonzero(top_score < threshold)
            likeliest = self.networks[TYPING].predict(inputs.for_typing(nil)).softmax(1).max(1)
            type_index[nil] = likeliest.indices.numpy()
            type_probability[nil] = likeliest.values.numpy()
        types = self.metadata["types"]
        return Predictions(
            corpus.lists,
            score=score,
            probability=score,
            nil_probability=1 - top_score,
            threshold=threshold,
            nil_types=[types[index] for index in type_index] if types else None,
            type_probability=type_probability,
        )

    def _validate(self, validation: Sequence[TaskInputs]) -> tuple[float | None, float]:
        """Return the best F1 of the thresholds that the settings allow, and that threshold."""
        is_tuned = self.config.threshold == "tuned"
        thresholds = THRESHOLDS if is_tuned else [self.metadata["threshold"]]
        # The highest threshold types every mention that is NIL at any of them.
        predicted = [
            (inputs.corpus, self._predict(inputs, max(thresholds))) for inputs in validation
        ]
        results = []
        for threshold in thresholds:
            score = metrics.micro_f1(
                (corpus, replace(predictions, threshold=threshold))
                for corpus, predictions in predicted
            )
            results.append((score, threshold))
        return max(results, key=lambda result: result[0] or 0)

    def _sample(self, task: str, training: Sequence[TaskInputs]) -> list[Input]:
        """Draw some of a task's training inputs."""
        random = np.random.default_rng(self.seed)
        examples = examples_for(task, training, random)
        return [examples[index].input for index in random.permutation(len(examples))[:SAMPLE_SIZE]]

    def _anisotropies(self, samples: dict[str, list[Input]]) -> dict[str, float]:
        """Measure each task's sentence vectors before and after its flow."""
        notes = {}
        for task, network in self.networks.items():
            vectors = network.vectors_of(samples[task])
            notes[f"{task}_anisotropy"] = anisotropy(vectors)
            if network.flow:
                notes[f"{task}_anisotropy_after_flow"] = anisotropy(network.flow(vectors).detach())
        return notes


def _nil_types(corpora: Sequence[Corpus]) -> list[str]:
    """Return the distinct types that the corpora's NIL mentions have, sorted."""
    types = set()
    for corpus in corpora:
        types.update(pc.list_flatten(corpus.mentions["nil_types"]).to_pylist())
    return sorted(types)


def _entity_texts(knowledge: KnowledgeStore) -> Iterator[str]:
    """Yield every entity's name, and then every entity's description."""
    for column in ("name", "description"):
        for batch in knowledge.scan_entities(column):
            yield from batch[column].fill_null("").to_pylist()


def _split(data: TrainingData, share: float) -> tuple[Sequence[Corpus], Sequence[Corpus]]:
    """Return the corpora to train on, and those to validate on.

    If there are none of the latter, a `share` of each training corpus's documents is held out. It
    is the same for every seed.
    """
    if data.validation:
        return data.training, data.validation
    training = []
    validation = []
    for corpus in data.training:
        count = len(corpus.documents)
        is_held_out = np.random.default_rng(0).permutation(count) < int(share * count)
        training.append(corpus.of_documents(~is_held_out))
        if is_held_out.any():
            validation.append(corpus.of_documents(is_held_out))
    return training, validation
