"""Record a run that could not begin, and send each alert of a run once."""

from kgel.config.settings import Alerts
from kgel.errors import CheckError
from kgel.pipeline.runs import alerts
from kgel.pipeline.runs.alerts import Alert, Event
from kgel.upgrades.format_2 import upgraded
from warehouse.runs.events import RunEnd, RunRecord, StageRecord
from warehouse.runs.journal import Journal
from warehouse.store.workspace import Workspace


def alert(
    workspace: Workspace, run: RunRecord, settings: Alerts, event: Event, stage: str, cause: str
) -> None:
    """Send an alert, unless the run has sent its like. Whoever runs a trial is watching it."""
    if run.kind == "trial" or not (settings.webhook or settings.command):
        return
    topic = "refusal" if event == "promotion_refused" else "failure"
    if Journal(workspace).claim_alert(run.run_id, topic):
        alerts.send(Alert(event, run.settings["name"], run.run_id, stage, cause), settings)


def failure_of(
    error: BaseException | None, attempts: list[StageRecord]
) -> tuple[Event, str | None]:
    """Return the event that an error is, and the stage at fault if there is one."""
    if isinstance(error, CheckError):
        return "check_failed", error.stage
    last = {record.stage: record for record in attempts}.values()
    return "run_failed", next((one.stage for one in last if one.status == "failed"), None)


def fail_at_start(workspace: Workspace, run: RunRecord, settings: Alerts, cause: str) -> None:
    """Record a run that could not begin, so that `runs` shows it and its cause."""
    from warehouse import catalog

    records = Journal(workspace)
    try:
        records.start(run)
        records.end(RunEnd(run.run_id, {}, {}, cause))
    finally:
        alert(workspace, run, settings, "run_failed", "start", cause)
    catalog.tidy(upgraded(workspace))
    catalog.refresh(workspace)
