"""Download a wiki's dump. The artifact holds its files, and a table that says what they are."""

import shutil
from dataclasses import asdict

from filelock import FileLock

from etl.wikimedia.dumps.download import DumpServer
from kgel.config.settings import Dump
from kgel.stages.job import Job
from kgel.stages.sources._mappers import rate_policy_of
from warehouse.schema import tables as t
from warehouse.store.files import link_or_copy


def build(job: Job, dump: Dump) -> None:
    """The last dump's files stay in `work`, so that a new key does not download them again."""
    assert dump.name
    server = DumpServer(dump.server, dump.name, rate_policy_of(dump.contact))
    files = server.files(dump.date, dump.wait_hours * 3600)
    home, total, done = job.shared / f"dumps-{dump.name}", sum(file.bytes for file in files), 0
    with FileLock(job.shared / f"dumps-{dump.name}.lock"):
        for file in files:

            def report(size: int, done: int = done) -> None:
                job.report((done + size) >> 20, total >> 20, "MB")

            link_or_copy(server.fetch(file, home / file.date, report), job.out.path / file.file)
            done += file.bytes
        for older in set(home.iterdir()) - {home / files[0].date}:
            shutil.rmtree(older)
    job.out.write(t.DUMPS, t.DUMPS.of([asdict(file) for file in files]))
    job.notes |= {"wiki": dump.name, "date": files[0].date}
