"""`kgel build`: run stages in this process, or say which would run."""

from kgel.cli.commands.results import print_results
from kgel.config.loading import load_alerts, load_project
from kgel.config.location import Location
from kgel.errors import ProjectError
from kgel.opening import open_workspace
from kgel.pipeline.runs import make
from kgel.pipeline.runs.failures import FailureReporter, report_failed_start
from warehouse.runs.events import RunRecord


def run_build(location: Location, target: str | None, force: bool, publish: bool) -> None:
    """Build the target. A `--set` that changes a stage makes it an experiment, unless `publish`."""

    def reporter() -> FailureReporter:
        record = RunRecord("build", {"name": location.name})
        return FailureReporter(open_workspace(location), record, load_alerts(location))

    try:
        project = load_project(location)
    except ProjectError as error:
        # With no `--set` the file is at fault, and cron may be the only one to see this.
        if not location.overrides:
            report_failed_start(error, reporter)
        raise
    is_experiment = not publish and make.would_be_experiment(location, target)
    run = make.build(project, target, force, is_experiment)
    print_results(run.workspace, run.id)
    if is_experiment:
        print(
            f"Run {run.id} is an experiment: the default model and the views stay as they were, "
            "and the views NAME_history have its results. With --publish it would count."
        )
    print(f"The warehouse is {run.workspace.database}")


def explain(location: Location, target: str | None, force: bool) -> None:
    """Print whether each stage would be built or reused, and why: `--dry-run`."""
    reasons = make.dry_run(load_project(location), target, force)
    width = max(len(stage.name) for stage, _ in reasons)
    for stage, reason in reasons:
        outcome = f"build ({reason})" if reason else "reuse"
        print(f"{stage.name:{width}}  {outcome}")
