"""`kgel map`"""

import logging
import sys
import time
from typing import Any

from etl.io.files import decoded, is_filled
from etl.io.read_log import ReadLog
from etl.knowledge.titles import tidy
from kgel.config.loading import load_mapping
from kgel.config.location import Location, cache_folder
from kgel.errors import ProjectError
from kgel.progress import progress
from kgel.stages.sources._mappers import map_with
from warehouse.store.files import digest

log = logging.getLogger("kgel")


def run_map(location: Location, given: list[str], options: dict[str, Any], status: bool) -> None:
    mapping = load_mapping(location, options)
    if not mapping.has_source:
        raise ProjectError("give --api URL, --pages URL_OR_DIR, --dumps DIR or --file FILE")
    titles = [title for argument in given for title in _titles(argument)]
    tidied, read_log = list(map(tidy, titles)), ReadLog()

    memory = cache_folder() / f"crawl-{digest([mapping.api, mapping.site, tidied])[:20]}.sqlite"
    with progress("titles") as report:
        since = time.time() - mapping.refresh_days * 86400
        answers = map_with(mapping, tidied, memory, since, read_log, report).to_pylist()

    for reject in read_log.rejects:
        log.warning("%(file)s, line %(line)s: %(reason)s", reject)
    for title, answer in zip(titles, answers, strict=True):
        more = [answer["status"], answer["entity"]] if status else []
        print("\t".join(" ".join(cell.split("\t")) for cell in (title, answer["qid"] or "", *more)))
        if answer["status"] == "section redirect" and not status:
            log.warning("%s is a section of another article, and the QID is that article's", title)
    memory.unlink(missing_ok=True)


def _titles(argument: str) -> list[str]:
    if argument != "-":
        return [" ".join(argument.splitlines())]
    return [line.strip() for line in decoded(sys.stdin.buffer, "standard input") if is_filled(line)]
