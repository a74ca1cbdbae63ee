"""Download a wiki's dump. The artifact holds its files, and a table that says what they are."""

import shutil
from dataclasses import asdict

from filelock import FileLock

from etl.wikimedia.client import RatePolicy
from etl.wikimedia.dumps.download import DumpServer
from kgel.config.settings import Dump
from kgel.stages.job import Job
from warehouse.schema import tables as t
from warehouse.store.files import link_or_copy

SECONDS_PER_HOUR = 3600


def build(job: Job, dump: Dump) -> None:
    """Download the dump's files, and record them in the table `dumps`.

    The last dump stays in the shared folder, so that a new key does not download it again.
    """
    assert dump.name
    server = DumpServer(dump.server, dump.name, RatePolicy(dump.contact))
    files = server.files(dump.date, dump.wait_hours * SECONDS_PER_HOUR)
    wiki_folder = job.shared / f"dumps-{dump.name}"
    date_folder = wiki_folder / files[0].date
    total_bytes = sum(file.bytes for file in files)
    finished_bytes = 0

    def report(file_bytes: int) -> None:
        job.report((finished_bytes + file_bytes) >> 20, total_bytes >> 20, "MB")

    with FileLock(job.shared / f"dumps-{dump.name}.lock"):
        for file in files:
            link_or_copy(server.fetch(file, date_folder, report), job.out.path / file.file)
            finished_bytes += file.bytes
        for other_date in set(wiki_folder.iterdir()) - {date_folder}:
            shutil.rmtree(other_date)
    job.out.write(t.DUMPS, t.DUMPS.of([asdict(file) for file in files]))
    job.notes |= {"wiki": dump.name, "date": files[0].date}
