"""Read the entity records and the alias table."""

import pyarrow as pa

from etl.aliases import read_aliases
from etl.records import read_people, read_records
from etl.titles import respell
from kgel.job import Job
from kgel.settings import KnowledgeBase
from warehouse import tables as t


def build(job: Job, files: KnowledgeBase) -> None:
    records = read_records(files.entities, job.intake) if files.entities else t.RECORDS.of([])
    names = read_aliases(files.aliases, job.intake) if files.aliases else t.NAMES.of([])
    people = read_people(files.people, job.intake) if files.people else []
    job.out.write(t.RECORDS, records, title=respell(records["title"]))
    job.out.write(t.NAMES, names, title=respell(names["title"]))
    job.out.write(t.PEOPLE, {"title": respell(pa.array(people, pa.string())).unique()})
