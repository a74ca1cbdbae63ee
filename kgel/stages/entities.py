"""The knowledge base: one row for each entity, after redirects."""

import pyarrow.compute as pc

from etl import resolve
from kgel.job import Job
from warehouse import tables as t
from warehouse.artifacts import Artifact
from warehouse.sql import scratch

PIECE = 1 << 15
_UNMAPPED = """
    SELECT title, NULL::TEXT AS qid, NULL::TEXT AS status, coalesce(id, title) AS entity
    FROM titles LEFT JOIN records USING (title)
    WHERE known
"""
"""With no wiki, a title is its own entity, and an id stays as its record spells it."""


def build(job: Job, base: Artifact, titles: Artifact, mappings: Artifact | None) -> None:
    views = {"records": base.file(t.RECORDS), "titles": titles.file(t.TITLES)}
    with scratch(job.work / "spill", **views) as db:
        answers = mappings.read(t.MAPPINGS) if mappings else db.sql(_UNMAPPED).to_arrow_table()
        entities = resolve.entities(db, answers, base.read(t.PEOPLE))
    records = base.read(t.RECORDS, "title", "description")
    row = pc.index_in(entities["described_as"], records["title"].combine_chunks())
    job.out.stream(
        t.ENTITIES,
        (
            entities.slice(at, PIECE).append_column(
                "description", records["description"].take(row.slice(at, PIECE))
            )
            for at in range(0, len(entities), PIECE)
        ),
    )
    job.out.write(t.REDIRECTS, answers.filter(pc.field("title") != pc.field("entity")))
    job.out.share(base, *{t.TYPE_NAMES.file} & base.files.keys())
