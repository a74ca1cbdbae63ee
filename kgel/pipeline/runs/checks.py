"""Check what a run is about to publish. If a check fails, it publishes nothing."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from kgel.errors import CheckError
from kgel.pipeline.runs.cache import KEY_LENGTH, claim_intact
from kgel.pipeline.runs.run import Run
from kgel.pipeline.stage import Stage
from kgel.progress import lines
from warehouse.checks import CHECKS, Drop, Rule
from warehouse.runs.events import CheckResult, current
from warehouse.schema.declaration import Table
from warehouse.sql import Connection, parquet, scratch
from warehouse.store.artifacts import Artifact
from warehouse.store.files import beside, digest

log = logging.getLogger("kgel")
Files = dict[str, list[Path]]
"""For each view that a check reads, its files."""


def require(run: Run, stages: Sequence[Stage]) -> None:
    """Check the stages' tables and record the results. Raise `CheckError` if any check fails."""
    results: list[CheckResult] = []
    with lines("checks"), scratch(beside(run.workspace.work / "spill")) as db:
        checker = _Checker(run, db)
        for dag, of_dag in groupby(stages, lambda stage: stage.dag):
            dag_results = [result for stage in of_dag for result in checker.results(stage)]
            run.journal.record_checks(run.id, dag, dag_results)
            results += dag_results

    for result in results:
        if result.status == "warned" and result.key not in checker.earlier:
            log.warning("%s", _message(result))
    if failed := [result for result in results if result.status == "failed"]:
        raise _error(failed)


class _Checker:
    """Runs the checks on a run's stages, apart from those that were run on the same files."""

    def __init__(self, run: Run, db: Connection) -> None:
        self.run = run
        self.db = db
        self.published = current(run.journal.ends())
        self.earlier: dict[str, CheckResult] = {}
        """By key, the results of this run and of those that the views show."""
        for run_id in {run.id, *(stage["run_id"] for stage in self.published.values())}:
            self.earlier |= {result.key: result for result in run.journal.check_results(run_id)}

    def results(self, stage: Stage) -> Iterator[CheckResult]:
        """Yield the result of each check for which the stage and its inputs have the tables."""
        artifact = claim_intact(self.run.workspace, stage.name, self.run.artifact(stage.name).id)
        inputs = [self.run.artifact(name) for name in stage.upstream] if stage.views else []
        for check in CHECKS:
            if check.table not in stage.views + stage.checked:
                continue
            tables = (check.table, *check.reads)
            files = {table.name: _files_of(table, artifact, inputs) for table in tables}
            if isinstance(check, Drop):
                baseline = self._baseline(stage, artifact, check.table)
                files |= {f"old_{table.name}": [baseline.file(table)] for table in tables}
            if all(files.values()):
                yield self._result(stage, check, files)

    def _baseline(self, stage: Stage, artifact: Artifact, table: Table) -> Artifact:
        """Return what a stage's table must not have dropped from, or else its own artifact.

        A release whose table had other columns measured otherwise, as before candidates were
        out of fold.
        """
        published = self._last_published(stage)
        if (
            published
            and self.db.sql(f"FROM {parquet(published.file(table))}").columns == table.names
        ):
            return published
        return artifact

    def _last_published(self, stage: Stage) -> Artifact | None:
        """Return the artifact that the views show for a stage, if it is intact."""
        if stage.name not in self.published:
            return None
        artifact = Artifact(self.run.workspace.artifacts / self.published[stage.name]["artifact"])
        return artifact if artifact.is_intact(self.run.workspace) else None

    def _level(self, stage: Stage, check: Rule) -> Literal["fail", "warn"]:
        if stage.is_test and check.judges_labels:
            return "warn"
        if self.run.record.is_experiment and isinstance(check, Drop):
            return "warn"  # It replaces nothing, and the drop may be what it is there to measure.
        return getattr(self.run.project.checks, check.name)

    def _result(self, stage: Stage, check: Rule, files: Files) -> CheckResult:
        level = self._level(stage, check)
        max_drop = self.run.project.checks.most_drop
        artifacts = {view: [path.parent.name for path in paths] for view, paths in files.items()}
        key = digest([check.query, artifacts, level, max_drop])[:KEY_LENGTH]
        if key in self.earlier:
            return replace(self.earlier[key], run_id=self.run.id, stage=stage.name)

        for view, paths in files.items():
            self.db.execute(f"CREATE OR REPLACE VIEW {view} AS FROM {parquet(*paths)}")
        breach, failures, detail = check.run(self.db, max_drop)
        passed = CheckResult(
            run_id=self.run.id,
            stage=stage.name,
            table_name=check.table.name,
            check_name=check.name,
            level=level,
            status="passed",
            failures=failures,
            detail=detail,
            key=key,
        )
        if breach == "firm" and level == "fail":
            return replace(passed, status="failed")
        return replace(passed, level="warn", status="warned") if breach else passed


def _files_of(table: Table, artifact: Artifact, inputs: list[Artifact]) -> list[Path]:
    """Return a table's file in a stage's artifact, or else its files in the stage's inputs."""
    holders = [artifact] if table.file in artifact.files else inputs
    return [holder.file(table) for holder in holders if table.file in holder.files]


def _message(result: CheckResult) -> str:
    return f"the check {result.check_name} {result.status} on {result.stage}: {result.detail}"


def _error(failed: list[CheckResult]) -> CheckError:
    """Return an error that names the first failure, and the settings that would let all pass."""
    first, *others = failed
    settings = dict.fromkeys(f"checks.{result.check_name}=warn" for result in failed)
    more = f" (and {len(others)} more in the view `checks`)" if others else ""
    return CheckError(
        f"{_message(first)}{more}. Nothing is published. "
        f"If this is meant, set {' and '.join(settings)} for one run",
        first.stage,
    )
