"""Give every title an answer, and remember a live source's so that a killed crawl resumes."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from etl.knowledge.titles import capitalise, normalise
from etl.wikimedia.title_mapping import Answer, Mapper
from warehouse.schema.tables import MAPPINGS


def map_titles(
    titles: Sequence[str],
    known: Mapping[str, Answer],
    mapper: Mapper | None,
    language: str,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> pa.Table:
    """A row of MAPPINGS for each title. `mapper` is asked only what `known` lacks."""
    normal = [normalise(title) for title in titles]
    answers = {title: known.get(capitalise(title, language)) for title in normal if title}
    unknown = [title for title, answer in answers.items() if answer is None]
    done = 0
    for some in mapper(unknown) if mapper else ():
        answers |= some
        done += len(some)
        report(done, len(unknown))

    rows = []
    for title, name in zip(titles, normal, strict=True):
        answer = (answers[name] or Answer("missing")) if name else Answer("invalid")
        rows.append(vars(answer) | {"title": title, "entity": answer.entity or title})
    return MAPPINGS.of(rows)


def remembering(mapper: Mapper, file: Path, since: float) -> Mapper:
    """Store each answer in `file` as it comes, and reuse those given after the time `since`."""

    def answers(titles: Sequence[str]) -> Iterator[dict[str, Answer]]:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=60)) as db:
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute(
                "CREATE TABLE IF NOT EXISTS answers (title PRIMARY KEY, status, entity, qid, at)"
            )
            query = "SELECT title, status, entity, qid FROM answers WHERE at >= ?"
            stored = {title: Answer(*rest) for title, *rest in db.execute(query, (since,))}
            yield {title: stored[title] for title in titles if title in stored}
            for some in mapper([title for title in titles if title not in stored]):
                rows = [
                    (title, a.status, a.entity, a.qid, time.time()) for title, a in some.items()
                ]
                with db:
                    db.executemany("REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", rows)
                yield some

    return answers
