"""`kgel map`: print the Wikidata QID of each title."""

import logging
import sys
import time
from datetime import timedelta
from typing import Any

from etl.io.files import decoded, is_filled
from etl.io.read_log import ReadLog
from etl.knowledge.titles import tidy
from kgel.config.loading import load_mapping
from kgel.config.location import Location, cache_folder
from kgel.errors import ProjectError
from kgel.progress import progress
from kgel.stages.sources.title_mapper import map_with
from warehouse.store.files import digest

log = logging.getLogger("kgel")
CACHE_DIGITS = 20
"""The hex digits of the hash that names a crawl's cache."""


def run_map(
    location: Location, arguments: list[str], options: dict[str, Any], with_status: bool
) -> None:
    """Print a line for each title. `options` override the project's `[mapping]`.

    The answers are cached until the end, so that the same command goes on after an interruption.
    """
    mapping = load_mapping(location, options)
    if not mapping.has_source:
        raise ProjectError("give --api URL, --pages URL_OR_DIR, --dumps DIR or --file FILE")
    titles = [title for argument in arguments for title in _titles(argument)]
    tidied = list(map(tidy, titles))

    read_log = ReadLog()
    crawl_id = digest([mapping.api, mapping.site, tidied])[:CACHE_DIGITS]
    cache = cache_folder() / f"crawl-{crawl_id}.sqlite"
    with progress("titles") as report:
        fresh_since = time.time() - mapping.refresh_days * timedelta(days=1).total_seconds()
        answers = map_with(mapping, tidied, cache, fresh_since, read_log, report).to_pylist()

    for reject in read_log.rejects:
        log.warning("%(file)s, line %(line)s: %(reason)s", reject)
    for title, answer in zip(titles, answers, strict=True):
        _print_answer(title, answer, with_status)
    cache.unlink(missing_ok=True)


def _print_answer(title: str, answer: dict[str, Any], with_status: bool) -> None:
    cells = [title, answer["qid"] or ""]
    if with_status:
        cells += [answer["status"], answer["entity"]]
    print("\t".join(cell.replace("\t", " ") for cell in cells))
    if answer["status"] == "section redirect" and not with_status:
        log.warning("%s is a section of another article, and the QID is that article's", title)


def _titles(argument: str) -> list[str]:
    """Return the title in an argument, or for `-` those on the lines of standard input."""
    if argument != "-":
        return [" ".join(argument.splitlines())]
    return [line.strip() for line in decoded(sys.stdin.buffer, "standard input") if is_filled(line)]
