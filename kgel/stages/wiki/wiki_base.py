"""Make a wiki a knowledge base. A held-out page is an entity, but its text is not used."""

from pathlib import Path

from kgel.stages.artifact_io import UNQUALIFIED
from kgel.stages.job import Job
from modelling.data.columns import with_columns
from modelling.text.normaliser import normalise_column
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import pieces, scratch
from warehouse.store.artifacts import Artifact

MAX_ENTITIES_PER_SHORT_NAME = 15
"""Each is a candidate that costs the ranker time, and the less linked are seldom meant."""
_SHORT_NAMES = f"""
    SELECT key, entity, sum(weight) AS weight FROM keyed_forms GROUP BY key, entity
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY sum(weight) DESC, entity)
        <= {MAX_ENTITIES_PER_SHORT_NAME}
    ORDER BY key, weight DESC, entity
"""


def build(
    job: Job, pages: Artifact, mappings: Artifact, links: Artifact, missing_page_links: int
) -> None:
    """Write a record for each article, and the counts of its links and of its names."""
    with scratch(
        job.work / "spill",
        pages=pages.file(interim.PAGES),
        mappings=mappings.file(t.MAPPINGS),
        roles=links.file(t.ROLES),
        links=links.file(interim.WIKI_LINKS),
    ) as db:
        db.execute(UNQUALIFIED)
        db.execute("SET VARIABLE missing_page_links = ?", [missing_page_links])
        db.execute(Path(__file__).with_suffix(".sql").read_text())
        job.out.stream(interim.RECORDS, pieces(db, "FROM records ORDER BY title"))
        job.out.stream(interim.NAMES, pieces(db, "FROM names ORDER BY alias, title"))
        job.out.stream(interim.LINK_COUNTS, pieces(db, "FROM link_counts ORDER BY entity"))
        forms = db.sql("FROM forms").to_arrow_table()
        db.register("keyed_forms", with_columns(forms, key=normalise_column(forms["form"])))
        job.out.stream(interim.SHORT_NAMES, pieces(db, _SHORT_NAMES))
    job.out.stream(interim.PEOPLE, [])
