"""The paths of the linkers that use a GPU: training, and predicting with the same weights.

None has dropout here, since each device draws random numbers of its own.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.gpu.bert import random_bert
from benchmarks.gpu.row import DEVICES, Row, compared, relative_difference, scaled
from benchmarks.gpu.world import World
from modelling.data.corpus import Corpus
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.config import LinkerConfig
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.rsvn.config import RsvnConfig
from modelling.training.data import TrainingData

SEED = 1
EPOCHS = 2
"""The last is timed, since the first compiles and loads kernels."""
CRF_DOCUMENTS = 80
MIN_CRF_DOCUMENTS = 6
"""After fewer steps, the pair scores count for so little that a fault in them would not show."""
CRF_MENTIONS = 20
"""In each document, as in AIDA."""
RSVN_DOCUMENTS = 50
RSVN_MENTIONS = 2
"""In each document, as in a short text."""
RSVN = RsvnConfig(epochs=EPOCHS, dropout=0, held_out=0, int8=False, description=32, threshold=0.999)
"""With this threshold every mention is typed, so that both networks' answers are compared."""
RSVN_WEIGHT_SPREAD = 0.1
"""With less, the sentence vectors are so alike that the flow mostly magnifies their rounding."""
TRAINING_TOLERANCE = 0.02
"""Of the epochs' losses. Each step carries on the rounding of those before it."""
FLOAT32_TOLERANCE = 1e-3
"""Of probabilities. The calibrated softmax magnifies a score's rounding up to a thousand times."""
BFLOAT16_TOLERANCE = 0.1
"""Of probabilities from an encoder whose products have 8 significant bits."""


def kgel(size: float) -> Iterator[Row]:
    """Train KGEL, and predict with it."""
    return _crf("KGEL", CrfConfig(kind="kgel", epochs=EPOCHS, dropout=0), size)


def ment_norm(size: float) -> Iterator[Row]:
    """Train Ment-Norm, and predict with it."""
    return _crf("Ment-Norm", CrfConfig(kind="ment-norm", epochs=EPOCHS, dropout=0), size)


def rsvn(size: float) -> Iterator[Row]:
    """Train both of RSVN's networks, and predict with them. The CPU keeps to 32 bits."""
    world = World(size)
    corpus = world.corpus(scaled(RSVN_DOCUMENTS, size, least=8), RSVN_MENTIONS)
    with random_bert(size, initializer_range=RSVN_WEIGHT_SPREAD) as folder:
        config = replace(RSVN, encoder=folder)
        yield from _train_and_predict("RSVN", config, world.store, corpus, BFLOAT16_TOLERANCE)


def _crf(name: str, config: CrfConfig, size: float) -> Iterator[Row]:
    world = World(size)
    corpus = world.corpus(scaled(CRF_DOCUMENTS, size, least=MIN_CRF_DOCUMENTS), CRF_MENTIONS)
    return _train_and_predict(name, config, world.store, corpus, FLOAT32_TOLERANCE)


def _train_and_predict(
    name: str, config: LinkerConfig, store: KnowledgeStore, corpus: Corpus, tolerance: float
) -> Iterator[Row]:
    """Compare the epochs' losses, and then the probabilities from the weights of the GPU."""
    linkers = {device: config.create(store, SEED, device) for device in DEVICES}
    on_cpu, on_gpu = (linker.fit(TrainingData([corpus], [])) for linker in linkers.values())
    losses = [[epoch.loss for epoch in result.curve] for result in (on_cpu, on_gpu)]
    yield Row(
        f"{name}: an epoch of {len(corpus):,} mentions",
        relative_difference(*losses),
        TRAINING_TOLERANCE,
        on_cpu.curve[-1].seconds,
        on_gpu.curve[-1].seconds,
    )

    def probabilities(device: str) -> np.ndarray:
        """Return them less their mean, so that one guess for all is far from agreeing."""
        predictions = linkers[device].predict(corpus)
        parts = predictions.probability, predictions.type_probability
        return np.hstack([part - np.mean(part) for part in parts])

    linkers["cpu"].load(on_gpu.weights, on_gpu.metadata)
    yield compared(f"{name}: predicting {len(corpus):,} mentions", tolerance, probabilities)
