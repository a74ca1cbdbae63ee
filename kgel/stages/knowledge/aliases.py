"""The alias table: as given, or else learnt from the training corpora and the titles."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge import resolver
from kgel.stages.artifact_io import UNQUALIFIED, described_in
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    base: Artifact,
    wikidata: Artifact | None,
    entities: Artifact,
    training: list[Artifact],
    file: str | None,
) -> None:
    """`file` is the name of the alias table's file, by which its rejects are named."""
    redirects = entities.read(interim.REDIRECTS)
    names = base.read(interim.NAMES)
    if file:
        names = _of_known_entities(job, names, entities, redirects, file)
    names = names.drop_columns("line")
    views = {"entities": entities.file(t.ENTITIES), "records": base.file(interim.RECORDS)}
    with scratch(job.work / "spill", **views) as db:
        db.register("redirects", redirects)
        db.register("given", names)
        db.register("described", described_in(wikidata))
        db.execute(UNQUALIFIED)
        db.execute(_IN_RECORDS)
        if file or len(names):
            more = db.sql("FROM uses ANTI JOIN given USING (alias)").to_arrow_table()
            names = pa.concat_tables([names, more], promote_options="default")
        else:
            for corpus in training:
                db.register("mentions", corpus.read(t.MENTIONS))
                db.register("candidates", corpus.read(t.CANDIDATES))
                db.execute(_IN_CORPUS)
            names = db.sql(Path(__file__).with_suffix(".sql").read_text()).to_arrow_table()
        job.out.write(t.ALIASES, resolver.aliases(db, resolver.resolved(names, "title", redirects)))


def _of_known_entities(
    job: Job, names: pa.Table, entities: Artifact, redirects: pa.Table, file: str
) -> pa.Table:
    """Reject the aliases of ids that the knowledge base lacks, and return the others."""
    targets = resolver.resolve(names["title"], redirects)
    is_known = pc.is_in(targets, entities.read(t.ENTITIES, "entity")["entity"].combine_chunks())
    job.out.write(interim.ALIAS_TARGETS, names, is_known=is_known)
    for row in names.filter(pc.invert(is_known)).to_pylist():
        reason = f"the knowledge base has no entity {row['title']!r}"
        job.rejects.append({"file": file, "line": row["line"], "reason": reason})
    return names.filter(is_known)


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
