"""The CRF as a linker: it trains its network, calibrates its scores, and predicts."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch

from kg.backends import open_backend
from kgel_common.checkpoint import Checkpoint
from kgel_common.devices import pick_device
from kgel_common.errors import ModelError
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import softmax
from modelling.data.weights import Weights
from modelling.evaluation import metrics
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.crf.blocks import Block
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.crf.graph_scores import GraphScores
from modelling.linkers.crf.network import Network
from modelling.linkers.crf.preparation import PreparedCorpus
from modelling.linkers.crf.training import CrfTrainer
from modelling.linkers.interface import LinkerModel, Metadata, TrainingResult
from modelling.training.curve import best_epoch
from modelling.training.data import TrainingData
from modelling.training.loop import train
from modelling.training.torch_state import one_thread, put_weights, seeded, weights_of

TEMPERATURES = np.geomspace(0.1, 10, 21)
"""What calibration tries, as multiples of the margin, which sets the scale of the scores."""


class Crf(LinkerModel):
    """KGEL, Ment-Norm or Rel-Norm: decides a document's mentions together."""

    config: CrfConfig

    def __init__(
        self, config: CrfConfig, knowledge: KnowledgeStore, seed: int, device: str
    ) -> None:
        super().__init__(config, knowledge, seed, device)
        dim = knowledge.words.dim
        if dim != knowledge.entity_vectors.dim:
            raise ModelError(
                f"word vectors have {dim} dimensions and entity vectors "
                f"{knowledge.entity_vectors.dim}: they must share one space"
            )
        self.device = pick_device(device)
        self.temperature = config.margin
        """Scores are divided by this before the softmax that makes them probabilities."""
        self.graph = None
        if "transe" in config.needs:
            shuffle_seed = seed if config.shuffle_graph else None
            backend = open_backend(device if self.device == "cuda" else "cpu")
            self.graph = GraphScores(knowledge.transe, backend, shuffle_seed)
        with seeded(seed):
            network = Network(config, dim, knowledge.mention_words.dim)
        self.network = network.to(self.device).eval()

    def fit(self, data: TrainingData) -> TrainingResult:
        """Train with early stopping, and then calibrate on the validation corpora."""
        blocks = []
        for corpus in data.training:
            blocks += self._prepare(corpus, is_training=True).all_blocks(self.device)
        if not blocks:
            raise ModelError("no training mention has its gold entity among its candidates")
        validation = [self._prepare(corpus) for corpus in data.validation]
        validation_blocks = [prepared.all_blocks(self.device) for prepared in validation]

        def predict_validation() -> list[tuple[Corpus, Predictions]]:
            predictions = map(self._predict, validation, validation_blocks)
            return list(zip(data.validation, predictions, strict=True))

        trainer = CrfTrainer(
            self.network, blocks, self.seed, lambda: metrics.micro_f1(predict_validation())
        )
        owner = repr((self.config, self.seed, [len(block.owner) for block in blocks]))
        checkpoint = Checkpoint(data.checkpoint, owner, data.checkpoint_seconds)
        with one_thread():
            curve = train(trainer, checkpoint, data.report)
            if validation:
                temperatures = (self.config.margin * TEMPERATURES).tolist()
                self.temperature = min(temperatures, key=partial(_brier, predict_validation()))
        metadata = {"temperature": self.temperature}
        return TrainingResult(weights_of(self.network), curve, best_epoch(curve), metadata)

    def load(self, weights: Weights, metadata: Metadata) -> None:
        """Take up the network's weights and the temperature."""
        put_weights(self.network, weights)
        self.temperature = metadata["temperature"]

    def predict(self, corpus: Corpus) -> Predictions:
        """Score the candidates that pre-ranking keeps. A mention that has any is never NIL."""
        prepared = self._prepare(corpus)
        with one_thread():
            return self._predict(prepared, prepared.stream_blocks(self.device))

    def _prepare(self, corpus: Corpus, is_training: bool = False) -> PreparedCorpus:
        return PreparedCorpus(corpus, self.knowledge, self.config, self.graph, is_training)

    def _predict(self, prepared: PreparedCorpus, blocks: Iterable[Block]) -> Predictions:
        """Score a corpus's blocks. A candidate that is in none of them gets NaN."""
        scores = np.full(len(prepared.lists.mention), np.nan)
        with torch.inference_mode():
            for block in blocks:
                scores[block.candidates] = self.network(block).cpu().numpy()
        probability = softmax(scores / self.temperature, prepared.lists.mention)
        return Predictions(prepared.lists, scores, probability, np.zeros(len(prepared.corpus)))


def _brier(predicted: list[tuple[Corpus, Predictions]], temperature: float) -> float:
    """Return the summed squared error of the winners' probabilities at a temperature."""
    total = 0.0
    for corpus, predictions in predicted:
        probability = softmax(predictions.score / temperature, predictions.lists.mention)
        has_candidate = predictions.top >= 0
        confidence = probability[predictions.top[has_candidate]]
        is_correct = metrics.is_correct(corpus, predictions)[has_candidate]
        total += np.square(confidence - is_correct).sum()
    return total
