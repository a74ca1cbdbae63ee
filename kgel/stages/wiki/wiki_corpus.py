"""Make a corpus of a wiki's articles of one role, with their links as the labels."""

from etl.errors import InputError
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact

MAX_TEXT_CHARACTERS = 10_000
"""The rest of an article is left out, so that long ones do not dominate time and memory."""
MAX_OTHER_CHARACTERS = 22_000_000
"""Of the other articles, a sample of this size is enough to count words and link probabilities."""
_SAMPLE = f"""
    SELECT title FROM pages SEMI JOIN (FROM links WHERE role = $role) USING (title)
    WHERE namespace = 0
    QUALIFY $role <> 'other' OR {MAX_OTHER_CHARACTERS}
        >= sum(least(length(text), {MAX_TEXT_CHARACTERS})) OVER (ORDER BY md5_number(title))
"""
_MENTIONS = f"""
    SELECT
        row_number() OVER (ORDER BY title, start_offset) - 1 AS mention_id, title AS doc_id,
        start_offset, end_offset, anchor AS mention, entity AS gold
    FROM links WHERE title IN ({_SAMPLE}) AND end_offset <= {MAX_TEXT_CHARACTERS}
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
        mentions = db.sql(_MENTIONS, params={"role": role}).to_arrow_table()
        if not len(mentions) and role != "other":
            raise InputError(
                f"no {role} page links to an article of the dump: change wiki.held_out"
            )
        db.register("mentions", mentions)
        job.out.write(t.DOCUMENTS, db.sql(_DOCUMENTS).to_arrow_table(), dataset="")
    job.out.write(t.MENTIONS, mentions, dataset="", listed=False, nil_types=None)
    job.out.stream(t.CANDIDATES, [])
