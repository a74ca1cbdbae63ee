"""What a run that begins at a later DAG takes from the runs before it."""

import logging
from collections.abc import Collection, Mapping

from kgel.errors import ProjectError
from warehouse.runs.events import StageResult, current, result_of
from warehouse.runs.journal import Journal

log = logging.getLogger("kgel")
Results = Mapping[str, StageResult]
"""Results of stages, by the stage's name."""


def inherit(
    journal: Journal, needed: Collection[str], from_run: str | None
) -> dict[str, StageResult]:
    """Return the results of `from_run`, or else the latest published ones that belong together."""
    results: Results = current(journal.ends())
    if not from_run and (from_run := _outdated_run(journal, results, needed)):
        log.info("taking run %s whole: newer artifacts have not passed through every DAG", from_run)
    if from_run:
        results = _results_of_run(journal, from_run, needed)
    if missing := sorted(set(needed) - set(results)):
        where = f"run {from_run} has no" if from_run else "nothing is published for"
        raise ProjectError(f"{where} {', '.join(missing)}: run the DAGs before this one first")
    return {name: result_of(results[name]) for name in needed}


def _results_of_run(journal: Journal, run_id: str, needed: Collection[str]) -> Results:
    run = journal.run(run_id)
    if any(check.status == "failed" for check in journal.check_results(run_id)):
        raise ProjectError(f"run {run_id} failed a check, so no run may build on it")
    return {name: result for name in needed if (result := journal.result(run, name))}


def _outdated_run(journal: Journal, published: Results, needed: Collection[str]) -> str | None:
    """Return the run of a needed stage that was made from other artifacts than are published."""
    for name in sorted(published.keys() & needed):
        run_id = published[name]["run_id"]
        if not (attempt := journal.success(run_id, name)):
            continue
        for stage, result in attempt.inputs.items():
            if stage in published and published[stage]["artifact"] != result["artifact"]:
                return run_id
    return None
