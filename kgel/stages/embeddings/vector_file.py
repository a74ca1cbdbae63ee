"""Read word or entity vectors."""

from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.knowledge.resolver import match_entities
from etl.knowledge.vectors import read_vectors
from kgel.stages.job import Job
from modelling.data.columns import vector_column
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    path: Path,
    keys: Path | None,
    of: Literal["word", "mention_word", "entity"],
    entities: Artifact | None = None,
) -> None:
    """Write the vectors in `path`. With `entities` they are named by titles, which are resolved."""
    names, vectors = read_vectors(path, keys, job.read_log)
    if entities is None:
        table = t.WORD_VECTORS if of == "word" else interim.MENTION_WORD_VECTORS
        job.out.write(table, {"word": names, "vector": vector_column(vectors)})
        return

    titles = pa.array(names, pa.string())
    rows, matched = match_entities(titles, entities.read(interim.REDIRECTS))
    known = entities.read(t.ENTITIES, "entity")["entity"]
    with_vector = pc.is_in(known.combine_chunks(), matched.combine_chunks()).true_count
    if not with_vector:
        raise InputError(f"{path} has no vector for any entity; its first name is {names[0]!r}")
    job.notes["entities_without_a_vector"] = len(known) - with_vector
    job.out.write(t.ENTITY_VECTORS, {"entity": matched, "vector": vector_column(vectors[rows])})
