"""What a run that begins at a later DAG takes from the runs before it."""

import logging
from collections.abc import Collection, Mapping

from kgel.errors import ProjectError
from warehouse.runs.events import current
from warehouse.runs.journal import Journal

log = logging.getLogger("kgel")
Result = dict[str, str]
"""A stage's `run_id` and `artifact`."""


def inherit(records: Journal, needed: Collection[str], from_run: str | None) -> dict[str, Result]:
    """The results of `from_run`, or else the latest published ones that belong together."""
    found = current(records.endings())
    if not from_run and (from_run := _left_behind(records, found, needed)):
        log.info("taking run %s whole: newer artifacts have not passed through every DAG", from_run)
    if from_run:
        earlier = records.run(from_run)
        if any(finding.status == "failed" for finding in records.check_results(from_run)):
            raise ProjectError(f"run {from_run} failed a check, so no run may build on it")
        found = {name: result for name in needed if (result := records.result(earlier, name))}
    if missing := sorted(set(needed) - set(found)):
        where = f"run {from_run} has no" if from_run else "nothing is published for"
        raise ProjectError(f"{where} {', '.join(missing)}: run the DAGs before this one first")
    return {name: as_input(found[name]) for name in needed}


def as_input(result: Mapping[str, str]) -> Result:
    return {key: result[key] for key in ("run_id", "artifact")}


def _left_behind(
    records: Journal, shown: Mapping[str, Result], needed: Collection[str]
) -> str | None:
    """The run of a needed stage that was made from other artifacts than are published now."""
    for name in sorted(shown.keys() & needed):
        record = records.success(shown[name]["run_id"], name)
        for stage, read in record.inputs.items() if record else ():
            if shown.get(stage, read)["artifact"] != read["artifact"]:
                return shown[name]["run_id"]
    return None
