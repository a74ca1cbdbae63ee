"""Add the training corpora's labels to the aliases of the model that a project starts from."""

from pathlib import Path

from kgel.stages.job import Job
from kgel.stages.knowledge.aliases import save_index, uses_in
from kgel.stages.start.start_part import copy_tables
from modelling import model_files
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact

MOST_WORTH = 8
"""The most labels that a name's old uses count for beside new ones, which are more apt."""
UNCHANGED = (interim.POPULARITY, interim.WORD_SYNONYMS, interim.NAME_WORDS, *interim.FROM_LINKS)
_ALIASES = f"""
    WITH uses AS (FROM all_uses SEMI JOIN entities USING (entity)),
    weights AS (
        SELECT
            alias, entity,
            weight * least(1, {MOST_WORTH} / sum(weight) OVER (PARTITION BY alias)) AS weight
        FROM old SEMI JOIN uses USING (alias)
        UNION ALL
        SELECT alias, entity, weight FROM uses
    ),
    summed AS (
        SELECT alias, entity, round(sum(weight ORDER BY weight), 9) AS weight
        FROM weights GROUP BY ALL
    )
    SELECT *, round(weight / sum(weight) OVER (PARTITION BY alias), 9) AS prior FROM summed
    UNION ALL BY NAME
    FROM old ANTI JOIN uses USING (alias)
"""


def build(job: Job, entities: Artifact, training: list[Artifact], folder: Path) -> None:
    """Write the aliases of the model in `folder`, with the priors that the labels leave them."""
    model_files.require_starting_point(folder)
    views = {"entities": entities.file(t.ENTITIES), "old": folder / t.ALIASES.file}
    with scratch(job.work / "spill", **views) as db:
        db.register("all_uses", uses_in(training, entities.read(interim.REDIRECTS)))
        aliases = db.sql(_ALIASES).to_arrow_table()
    job.out.write(t.ALIASES, aliases)
    save_index(job, entities, len(aliases))
    copy_tables(job, folder, UNCHANGED)
