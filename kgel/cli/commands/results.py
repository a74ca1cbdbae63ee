"""`kgel results`: the tables of scores, which a build and the demo also end with."""

from kgel.cli.tables import print_table
from kgel.errors import ProjectError
from modelling.evaluation.labelling import MAIN_METRIC, main_metric
from warehouse import catalog
from warehouse.runs.journal import Journal
from warehouse.store.workspace import Workspace

BASELINE = "prior"
"""The usual name of the model that the others are compared with. Its row comes first."""

Percents = dict[tuple[str, str], float]
"""One metric, by model and dataset."""


def run_results(workspace: Workspace, run_id: str | None) -> None:
    """Print the scores of a run, or those that the views show."""
    if run_id:
        Journal(workspace).run(run_id)  # It raises if there is no such run.
    if not print_results(workspace, run_id):
        raise ProjectError(
            "there are no scores: they need a model, and a validation or test corpus"
        )


def print_results(workspace: Workspace, run_id: str | None = None) -> bool:
    """Print what `run_id` published, or all that is published, and return whether there was any.

    Each dataset's main score from plain text comes first, and then its accuracy.
    """
    view = "metrics_history" if run_id else "metrics"
    query = f"""
        SELECT model, dataset, map(list(metric), list(value)) FROM {view}
        WHERE run_id = coalesce(?, run_id) GROUP BY model, dataset
    """
    with catalog.connect(workspace) as db:
        rows = db.execute(query, [run_id]).fetchall()

    tables: dict[str, Percents] = {metric: {} for metric in (*MAIN_METRIC.values(), "accuracy")}
    for model, dataset, scores in rows:
        for metric in filter(None, (main_metric(scores), "accuracy")):
            tables[metric][model, dataset] = round(100 * scores[metric], 1)
    accuracy = tables.pop("accuracy")
    for metric, percents in tables.items():
        if percents:
            _print_scores(f"from plain text: {metric}, %", percents)
            print()
    if accuracy:
        _print_scores("spans given: accuracy, %", accuracy)
    return bool(rows)


def _print_scores(title: str, percents: Percents) -> None:
    datasets = sorted({dataset for _, dataset in percents})
    models = sorted({model for model, _ in percents}, key=lambda model: (model != BASELINE, model))
    rows = [(model, *(percents.get((model, dataset)) for dataset in datasets)) for model in models]
    print_table([title, *datasets], rows)
