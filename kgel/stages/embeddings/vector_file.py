"""Read word or entity vectors."""

from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.errors import InputError
from etl.knowledge.resolver import resolve
from etl.knowledge.titles import respell
from etl.knowledge.vectors import read_vectors
from kgel.stages.job import Job
from modelling.data.arrays import lists, places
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
    names, rows = read_vectors(path, keys, job.read_log)
    if entities is None:
        table = t.WORD_VECTORS if of == "word" else interim.MENTION_WORD_VECTORS
        job.out.write(table, {"word": names, "vector": lists(rows)})
        return

    titles = respell(pa.array(names, pa.string()))
    entity = pa.chunked_array(resolve(titles, entities.read(interim.REDIRECTS)))
    # An entity's own vector is preferred to that of a title that redirects to it.
    order = np.argsort(np.array(pc.not_equal(titles, entity)), kind="stable")
    chosen = np.sort(order[np.unique(places(entity, entity)[order], return_index=True)[1]])
    known = entities.read(t.ENTITIES)["entity"]
    lacking = int((places(known, entity) < 0).sum())
    if lacking == len(known):
        raise InputError(f"{path} has no vector for any entity; its first name is {names[0]!r}")
    job.notes["entities_without_a_vector"] = lacking
    job.out.write(t.ENTITY_VECTORS, {"entity": entity.take(chosen), "vector": lists(rows[chosen])})
