"""From the `[mapping]` settings to answers, for the stage and for `kgel map`."""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from etl.io.read_log import Intake
from etl.wikimedia.answer import Mapper
from etl.wikimedia.client import Manners
from etl.wikimedia.live.api import ApiMapper
from etl.wikimedia.live.crawl import map_titles, remembering
from etl.wikimedia.live.pages import LivePages, PageMapper, SavedPages
from etl.wikimedia.mapping_file import read_known
from kgel.config.settings import Mapping
from kgel.progress import Report


def manners_of(contact: str | None, requests_per_minute: float | None = None) -> Manners:
    return Manners(contact or os.environ.get("KGEL_CONTACT"), requests_per_minute)


def map_with(
    mapping: Mapping,
    titles: Sequence[str],
    memory: Path,
    since: float,
    intake: Intake,
    report: Report,
) -> pa.Table:
    """A live wiki's answers are kept in `memory`, and reused if they are newer than `since`."""
    language = mapping.language
    manners = manners_of(mapping.contact, mapping.requests_per_minute)
    known = read_known(mapping.file, language, intake, mapping.table) if mapping.file else {}
    mapper: Mapper | None = None
    if mapping.api:
        mapper = remembering(ApiMapper(mapping.api, manners), memory, since)
    elif mapping.site:
        mapper = remembering(PageMapper(LivePages(mapping.site, manners), language), memory, since)
    elif mapping.pages:
        mapper = PageMapper(SavedPages(mapping.pages, language), language)
    elif mapping.dumps:
        from etl.wikimedia.dumps.mappings import dump_mapper

        mapper = dump_mapper(mapping.dumps, memory.parent, language, intake)
    return map_titles(titles, known, mapper, language, report)
