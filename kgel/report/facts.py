"""Query the rows that a report shows."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgel.pipeline.runs.lineage import Node
from modelling.evaluation.labelling import main_metric
from warehouse import catalog
from warehouse.catalog.history import History, Publication
from warehouse.runs.events import StageRecord
from warehouse.schema.catalog_tables import RUNS
from warehouse.schema.scores import BOOTSTRAP_METRICS, SEED_METRICS
from warehouse.store.workspace import Workspace

Rows = list[dict[str, Any]]
_SCORE_VIEWS = [SEED_METRICS.name, BOOTSTRAP_METRICS.name]


def query_facts(
    workspace: Workspace, run_id: str, stages: Mapping[Node, StageRecord]
) -> dict[str, Rows]:
    """Return the result of each named query in `facts.sql`, for a run and all its `stages`.

    They run on a catalog whose views show this run and what it inherited, and whose history has
    just one more thing: each model's scores from the last run before it. Of the `scores`,
    the `accuracies` and each dataset's main `plain_text_scores` are kept.
    """
    history = History(workspace)
    history.publications = _publications_of(history, stages) + _earlier_scores(history, run_id)
    with catalog.in_memory(history) as db:
        db.execute("CREATE TABLE this_run AS SELECT ? AS run_id", [run_id])
        db.execute(
            "CREATE TABLE these_stages AS "
            "SELECT unnest(?::TEXT[]) AS run_id, unnest(?::TEXT[]) AS stage",
            [[run for run, _ in stages], [stage for _, stage in stages]],
        )
        db.execute(
            "CREATE TABLE first_seeds AS SELECT model, min(seed) AS seed FROM models GROUP BY model"
        )
        facts = {
            name: db.sql(query).to_arrow_table().to_pylist(maps_as_pydicts="strict")
            for name, query in _queries().items()
        }
    scores = facts.pop("scores")
    facts["accuracies"] = [row for row in scores if row["metric"] == "accuracy"]
    facts["plain_text_scores"] = [
        row for row in scores if row["metric"] == main_metric(row["all_scores"])
    ]
    return facts


def _publications_of(history: History, stages: Mapping[Node, StageRecord]) -> list[Publication]:
    """Return what these stages published, marked as current."""
    return [
        replace(publication, is_current=True)
        for publication in history.publications
        if (publication.run_id, publication.stage) in stages and not publication.is_pruned
    ]


def _earlier_scores(history: History, run_id: str) -> list[Publication]:
    """Return the scores that each stage last published before this run, outside an experiment."""
    publications = history.publications
    positions = [index for index, entry in enumerate(publications) if entry.run_id == run_id]
    experiments = {run["run_id"] for run in history.rows[RUNS] if run["is_experiment"]}
    skipped_runs = experiments | {run_id}
    latest: dict[str, Publication] = {}
    for publication in publications[: max(positions, default=0)]:
        if SEED_METRICS.name in publication.views and publication.run_id not in skipped_runs:
            latest[publication.stage] = replace(publication, is_current=False, views=_SCORE_VIEWS)
    return list(latest.values())


def _queries() -> dict[str, str]:
    """Return the queries in `facts.sql`, by the name on the line `-- name: NAME` above each."""
    text = Path(__file__).with_suffix(".sql").read_text()
    _, *names_and_queries = re.split(r"(?m)^-- name: (\w+)$", text)
    return dict(zip(names_and_queries[::2], names_and_queries[1::2], strict=True))
