"""Read the entity records and the alias table."""

import pyarrow as pa

from etl.aliases import read_aliases
from etl.records import read_people, read_records, read_type_names
from etl.titles import respell
from kgel.job import Job
from kgel.settings import KnowledgeBase
from warehouse import interim


def build(job: Job, files: KnowledgeBase) -> None:
    job.out.stream(
        interim.RECORDS, read_records(files.entities, job.intake) if files.entities else []
    )
    names = read_aliases(files.aliases, job.intake) if files.aliases else interim.NAMES.of([])
    people = read_people(files.people, job.intake) if files.people else []
    job.out.write(interim.NAMES, names, title=respell(names["title"]))
    job.out.write(interim.PEOPLE, {"title": respell(pa.array(people, pa.string())).unique()})
    if files.type_names:
        job.out.write(interim.TYPE_NAMES, read_type_names(files.type_names, job.intake))
