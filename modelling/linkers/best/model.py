"""The `best` linker, behind the interface that all linkers have."""

from kgel_common.errors import ModelError
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.weights import Weights
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.best import inference
from modelling.linkers.best.batch import PARTS_READ, Batch
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.networks import Networks
from modelling.linkers.best.registry import all_inputs
from modelling.linkers.interface import LinkerModel, Metadata, TrainingResult
from modelling.training.data import TrainingData

IDF_KEY = "rarity"
"""Where a model's metadata has the IDF of terms."""
MIN_TUNING_LABELS = 300
"""Fewer come from a handful of texts, and mislead the weights. They still join the aliases."""
LEAST_CONFIDENCE = 0.25
"""In plain text, a link raises the expected F1 only if it is surer than about half of that F1."""


class Best(LinkerModel):
    """Scores a candidate by a gated sum of features, over several rounds. See docs/best.md."""

    config: BestConfig
    networks: Networks
    idf: dict[str, float]

    def __init__(
        self, config: BestConfig, knowledge: KnowledgeStore, seed: int, device: str = "cpu"
    ) -> None:
        """The networks are small, so they run on the CPU whatever the device."""
        if config.shuffled:
            knowledge = knowledge.shuffled(config.shuffled, seed)
        super().__init__(config, knowledge, seed, device)

    def fit(self, data: TrainingData) -> TrainingResult:
        """Learn the IDF of terms and train the networks, or go on from those of `data.start`."""
        from modelling.linkers.best.training.procedure import Procedure  # Only this needs torch.

        start = None
        if data.start:
            self.load(*data.start)
            start = self.networks, self.idf
            if sum(map(len, data.training)) < MIN_TUNING_LABELS:
                return TrainingResult(data.start.weights, metadata=data.start.metadata)
        procedure = Procedure(self.config, self.knowledge, self.seed, start)
        self.networks, self.idf, curve = procedure.run(data)
        return TrainingResult(self.networks.to_weights(), curve, len(curve), {IDF_KEY: self.idf})

    def load(self, weights: Weights, metadata: Metadata) -> None:
        """Take up a trained model. It uses the features that it has weights for, and no others."""
        self.networks = Networks.from_weights(weights)
        self.idf = metadata[IDF_KEY]
        self.least_confidence = LEAST_CONFIDENCE if self.networks.confidence else 0.0
        unknown = sorted(self.networks.input_names() - all_inputs().keys())
        if unknown:
            raise ModelError(
                f"the model uses features that this kgel lacks ({', '.join(unknown)}): "
                "upgrade kgel, or build the model again"
            )

    def predict(self, corpus: Corpus) -> Predictions:
        """Score every candidate, and give each mention a probability of being NIL."""
        return inference.predict(self.networks, self.batch(corpus), self.config.nil_share)

    def batch(self, corpus: Corpus) -> Batch:
        """Return a corpus as this model's features see it."""
        self.knowledge.prefetch(PARTS_READ)
        type_networks = [self.networks.entity_type]
        return Batch(corpus, self.knowledge, self.idf, type_networks, self.config.without)
