"""Record that a run failed, and send each of its alerts once."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from kgel.config.settings import Alerts
from kgel.errors import USER_ERRORS, one_line
from kgel.pipeline.runs import alerts
from kgel.pipeline.runs.alerts import Alert, Event
from kgel.upgrades.format_2 import upgraded
from warehouse.runs.events import RunEnd, RunRecord
from warehouse.runs.journal import Journal
from warehouse.store.workspace import Workspace


@dataclass(frozen=True)
class FailureReporter:
    """Reports what goes wrong in one run. It needs no project, which may be what is wrong."""

    workspace: Workspace
    run: RunRecord
    settings: Alerts

    def alert(self, event: Event, stage: str, cause: str) -> None:
        """Send an alert, unless the run has sent its like. Whoever runs a trial is watching it."""
        run = self.run
        if run.kind == "trial" or not (self.settings.webhook or self.settings.command):
            return
        topic = "refusal" if event == "promotion_refused" else "failure"
        if Journal(self.workspace).claim_alert(run.run_id, topic):
            alerts.send(Alert(event, run.settings["name"], run.run_id, stage, cause), self.settings)

    def end_run(self, cause: str) -> None:
        """Record that the run has ended as failed."""
        Journal(self.workspace).end(RunEnd(self.run.run_id, error=cause))

    def fail_at_start(self, cause: str) -> None:
        """Record a run that could not begin, so that `runs` shows it, and send its alert."""
        from warehouse import catalog

        try:
            Journal(self.workspace).start(self.run)
            self.end_run(cause)
        finally:
            self.alert("run_failed", "start", cause)
        catalog.tidy(upgraded(self.workspace))
        catalog.refresh(self.workspace)


def report_failed_start(error: Exception, reporter: Callable[[], FailureReporter]) -> None:
    """Record and alert that `error` kept a run from beginning, as far as that can be done.

    What broke the run may also break `reporter`, which has to find the workspace. Such a second
    error is dropped, since the first is the one to tell.
    """
    with suppress(*USER_ERRORS, OSError):
        reporter().fail_at_start(one_line(error))
