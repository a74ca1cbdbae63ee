"""Make word vectors for the descriptions and the training corpora. Rare words get none."""

from pathlib import Path

import numpy as np

from kgel.stages.artifact_io import knowledge_of
from kgel.stages.job import Job
from kgel_common.devices import pick_device
from modelling.data.columns import vector_column
from modelling.encoders.word_vectors import from_encoder, from_text
from modelling.knowledge.store import KnowledgeStore
from modelling.text.privacy import shareable_words
from modelling.text.tokeniser import content_words
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact

MAX_ENTITIES = 200_000
"""Of a larger knowledge base, an even sample is read, which bounds the time and memory."""


def build(
    job: Job, entities: Artifact, training: list[Artifact], encoder: str | Path | None, dim: int
) -> None:
    """Write vectors from an `encoder`, or else of `dim` dimensions from the texts alone."""
    entity_texts = _entity_texts(knowledge_of([entities]))
    training_texts = []
    for corpus in training:
        training_texts += corpus.read(t.DOCUMENTS)["text"].to_pylist()
    if encoder:
        job.device = pick_device(job.wanted_device)
        words, vectors = from_encoder(entity_texts + training_texts, str(encoder), job.device)
    else:
        job.device = "cpu"
        words, vectors = from_text(entity_texts + training_texts, dim)

    shareable = shareable_words(training_texts, entity_texts, content_words)
    kept = [row for row, word in enumerate(words) if word.lower() in shareable]
    kept_words = [words[row] for row in kept]
    job.out.write(t.WORD_VECTORS, {"word": kept_words, "vector": vector_column(vectors[kept])})


def _entity_texts(store: KnowledgeStore) -> list[str]:
    """Return the name and description of each entity, or of an even sample of them."""
    stride = store.entity_count // MAX_ENTITIES + 1
    sample = store.entities(np.arange(0, store.entity_count, stride), "name", "description")
    return [f"{entity['name']} {entity['description'] or ''}" for entity in sample.to_pylist()]
