"""Build the table of entities: one row for each, after redirects."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge.resolver import resolve, with_mappings
from kgel.stages.artifact_io import described_in
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact

PIECE_ROWS = 1 << 15
"""How many entities get their descriptions at a time, which bounds the copy in memory."""
_UNMAPPED = """
    SELECT title, NULL::TEXT AS qid, NULL::TEXT AS status, title AS entity FROM titles WHERE known
"""
"""With no wiki, a title is its own entity."""
_OF_ARTICLES = """
    WITH led_on AS (
        SELECT m.* REPLACE (coalesce(inferred.entity, m.entity) AS entity)
        FROM all_mappings m LEFT JOIN inferred ON inferred.title = m.entity
        UNION ALL BY NAME
        SELECT title, entity, 'redirected' AS status FROM inferred
    )
    FROM led_on WHERE entity IN (SELECT title FROM records)
    UNION ALL BY NAME
    SELECT title, 'missing' AS status, title AS entity
    FROM records ANTI JOIN all_mappings USING (title)
"""
"""A whole wiki's mappings have pages that are no entities, and lack the entities with no page."""


def build(
    job: Job,
    base: Artifact,
    titles: Artifact | None,
    mappings: Artifact | None,
    links: Artifact | None,
    wikidata: Artifact | None,
) -> None:
    """Merge the records of `base` by where their titles lead, and add what Wikidata says."""
    views = {"records": base.file(interim.RECORDS)}
    if titles:
        views["titles"] = titles.file(interim.TITLES)
    if links:
        views["inferred"] = links.file(t.INFERRED_REDIRECTS)
    query = _UNMAPPED
    if mappings:
        views["all_mappings"] = mappings.file(t.MAPPINGS)
        query = "FROM all_mappings" if titles else _OF_ARTICLES
    with scratch(job.work / "spill", **views) as db:
        title_mappings = db.sql(query).to_arrow_table()
        db.register("mappings", title_mappings)
        db.register("people", base.read(interim.PEOPLE))
        db.register("described", described_in(wikidata))
        entities = db.sql(Path(__file__).with_suffix(".sql").read_text()).to_arrow_table()

    records = base.read(interim.RECORDS, "title", "description")
    job.out.stream(t.ENTITIES, _with_descriptions(entities, records))
    of_ids = titles.read(interim.REDIRECTS) if titles else interim.REDIRECTS.of([])
    redirects = with_mappings(of_ids, title_mappings)
    job.out.write(interim.REDIRECTS, redirects)
    job.out.write(interim.PARENTS, _parents(base, redirects))
    if interim.TYPE_NAMES.file in base.files:
        job.out.share(base, interim.TYPE_NAMES.file)


def _parents(base: Artifact, redirects: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Return the columns of PARENTS."""
    records = base.read(interim.RECORDS, "title", "parents")
    children = records["title"].take(pc.list_parent_indices(records["parents"]))
    parents = pc.list_flatten(records["parents"])
    return {"entity": resolve(children, redirects), "parent": resolve(parents, redirects)}


def _with_descriptions(entities: pa.Table, records: pa.Table) -> Iterator[pa.Table]:
    """Yield pieces of `entities`, each with its record's description or else with Wikidata's."""
    record_rows = pc.index_in(entities["described_as"], records["title"].combine_chunks())
    for start in range(0, len(entities), PIECE_ROWS):
        piece = entities.slice(start, PIECE_ROWS)
        in_record = records["description"].take(record_rows.slice(start, PIECE_ROWS))
        description = pc.coalesce(in_record, piece["wikidata_description"])
        yield piece.append_column("description", description)
