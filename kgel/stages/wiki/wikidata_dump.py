"""Read one file of Wikidata's dump whole, so that a new set of entities need not read it again."""

from pathlib import Path

from etl.errors import InputError
from etl.io.files import visible_files
from etl.wikimedia.dumps.wikidata import read_dump
from kgel.stages.job import Job
from warehouse.schema import interim


def parts(dump: Path, language: str) -> list[str]:
    """Return the names of the dump's files, each of which is read as one part."""
    files = visible_files(dump)
    if not files:
        raise InputError(f"{dump} has no files")
    return list(files)


def build(job: Job, dump: Path, language: str, part: str) -> None:
    """Write the items and facts of the file `part`."""
    batches = read_dump(visible_files(dump)[part], language, job.read_log)
    job.out.stream_together((interim.ITEMS, interim.FACTS), job.counting(batches, "rows"))
