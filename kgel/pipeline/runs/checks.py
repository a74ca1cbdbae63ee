"""Check what a run is about to publish. If a check fails, it publishes nothing."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from kgel.errors import CheckError
from kgel.pipeline.runs.builder import whole
from kgel.pipeline.runs.run import Run
from kgel.pipeline.stage import Stage
from kgel.progress import lines
from warehouse.checks import CHECKS, Drop, Rule
from warehouse.runs.events import CheckResult, current
from warehouse.sql import Connection, parquet, scratch
from warehouse.store.artifacts import Artifact
from warehouse.store.files import beside, digest

log = logging.getLogger("kgel")
Files = dict[str, list[Path]]
"""For each view that a check reads, its files."""


def require(run: Run, stages: Sequence[Stage]) -> None:
    """A check of the same files by this run or the last is not repeated."""
    shown = current(run.records.endings())
    runs = {run.id, *(entry["run_id"] for entry in shown.values())}
    known = {found.key: found for one in runs for found in run.records.check_results(one)}
    last = {s: Artifact(run.workspace.artifacts / entry["artifact"]) for s, entry in shown.items()}

    findings: list[CheckResult] = []
    with lines("checks"), scratch(beside(run.workspace.work / "spill")) as db:
        for dag, some in groupby(stages, lambda stage: stage.dag):
            own = [
                _find(db, run, stage, check, files, known)
                for stage in some
                for check, files in _checks_of(run, stage, last.get(stage.name))
            ]
            run.records.record_checks(run.id, dag, own)
            findings += own

    for found in findings:
        if found.status == "warned" and found.key not in known:
            log.warning("%s", _said(found))
    if failed := [found for found in findings if found.status == "failed"]:
        names = " and ".join(dict.fromkeys(f"checks.{found.check_name}=warn" for found in failed))
        others = f" (and {len(failed) - 1} more in the view `checks`)" if failed[1:] else ""
        raise CheckError(
            f"{_said(failed[0])}{others}. Nothing is published. If this is meant, set {names} "
            "for one run",
            failed[0].stage,
        )


def _checks_of(run: Run, stage: Stage, last: Artifact | None) -> Iterator[tuple[Rule, Files]]:
    own = whole(run.workspace, stage.name, run.artifact(stage.name).id)
    inputs = [run.artifact(name) for name in stage.upstream] if stage.views else []
    for check in (check for check in CHECKS if check.table in stage.views + stage.checked):
        tables = (check.table, *check.reads)
        files = {
            table.name: [own.file(table)]
            if table.file in own.files
            else [artifact.file(table) for artifact in inputs if table.file in artifact.files]
            for table in tables
        }
        if isinstance(check, Drop):
            old = last if last and last.is_intact(run.workspace) else own
            files |= {f"old_{table.name}": [old.file(table)] for table in tables}
        if all(files.values()):
            yield check, files


def _find(
    db: Connection,
    run: Run,
    stage: Stage,
    check: Rule,
    files: Files,
    known: Mapping[str, CheckResult],
) -> CheckResult:
    settings = run.project.checks
    level = getattr(settings, check.name)
    if stage.is_test and check.judges_labels:
        level = "warn"
    if run.record.is_experiment and isinstance(check, Drop):
        level = "warn"  # It replaces nothing, and the drop may be what it is there to measure.
    read = {view: [file.parent.name for file in some] for view, some in files.items()}
    key = digest([check.query, read, level, settings.most_drop])[:20]
    if key in known:
        return replace(known[key], run_id=run.id, stage=stage.name)

    for view, some in files.items():
        db.execute(f"CREATE OR REPLACE VIEW {view} AS FROM {parquet(*some)}")
    breach, failures, detail = check.run(db, settings.most_drop)
    place = run.id, stage.name, check.table.name, check.name
    if breach == "firm" and level == "fail":
        return CheckResult(*place, "fail", "failed", failures, detail, key)
    status = "warned" if breach else "passed"
    return CheckResult(*place, "warn" if breach else level, status, failures, detail, key)  # type: ignore[arg-type]


def _said(found: CheckResult) -> str:
    return f"the check {found.check_name} {found.status} on {found.stage}: {found.detail}"
