"""Map every title of a wiki: by its SQL dumps, or else by the XML dump, which has no QIDs."""

from pathlib import Path

from etl.errors import InputError
from etl.wikimedia.dumps.folder import sql_files
from etl.wikimedia.dumps.mappings import MEMORY_LIMIT, map_sql_dumps, map_xml_pages
from kgel.stages.job import Job
from kgel.stages.wiki.spelling_variants import create_variants
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import parquet, pieces, scratch
from warehouse.store.artifacts import Artifact

_WITH_VARIANTS = "FROM mappings UNION ALL BY NAME FROM variants ORDER BY title"
_REPEATED_TITLE = """
    SELECT title FROM pages WHERE namespace = 0 GROUP BY title HAVING count(*) > 1 LIMIT 1
"""


def build(job: Job, pages: Artifact, download: Artifact | None, dumps: Path | None) -> None:
    """Write the mapping of each title, and the redirects among them."""
    path = download.path if download else dumps
    assert path
    views = {"pages": pages.file(interim.PAGES), "anchors": pages.file(interim.ANCHORS)}
    with scratch(job.work / "spill", MEMORY_LIMIT, **views) as db:
        if repeated := db.sql(_REPEATED_TITLE).fetchall():
            [(title,)] = repeated
            raise InputError(f"{path} has the page {title} twice: keep only one dump there")
        if files := sql_files(path):
            map_sql_dumps(db, files, job.work / "tables", job.read_log)
        else:
            map_xml_pages(db)
        create_variants(db)
        job.out.stream(t.MAPPINGS, pieces(db, _WITH_VARIANTS))
        # Reading the file back is quicker than running the view's joins again.
        db.execute(f"CREATE VIEW written AS FROM {parquet(job.out.path / t.MAPPINGS.file)}")
        job.out.stream(
            interim.REDIRECTS, pieces(db, "FROM written WHERE title <> entity ORDER BY title")
        )
        job.notes |= dict(db.sql("SELECT status, count(*) FROM written GROUP BY ALL").fetchall())
