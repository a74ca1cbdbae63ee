"""A cache of a live wiki's mappings, so that a killed crawl resumes."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from etl.wikimedia.title_mapping import Mapper, TitleMapping

LOCK_TIMEOUT_SECONDS = 60
"""How long to wait for another run that is writing to the same cache."""
_CREATE = "CREATE TABLE IF NOT EXISTS answers (title PRIMARY KEY, status, entity, qid, at)"


def cached(mapper: Mapper, file: Path, since: float) -> Mapper:
    """Wrap `mapper` to store each mapping in `file`, and reuse those from the time `since` on."""

    def cached_mapper(titles: Sequence[str]) -> Iterator[dict[str, TitleMapping]]:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=LOCK_TIMEOUT_SECONDS)) as db:
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute(_CREATE)
            stored = _load(db, since)
            yield {title: stored[title] for title in titles if title in stored}
            for batch in mapper([title for title in titles if title not in stored]):
                _store(db, batch)
                yield batch

    return cached_mapper


def _load(db: sqlite3.Connection, since: float) -> dict[str, TitleMapping]:
    rows = db.execute("SELECT title, status, entity, qid FROM answers WHERE at >= ?", (since,))
    return {title: TitleMapping(status, entity, qid) for title, status, entity, qid in rows}


def _store(db: sqlite3.Connection, mappings: dict[str, TitleMapping]) -> None:
    now = time.time()
    rows = [
        (title, mapping.status, mapping.entity, mapping.qid, now)
        for title, mapping in mappings.items()
    ]
    with db:
        db.executemany("REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", rows)
