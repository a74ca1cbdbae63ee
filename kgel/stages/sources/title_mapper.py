"""Map titles as the `[mapping]` settings say, for the stage `mappings` and for `kgel map`."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from etl.io.read_log import ReadLog
from etl.wikimedia.client import RatePolicy
from etl.wikimedia.live.api import ApiMapper
from etl.wikimedia.live.cache import cached
from etl.wikimedia.live.pages import LivePages, PageMapper, SavedPages
from etl.wikimedia.mapping_file import read_known
from etl.wikimedia.title_mapping import Mapper, map_titles
from kgel.config.settings import Mapping
from kgel.progress import Report


def map_with(
    settings: Mapping,
    titles: Sequence[str],
    cache: Path,
    since: float,
    read_log: ReadLog,
    report: Report,
) -> pa.Table:
    """Return a row of MAPPINGS for each title: from the settings' file, or else from their wiki.

    A live wiki's mappings are kept in the file `cache`, and reused from the time `since` on.
    """
    known = {}
    if settings.file:
        known = read_known(settings.file, settings.language, read_log, settings.table)
    mapper = _choose_mapper(settings, cache, since, read_log)
    return map_titles(titles, known, mapper, settings.language, report)


def _choose_mapper(
    settings: Mapping, cache: Path, since: float, read_log: ReadLog
) -> Mapper | None:
    """Return the mapper of the wiki that the settings name, if they name one."""
    language = settings.language
    rate_policy = RatePolicy(settings.contact, settings.requests_per_minute)
    if settings.api:
        return cached(ApiMapper(settings.api, rate_policy), cache, since)
    if settings.site:
        return cached(PageMapper(LivePages(settings.site, rate_policy), language), cache, since)
    if settings.pages:
        return PageMapper(SavedPages(settings.pages, language), language)
    if settings.dumps:
        from etl.wikimedia.dumps.mappings import dump_mapper  # It loads numba, which is slow.

        return dump_mapper(settings.dumps, cache.parent, language, read_log)
    return None
