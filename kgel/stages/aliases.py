"""The alias table: as given, or else learnt from the training corpora and the titles."""

from pathlib import Path

from etl import resolve
from kgel.job import Job
from warehouse import tables as t
from warehouse.artifacts import Artifact
from warehouse.sql import scratch


def build(job: Job, base: Artifact, entities: Artifact, training: list[Artifact]) -> None:
    redirects, names = entities.read(t.REDIRECTS), base.read(t.NAMES)
    with scratch(job.work / "spill", entities=entities.file(t.ENTITIES)) as db:
        if not len(names):
            db.register("redirects", redirects)
            db.execute("CREATE TABLE uses (alias TEXT, title TEXT, count DOUBLE)")
            for corpus in training:
                db.register("mentions", corpus.read(t.MENTIONS))
                db.register("candidates", corpus.read(t.CANDIDATES))
                db.execute(_USES)
            names = db.sql(Path(__file__).with_suffix(".sql").read_text()).to_arrow_table()
        job.out.write(t.ALIASES, resolve.aliases(db, resolve.resolved(names, "title", redirects)))


_USES = """
    INSERT INTO uses
    SELECT mention, entity, prior FROM mentions JOIN candidates USING (mention_id)
    UNION ALL
    SELECT mention, gold, 1 FROM mentions
    WHERE NOT listed AND gold IN (SELECT entity FROM entities UNION SELECT title FROM redirects)
"""
