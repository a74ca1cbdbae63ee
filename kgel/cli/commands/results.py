"""The table of scores that a build or the demo ends with."""

from kgel.cli.commands.sql import print_table
from warehouse import catalog
from warehouse.store.workspace import Workspace


def print_results(workspace: Workspace, run_id: str | None = None) -> None:
    """Accuracy by model and dataset: what `run_id` published, or all that is published."""
    with catalog.connect(workspace) as db:
        query = f"""
            SELECT model, dataset, value FROM {"metrics_history" if run_id else "metrics"}
            WHERE metric = 'accuracy' AND run_id = coalesce(?, run_id)
        """
        scores = {(m, d): value for m, d, value in db.execute(query, [run_id]).fetchall()}
    if not scores:
        return
    datasets = sorted({dataset for _, dataset in scores})
    models = sorted({m for m, _ in scores}, key=lambda m: (m != "prior", m))
    rows = [
        (m, *(round(100 * scores[m, d], 1) if (m, d) in scores else None for d in datasets))
        for m in models
    ]
    print_table(["accuracy, %", *datasets], rows)
