"""Build the alias table: as given, or else learnt from the training corpora and the titles.

The table `uses` collects how often each alias stands for each title. aliases.sql has the weights.
"""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge.resolver import resolve
from kgel.stages.artifact_io import UNQUALIFIED, described_in
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import Connection, scratch
from warehouse.store.artifacts import Artifact

_USES_IN_RECORDS = """
    CREATE TABLE uses AS
    SELECT DISTINCT unnest(aliases) AS alias, title, 0.5::DOUBLE AS count FROM records
    UNION
    SELECT unnest(aliases), entity, 0.5 FROM entities JOIN described ON entities.qid = current_qid
"""
_USES_IN_CORPUS = """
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
_PRIORS = """
    -- Titles that lead to one entity add up. The sums are ordered, so that they are reproducible.
    WITH merged AS (
        SELECT
            alias, entity,
            sum(prior ORDER BY prior) AS prior, sum(count ORDER BY count) AS count
        FROM (SELECT DISTINCT * FROM names WHERE prior IS NOT NULL
              UNION ALL SELECT * FROM names WHERE prior IS NULL)
        GROUP BY ALL
    )
    -- A prior is as given, or else from the counts, or else equal among the alias's entities.
    SELECT alias, entity, least(1, coalesce(
        prior,
        round(count / nullif(sum(count) OVER (PARTITION BY alias), 0), 9),
        1 / count(*) OVER (PARTITION BY alias)
    )) AS prior
    FROM merged
"""


def build(
    job: Job,
    base: Artifact,
    wikidata: Artifact | None,
    entities: Artifact,
    training: list[Artifact],
    file: str | None,
) -> None:
    """Write each alias's entities with their priors. `file` names the given table in rejects."""
    redirects = entities.read(interim.REDIRECTS)
    names = base.read(interim.NAMES)
    if file:
        names = _of_known_entities(job, names, entities, redirects, file)
    names = names.drop_columns("line")
    views = {"entities": entities.file(t.ENTITIES), "records": base.file(interim.RECORDS)}
    with scratch(job.work / "spill", **views) as db:
        db.register("redirects", redirects)
        db.register("described", described_in(wikidata))
        db.execute(_USES_IN_RECORDS)
        if file or len(names):
            names = _with_other_aliases(db, names)
        else:
            names = _learnt_names(db, training)
        db.register("names", names.append_column("entity", resolve(names["title"], redirects)))
        job.out.write(t.ALIASES, db.sql(_PRIORS).to_arrow_table())


def _with_other_aliases(db: Connection, names: pa.Table) -> pa.Table:
    """Return `names`, and the aliases in the records and in Wikidata that it lacks."""
    db.register("given_names", names)
    others = db.sql("FROM uses ANTI JOIN given_names USING (alias)").to_arrow_table()
    return pa.concat_tables([names, others], promote_options="default")


def _learnt_names(db: Connection, training: list[Artifact]) -> pa.Table:
    """Count the aliases in the records, the training corpora and the entities' names."""
    for corpus in training:
        db.register("mentions", corpus.read(t.MENTIONS))
        db.register("candidates", corpus.read(t.CANDIDATES))
        db.execute(_USES_IN_CORPUS)
    db.execute(UNQUALIFIED)
    return db.sql(Path(__file__).with_suffix(".sql").read_text()).to_arrow_table()


def _of_known_entities(
    job: Job, names: pa.Table, entities: Artifact, redirects: pa.Table, file: str
) -> pa.Table:
    """Reject the aliases of ids that the knowledge base lacks, and return the others."""
    targets = resolve(names["title"], redirects)
    is_known = pc.is_in(targets, entities.read(t.ENTITIES, "entity")["entity"].combine_chunks())
    job.out.write(interim.ALIAS_TARGETS, names, is_known=is_known)
    for row in names.filter(pc.invert(is_known)).to_pylist():
        reason = f"the knowledge base has no entity {row['title']!r}"
        job.rejects.append({"file": file, "line": row["line"], "reason": reason})
    return names.filter(is_known)
