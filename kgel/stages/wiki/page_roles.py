"""Give each article its role, and resolve its links to entities."""

from pathlib import Path

from etl.errors import InputError
from kgel.stages.job import Job
from kgel.stages.wiki.wiki_corpus import MAX_TEXT_CHARACTERS
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import pieces, scratch
from warehouse.store.artifacts import Artifact

MAX_TRAINING_SHARE = 1 / 3
"""Of a small wiki's articles. The rest must show the training pages a fair knowledge base."""


def build(
    job: Job,
    pages: Artifact,
    mappings: Artifact,
    held_out: float,
    most_held_out: int,
    most_training: int,
    missing_page_links: int,
) -> None:
    """Write the articles' roles, and the links between articles.

    Testing and validation each get the share `held_out`, up to `most_held_out` articles, and
    training gets up to `most_training`. The articles beyond those limits have the role `other`.
    A title with no page has the role `missing` if `missing_page_links` articles link to it.
    """
    with scratch(
        job.work / "spill",
        pages=pages.file(interim.PAGES),
        anchors=pages.file(interim.ANCHORS),
        mappings=mappings.file(t.MAPPINGS),
    ) as db:
        limits = {
            "held_out": held_out,
            "most_held_out": most_held_out,
            "most_training": most_training,
            "missing_page_links": missing_page_links,
            "training_share": MAX_TRAINING_SHARE,
            "corpus_characters": MAX_TEXT_CHARACTERS,
        }
        for name, value in limits.items():
            db.execute(f"SET VARIABLE {name} = ?", [value])
        db.execute(Path(__file__).with_suffix(".sql").read_text())
        job.notes |= dict(db.sql("SELECT role, count(*) FROM roles GROUP BY ALL").fetchall())
        if "train" not in job.notes:
            raise InputError("the dump has no articles to train on")
        job.out.stream(t.ROLES, pieces(db, "FROM roles ORDER BY title"))
        job.out.stream(interim.WIKI_LINKS, pieces(db, "FROM links ORDER BY title, start_offset"))
