"""Make a corpus of a wiki's articles of one role, with their links as the labels."""

from etl.errors import InputError
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact

MAX_TEXT_CHARACTERS = 10_000
"""The rest of an article is left out, so that long ones do not dominate time and memory."""
_MENTIONS = f"""
    SELECT
        row_number() OVER (ORDER BY title, start_offset) - 1 AS mention_id, title AS doc_id,
        start_offset, end_offset, anchor AS mention, entity AS gold
    FROM links WHERE role = ? AND end_offset <= {MAX_TEXT_CHARACTERS}
"""
_DOCUMENTS = f"""
    SELECT title AS doc_id, text[:{MAX_TEXT_CHARACTERS}] AS text
    FROM pages WHERE namespace = 0 AND title IN (SELECT doc_id FROM mentions)
"""


def build(job: Job, pages: Artifact, links: Artifact, role: str) -> None:
    """Write the articles that have `role` and links. Their candidates are found later."""
    with scratch(
        job.work / "spill", pages=pages.file(interim.PAGES), links=links.file(interim.WIKI_LINKS)
    ) as db:
        mentions = db.sql(_MENTIONS, params=[role]).to_arrow_table()
        if not len(mentions):
            raise InputError(
                f"no {role} page links to an article of the dump: change wiki.held_out"
            )
        db.register("mentions", mentions)
        job.out.write(t.DOCUMENTS, db.sql(_DOCUMENTS).to_arrow_table(), dataset="")
    job.out.write(t.MENTIONS, mentions, dataset="", listed=False, nil_types=None)
    job.out.stream(t.CANDIDATES, [])
