"""`kgel build`"""

from contextlib import suppress
from dataclasses import replace

from kgel.cli.commands.results import print_results
from kgel.config.loading import load_alerts, load_project
from kgel.config.location import Location
from kgel.errors import USER_ERRORS, ProjectError, one_line
from kgel.opening import open_workspace
from kgel.pipeline.runs import failures, make
from kgel.pipeline.runs.experiments import changes_a_stage
from warehouse.runs.events import RunRecord


def run_build(location: Location, target: str | None, force: bool, publish: bool) -> None:
    """Build the target. A `--set` that changes a stage makes it an experiment, unless `publish`."""
    try:
        project = load_project(location)
    except ProjectError as error:
        if (
            not location.overrides
        ):  # The file is at fault, and cron may be the only one to see this.
            _record_failure(location, one_line(error))
        raise
    is_experiment = not publish and changes_a_stage(
        replace(location, overrides=()), location.overrides, lambda plan: plan.needed_for(target)
    )
    run = make.build(project, target, force, is_experiment)
    print_results(run.workspace, run.id)
    if is_experiment:
        print(
            f"Run {run.id} is an experiment: the default model and the views stay as they were, "
            "and the views NAME_history have its results. With --publish it would count."
        )
    print(f"The warehouse is {run.workspace.database}")


def _record_failure(location: Location, cause: str) -> None:
    """Record a failed run and send its alert, as far as the file still says where."""
    with suppress(*USER_ERRORS, OSError):
        record = RunRecord("build", {"name": location.name}, {}, {})
        failures.fail_at_start(open_workspace(location), record, load_alerts(location), cause)


def explain(location: Location, target: str | None, force: bool) -> None:
    reasons = make.dry_run(load_project(location), target, force)
    width = max(len(stage.name) for stage, _ in reasons)
    for stage, why in reasons:
        print(f"{stage.name:{width}}  {f'build ({why})' if why else 'reuse'}")
