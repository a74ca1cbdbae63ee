"""The table of scores that a build or the demo ends with."""

from kgel.cli.tables import print_table
from warehouse import catalog
from warehouse.store.workspace import Workspace

BASELINE = "prior"
"""The usual name of the model that the others are compared with. Its row comes first."""


def print_results(workspace: Workspace, run_id: str | None = None) -> None:
    """Print accuracy by model and dataset: what `run_id` published, or all that is published."""
    view = "metrics_history" if run_id else "metrics"
    query = f"""
        SELECT model, dataset, value FROM {view}
        WHERE metric = 'accuracy' AND run_id = coalesce(?, run_id)
    """
    with catalog.connect(workspace) as db:
        scores = db.execute(query, [run_id]).fetchall()
    if not scores:
        return
    percent = {(model, dataset): round(100 * value, 1) for model, dataset, value in scores}
    datasets = sorted({dataset for _, dataset in percent})
    models = sorted({model for model, _ in percent}, key=lambda model: (model != BASELINE, model))
    rows = [(model, *(percent.get((model, dataset)) for dataset in datasets)) for model in models]
    print_table(["accuracy, %", *datasets], rows)
