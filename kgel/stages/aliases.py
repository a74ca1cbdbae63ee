"""The alias table: as given, or else learnt from the training corpora and the titles."""

from pathlib import Path

import pyarrow as pa

from etl import resolve
from kgel.job import Job
from kgel.stages._tables import UNQUALIFIED, described_in
from warehouse import interim
from warehouse import tables as t
from warehouse.artifacts import Artifact
from warehouse.sql import scratch


def build(
    job: Job,
    base: Artifact,
    wikidata: Artifact | None,
    entities: Artifact,
    training: list[Artifact],
) -> None:
    redirects, names = entities.read(interim.REDIRECTS), base.read(interim.NAMES)
    views = {"entities": entities.file(t.ENTITIES), "records": base.file(interim.RECORDS)}
    with scratch(job.work / "spill", **views) as db:
        db.register("redirects", redirects)
        db.register("given", names)
        db.register("described", described_in(wikidata))
        db.execute(UNQUALIFIED)
        db.execute(_IN_RECORDS)
        if len(names):
            more = db.sql("FROM uses ANTI JOIN given USING (alias)").to_arrow_table()
            names = pa.concat_tables([names, more], promote_options="default")
        else:
            for corpus in training:
                db.register("mentions", corpus.read(t.MENTIONS))
                db.register("candidates", corpus.read(t.CANDIDATES))
                db.execute(_IN_CORPUS)
            names = db.sql(Path(__file__).with_suffix(".sql").read_text()).to_arrow_table()
        job.out.write(t.ALIASES, resolve.aliases(db, resolve.resolved(names, "title", redirects)))


_IN_RECORDS = """
    CREATE TABLE uses AS
    SELECT DISTINCT unnest(aliases) AS alias, title, 0.5::DOUBLE AS count FROM records
    UNION
    SELECT unnest(aliases), entity, 0.5 FROM entities JOIN described ON entities.qid = current_qid
"""
_IN_CORPUS = """
    INSERT INTO uses
    SELECT mention, entity, prior FROM mentions JOIN candidates USING (mention_id)
    UNION ALL
    SELECT mention, gold, 1 FROM mentions
    WHERE gold IN (SELECT entity FROM entities UNION SELECT title FROM redirects) AND (
        NOT listed OR mention_id IN (  -- A list of equal priors says nothing, so its label counts.
            SELECT mention_id FROM candidates
            GROUP BY mention_id HAVING count(*) > 1 AND min(prior) = max(prior)
        )
    )
"""
