"""Read the knowledge base's files: entity records, aliases, people and the names of NIL types."""

from collections.abc import Iterator

import pyarrow as pa

from etl.knowledge.aliases import read_aliases
from etl.knowledge.records import read_people, read_records, read_type_names
from etl.knowledge.resolver import id_redirects, resolve
from etl.knowledge.titles import TitleSet
from kgel.config.settings import KnowledgeBase
from kgel.stages.job import Job
from warehouse.schema import interim

_ID_COLUMNS = ["title", "name", "alt_ids"]


def build(job: Job, files: KnowledgeBase) -> None:
    """Write the records, the redirects of their ids, and the aliases, people and type names."""
    options = files.tables
    known_titles = TitleSet()  # These show that the first row of a later file is no header.

    ids = [interim.RECORDS.of([]).select(_ID_COLUMNS)]

    def records() -> Iterator[pa.Table]:
        if files.entities:
            batches = read_records(files.entities, job.read_log, options.entities, files.languages)
            for batch in batches:
                known_titles.add(batch["title"])
                ids.append(batch.select(_ID_COLUMNS))
                yield batch

    job.out.stream(interim.RECORDS, records())
    redirects = id_redirects(pa.concat_tables(ids))
    known_titles.add(redirects["title"])
    job.out.write(interim.REDIRECTS, redirects)

    aliases = interim.NAMES.of([])
    if files.aliases:
        aliases = read_aliases(files.aliases, job.read_log, options.aliases, known_titles)
    alias_targets = resolve(aliases["title"], redirects)
    known_titles.add(alias_targets)
    job.out.write(interim.NAMES, aliases, title=alias_targets)

    people = []
    if files.people:
        people = read_people(files.people, job.read_log, options.people, known_titles)
    titles = resolve(pa.array(people, pa.string()), redirects)
    job.out.write(interim.PEOPLE, {"title": titles.unique()})

    if files.type_names:
        type_names = read_type_names(files.type_names, job.read_log, options.type_names)
        job.out.write(interim.TYPE_NAMES, type_names)
