"""Read the knowledge base's files: entity records, aliases, people and the names of NIL types."""

from collections.abc import Iterator

import pyarrow as pa

from etl.knowledge.aliases import read_aliases
from etl.knowledge.records import read_people, read_records, read_type_names
from etl.knowledge.titles import TitleSet, respell
from kgel.config.settings import KnowledgeBase
from kgel.stages.job import Job
from warehouse.schema import interim


def build(job: Job, files: KnowledgeBase) -> None:
    """Write the records, aliases, people and type names, as the files give them."""
    options = files.tables
    known_titles = TitleSet()  # These show that the first row of a later file is no header.

    def records() -> Iterator[pa.Table]:
        if files.entities:
            for batch in read_records(files.entities, job.read_log, options.entities):
                known_titles.add(batch["title"])
                yield batch

    job.out.stream(interim.RECORDS, records())

    aliases = interim.NAMES.of([])
    if files.aliases:
        aliases = read_aliases(files.aliases, job.read_log, options.aliases, known_titles)
    alias_targets = respell(aliases["title"])
    known_titles.add(alias_targets)
    job.out.write(interim.NAMES, aliases, title=alias_targets)

    people = []
    if files.people:
        people = read_people(files.people, job.read_log, options.people, known_titles)
    job.out.write(interim.PEOPLE, {"title": respell(pa.array(people, pa.string())).unique()})

    if files.type_names:
        type_names = read_type_names(files.type_names, job.read_log, options.type_names)
        job.out.write(interim.TYPE_NAMES, type_names)
