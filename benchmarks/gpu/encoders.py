"""The paths of the encoders: word, entity and name vectors, and the detector of named entities."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from benchmarks.gpu.bert import random_bert
from benchmarks.gpu.row import DEVICES, Row, compared, scaled
from benchmarks.gpu.world import NAMES_PER_ENTITY, TOPICS, World
from modelling.data.indices import pair_keys
from modelling.encoders.config import EntityVectorConfig
from modelling.encoders.context_encoder import CONTEXT_WEIGHTS, MAX_NAME_WORDS, Kind
from modelling.encoders.context_training import MIN_USES, Meanings, train_encoder
from modelling.encoders.entity_vectors import train_entity_vectors
from modelling.encoders.name_encoder import NameEncoder
from modelling.encoders.name_tuning import tuned_encoder
from modelling.encoders.word_vectors import from_encoder
from modelling.mentions.config import NerConfig

SEED = 1
TRAINED_ENTITIES = 5000
ENCODER_LINKS = 100_000
TUNING_STEPS = 30
CHECKED_ENTITIES = 2000
ENCODED_NAMES = 3000
NER_TEXTS = 16
NER_WORDS = 120
"""In each text, which makes two windows of it."""
NER_LABELS = {"O": 0, "B-NAME": 1, "I-NAME": 2}
NER_SETTINGS = {"label2id": NER_LABELS, "id2label": dict(enumerate(NER_LABELS))}
FLOAT32_TOLERANCE = 1e-4
"""Allows for sums that are taken in another order."""
TRAINING_TOLERANCE = 0.1
"""Of what training changes. Rounding may tip a hinge or the choice of a rival, and so moves the
result by about 0.02. A fault moves it by about 1."""
INT8_TOLERANCE = 0.06
"""The CPU multiplies in 8 bits and the GPU in 32, which moves a vector by about half of this."""
TAGGING_TOLERANCE = 0.25
"""Lets 6% of the tagged characters differ: the CPU multiplies in 8 bits, and an untrained model is
near to a tie on many words."""


def word_vectors(size: float) -> Iterator[Row]:
    """Encode each word alone."""
    words = World(size).words
    with random_bert(size) as folder:
        yield compared(
            f"Word vectors: encoding {len(words):,}",
            FLOAT32_TOLERANCE,
            lambda device: from_encoder(words, folder, device)[1],
        )


def entity_vectors(size: float) -> Iterator[Row]:
    """Train entity vectors, and compare how far they move from the mean of their words."""
    store = World(size).store
    rows = np.arange(scaled(TRAINED_ENTITIES, size))
    entities = store.entities(rows, "entity", "name", "description")
    config = EntityVectorConfig()
    _, start = train_entity_vectors(entities, [], store.words, replace(config, epochs=0), "cpu")
    yield compared(
        f"Entity vectors: training {len(entities):,}",
        TRAINING_TOLERANCE,
        lambda device: train_entity_vectors(entities, [], store.words, config, device)[1] - start,
    )


def context_encoder(size: float) -> Iterator[Row]:
    """Train the context encoder on made-up links, whose anchors have four meanings each."""
    random = np.random.default_rng(SEED)
    links = scaled(ENCODER_LINKS, size**2, least=4 * MIN_USES)
    meaning = np.arange(links) // MIN_USES
    examples = np.bincount(meaning)
    contexts = random.zipf(2, (links, len(CONTEXT_WEIGHTS)))
    entities = pair_keys(np.array(Kind.NAME_WORD), random.zipf(2, (len(examples), MAX_NAME_WORDS)))
    meanings = Meanings(np.arange(len(examples)) // 4, examples, entities)
    yield compared(
        f"Context encoder: training on {links:,} links",
        TRAINING_TOLERANCE,
        lambda device: train_encoder(contexts, meaning, meanings, device)[1],
    )


def name_encoder(size: float) -> Iterator[Row]:
    """Tune a name encoder, and compare how much closer synonyms come. Then encode names with it.

    The tuned vectors themselves cannot be compared: one tie between rivals changes all later steps.
    """
    synonyms = World(size).synonyms()
    names = sorted(set(synonyms["name"].to_pylist()))
    sample = synonyms["name"].to_pylist()[: NAMES_PER_ENTITY * CHECKED_ENTITIES]
    steps = scaled(TUNING_STEPS, size, least=2)
    with random_bert(size) as folder:

        def tuned(device: str, steps: int, with_transformer: bool) -> tuple[pa.Table, pa.Table]:
            return tuned_encoder(
                names, synonyms, folder, with_transformer, steps, SEED, device, lambda *_: None
            )

        def mean_cosine(device: str, steps: int) -> float:
            vectors = NameEncoder(*tuned(device, steps, with_transformer=False)).encode(sample)
            return np.vecdot(vectors[::NAMES_PER_ENTITY], vectors[1::NAMES_PER_ENTITY]).mean()

        untuned = mean_cosine("cpu", steps=0)
        yield compared(
            f"Name encoder: {steps} steps of tuning",
            TRAINING_TOLERANCE,
            lambda device: mean_cosine(device, steps) - untuned,
        )
        parts, features = tuned("cpu", steps=0, with_transformer=True)

    encoders = {device: NameEncoder(parts, features, device) for device in DEVICES}
    some = names[:ENCODED_NAMES]
    yield compared(
        f"Name encoder: encoding {len(some):,} names",
        INT8_TOLERANCE,
        lambda device: encoders[device].encode(some),
    )


def ner(size: float) -> Iterator[Row]:
    """Find named entities, and compare which characters are in one."""
    world = World(size)
    texts = [world.prose(text % TOPICS, NER_WORDS) for text in range(scaled(NER_TEXTS, size))]
    with random_bert(size, "BertForTokenClassification", **NER_SETTINGS) as folder:
        detectors = {
            device: NerConfig(model=folder).create(world.store, device) for device in DEVICES
        }

    def in_mention(device: str) -> np.ndarray:
        is_inside = np.zeros((len(texts), max(map(len, texts))), bool)
        for text, spans in enumerate(detectors[device].detect(texts)):
            for start, end in spans:
                is_inside[text, start:end] = True
        return is_inside

    yield compared(f"Named entities: {len(texts)} texts", TAGGING_TOLERANCE, in_mention)
