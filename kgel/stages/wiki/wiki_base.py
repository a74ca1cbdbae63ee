"""Make a wiki a knowledge base. A held-out page is an entity, but its text is not used."""

from pathlib import Path

from kgel.stages.artifact_io import UNQUALIFIED
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import pieces, scratch
from warehouse.store.artifacts import Artifact


def build(job: Job, pages: Artifact, mappings: Artifact, links: Artifact) -> None:
    """Write a record for each article, and the counts of the names that it goes by."""
    with scratch(
        job.work / "spill",
        pages=pages.file(interim.PAGES),
        mappings=mappings.file(t.MAPPINGS),
        roles=links.file(t.ROLES),
        links=links.file(interim.WIKI_LINKS),
    ) as db:
        db.execute(UNQUALIFIED)
        db.execute(Path(__file__).with_suffix(".sql").read_text())
        job.out.stream(interim.RECORDS, pieces(db, "FROM records ORDER BY title"))
        job.out.stream(interim.NAMES, pieces(db, "FROM names ORDER BY alias, title"))
    job.out.stream(interim.PEOPLE, [])
