"""The knowledge base: one row for each entity, after redirects."""

import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge import resolver
from kgel.stages.artifact_io import described_in
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact

PIECE = 1 << 15
_UNMAPPED = """
    SELECT title, NULL::TEXT AS qid, NULL::TEXT AS status, coalesce(id, title) AS entity
    FROM titles LEFT JOIN records USING (title)
    WHERE known
"""
"""With no wiki, a title is its own entity, and an id stays as its record spells it."""
_OF_ARTICLES = "FROM answers WHERE entity IN (SELECT title FROM records)"
"""A whole wiki's mappings have pages that are no entities."""


def build(
    job: Job,
    base: Artifact,
    titles: Artifact | None,
    mappings: Artifact | None,
    wikidata: Artifact | None,
) -> None:
    views = {"records": base.file(interim.RECORDS)}
    views |= {"titles": titles.file(interim.TITLES)} if titles else {}
    views |= {"answers": mappings.file(t.MAPPINGS)} if mappings else {}
    with scratch(job.work / "spill", **views) as db:
        query = _UNMAPPED if not mappings else "FROM answers" if titles else _OF_ARTICLES
        answers = db.sql(query).to_arrow_table()
        entities = resolver.entities(db, answers, base.read(interim.PEOPLE), described_in(wikidata))
    records = base.read(interim.RECORDS, "title", "description")
    row = pc.index_in(entities["described_as"], records["title"].combine_chunks())

    def piece(at: int) -> pa.Table:
        some, own = entities.slice(at, PIECE), records["description"].take(row.slice(at, PIECE))
        return some.append_column("description", pc.coalesce(own, some["in_wikidata"]))

    job.out.stream(t.ENTITIES, map(piece, range(0, len(entities), PIECE)))
    job.out.write(interim.REDIRECTS, answers.filter(pc.field("title") != pc.field("entity")))
    job.out.share(base, *{interim.TYPE_NAMES.file} & base.files.keys())
