"""Make word vectors for the descriptions and the training corpora."""

from pathlib import Path

from kg.backend import pick_device
from kgel.job import Job
from kgel.stages._tables import knowledge_of
from modelling.arrays import lists
from modelling.vectors.words import from_encoder, from_text
from warehouse import tables as t
from warehouse.artifacts import Artifact

MOST_ENTITIES = 200_000
"""Of a larger knowledge base, an even sample is read."""


def build(
    job: Job, entities: Artifact, training: list[Artifact], encoder: str | Path | None, dim: int
) -> None:
    known = knowledge_of([entities]).entities
    sample = known.take(list(range(0, len(known), len(known) // MOST_ENTITIES + 1)))
    texts = [f"{row['name']} {row['description'] or ''}" for row in sample.to_pylist()]
    texts += [text for corpus in training for text in corpus.read(t.DOCUMENTS)["text"].to_pylist()]
    job.device = pick_device(job.wanted_device) if encoder else "cpu"
    words, rows = (
        from_encoder(texts, str(encoder), job.device) if encoder else from_text(texts, dim)
    )
    job.out.write(t.WORD_VECTORS, {"word": words, "vector": lists(rows)})
