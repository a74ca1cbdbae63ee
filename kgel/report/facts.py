"""The rows that a report shows."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgel.pipeline.runs.lineage import Node
from warehouse import catalog
from warehouse.catalog.history import History
from warehouse.runs.events import StageRecord
from warehouse.schema.catalog_tables import RUNS
from warehouse.schema.tables import BOOTSTRAP_METRICS, SEED_METRICS
from warehouse.store.workspace import Workspace

Rows = list[dict[str, Any]]
_SCORES = [SEED_METRICS.name, BOOTSTRAP_METRICS.name]


def facts_of(
    workspace: Workspace, run_id: str, stages: Mapping[Node, StageRecord]
) -> dict[str, Rows]:
    """The result of each named query in `facts.sql`.

    They run on a catalog whose views show this run and what it inherited, and whose history has
    just one more thing: each model's scores from the last run before it.
    """
    history = History(workspace)
    own = [replace(s, is_current=True) for s in history.shown if (s.run_id, s.stage) in stages]
    last = max((at for at, s in enumerate(history.shown) if s.run_id == run_id), default=0)
    passed_over = {run_id, *(run["run_id"] for run in history.rows[RUNS] if run["is_experiment"])}
    earlier = [
        shown
        for shown in history.shown[:last]
        if SEED_METRICS.name in shown.views and shown.run_id not in passed_over
    ]
    last_run = {shown.stage: shown.run_id for shown in earlier}
    history.shown = [shown for shown in own if not shown.is_pruned] + [
        replace(shown, is_current=False, views=_SCORES)
        for shown in earlier
        if last_run[shown.stage] == shown.run_id
    ]

    _, *parts = re.split(r"(?m)^-- (\w+)$", Path(__file__).with_suffix(".sql").read_text())
    with catalog.in_memory(history) as db:
        db.execute("CREATE TABLE this AS SELECT ? AS run_id", [run_id])
        db.execute(
            "CREATE TABLE behind AS SELECT unnest(?::TEXT[]) AS run_id, unnest(?::TEXT[]) AS stage",
            [[run for run, _ in stages], [stage for _, stage in stages]],
        )
        return {
            name: db.sql(query).to_arrow_table().to_pylist()
            for name, query in zip(parts[::2], parts[1::2], strict=True)
        }
