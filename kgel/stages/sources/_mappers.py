"""From the `[mapping]` settings to answers, for the stage and for `kgel map`."""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from etl.io.read_log import ReadLog
from etl.wikimedia.client import RatePolicy
from etl.wikimedia.live.api import ApiMapper
from etl.wikimedia.live.cache import map_titles, remembering
from etl.wikimedia.live.pages import LivePages, PageMapper, SavedPages
from etl.wikimedia.mapping_file import read_known
from etl.wikimedia.title_mapping import Mapper
from kgel.config.settings import Mapping
from kgel.progress import Report


def rate_policy_of(contact: str | None, requests_per_minute: float | None = None) -> RatePolicy:
    return RatePolicy(contact or os.environ.get("KGEL_CONTACT"), requests_per_minute)


def map_with(
    mapping: Mapping,
    titles: Sequence[str],
    memory: Path,
    since: float,
    read_log: ReadLog,
    report: Report,
) -> pa.Table:
    """A live wiki's answers are kept in `memory`, and reused if they are newer than `since`."""
    language = mapping.language
    rate_policy = rate_policy_of(mapping.contact, mapping.requests_per_minute)
    known = read_known(mapping.file, language, read_log, mapping.table) if mapping.file else {}
    mapper: Mapper | None = None
    if mapping.api:
        mapper = remembering(ApiMapper(mapping.api, rate_policy), memory, since)
    elif mapping.site:
        mapper = remembering(
            PageMapper(LivePages(mapping.site, rate_policy), language), memory, since
        )
    elif mapping.pages:
        mapper = PageMapper(SavedPages(mapping.pages, language), language)
    elif mapping.dumps:
        from etl.wikimedia.dumps.mappings import dump_mapper

        mapper = dump_mapper(mapping.dumps, memory.parent, language, read_log)
    return map_titles(titles, known, mapper, language, report)
