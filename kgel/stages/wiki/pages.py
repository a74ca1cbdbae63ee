"""Read one file of a wiki's XML dump."""

from pathlib import Path

from etl.errors import InputError
from etl.wikimedia.dumps.folder import xml_files
from etl.wikimedia.dumps.xml import read_pages
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def parts(download: Artifact | None, dumps: Path | None) -> list[str]:
    """Return the names of the XML files, each of which is read as one part."""
    return list(_files(download, dumps))


def build(job: Job, download: Artifact | None, dumps: Path | None, part: str) -> None:
    """Write the pages of the file `part` as plain text, and their links."""
    batches = read_pages(_files(download, dumps)[part], job.read_log)
    job.out.stream_together((interim.PAGES, interim.ANCHORS), job.counting(batches, "pages"))


def _files(download: Artifact | None, dumps: Path | None) -> dict[str, Path]:
    path = download.path if download else dumps
    assert path
    files = xml_files(path)
    if not files:
        raise InputError(f"{path} has no XML dump, such as pages-articles.xml.bz2")
    return files
