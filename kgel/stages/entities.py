"""The knowledge base: one row for each entity, after redirects."""

import pyarrow as pa
import pyarrow.compute as pc

from etl import resolve
from kgel.job import Job
from warehouse import tables as t
from warehouse.artifacts import Artifact
from warehouse.sql import scratch


def build(job: Job, base: Artifact, titles: Artifact, mappings: Artifact | None) -> None:
    if mappings:
        answers = mappings.read(t.MAPPINGS)
    else:
        known = titles.read(t.TITLES).filter(pc.field("known"))["title"]
        nothing = pa.nulls(len(known), pa.string())
        answers = pa.table([known, nothing, nothing, known], schema=t.MAPPINGS.arrow)
    with scratch(job.work / "spill") as db:
        entities = resolve.entities(db, answers, base.read(t.RECORDS), base.read(t.PEOPLE))
    job.out.write(t.ENTITIES, entities)
    job.out.write(t.REDIRECTS, answers.filter(pc.field("title") != pc.field("entity")))
