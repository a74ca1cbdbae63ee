"""Map every title of a wiki: by its SQL dumps, or else by the XML dump, which has no QIDs."""

from pathlib import Path

from etl.errors import InputError
from etl.wikimedia.dumps import mappings
from etl.wikimedia.dumps.folder import sql_files
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import parquet, pieces, scratch
from warehouse.store.artifacts import Artifact


def build(job: Job, pages: Artifact, download: Artifact | None, dumps: Path | None) -> None:
    place = download.path if download else dumps
    with scratch(job.work / "spill", mappings.MEMORY, pages=pages.file(interim.PAGES)) as db:
        twice = (
            "SELECT title FROM pages WHERE namespace = 0 GROUP BY title HAVING count(*) > 1 LIMIT 1"
        )
        for (title,) in db.sql(twice).fetchall():
            raise InputError(f"{place} has the page {title} twice: keep only one dump there")
        if place and (files := sql_files(place)):
            mappings.list_sql_pages(db, files, job.work / "tables", job.read_log)
        else:
            mappings.list_xml_pages(db)
        mappings.map_listed(db)
        job.out.stream(t.MAPPINGS, pieces(db, "FROM mappings ORDER BY title"))
        db.execute(f"CREATE VIEW written AS FROM {parquet(job.out.path / t.MAPPINGS.file)}")
        job.out.stream(
            interim.REDIRECTS, pieces(db, "FROM written WHERE title <> entity ORDER BY title")
        )
        job.notes |= dict(db.sql("SELECT status, count(*) FROM written GROUP BY ALL").fetchall())
