"""Make word vectors for the descriptions and the training corpora. Rare words get none."""

from pathlib import Path

import numpy as np

from kgel.stages.artifact_io import knowledge_of
from kgel.stages.job import Job
from kgel_common.devices import pick_device
from modelling.data.arrays import lists
from modelling.encoders.word_vectors import from_encoder, from_text
from modelling.text.privacy import shareable_words
from modelling.text.tokeniser import content_words
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact

MOST_ENTITIES = 200_000
"""Of a larger knowledge base, an even sample is read."""


def build(
    job: Job, entities: Artifact, training: list[Artifact], encoder: str | Path | None, dim: int
) -> None:
    store = knowledge_of([entities])
    rows_read = np.arange(0, store.entity_count, store.entity_count // MOST_ENTITIES + 1)
    sample = store.entities(rows_read, "name", "description")
    described = [f"{row['name']} {row['description'] or ''}" for row in sample.to_pylist()]
    taught = [text for corpus in training for text in corpus.read(t.DOCUMENTS)["text"].to_pylist()]
    if encoder:
        job.device = pick_device(job.wanted_device)
        words, rows = from_encoder(described + taught, str(encoder), job.device)
    else:
        job.device = "cpu"
        words, rows = from_text(described + taught, dim)

    shareable = shareable_words(taught, described, content_words)
    kept = [row for row, word in enumerate(words) if word.lower() in shareable]
    job.out.write(t.WORD_VECTORS, {"word": [words[at] for at in kept], "vector": lists(rows[kept])})
