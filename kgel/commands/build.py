"""`kgel build`"""

from dataclasses import replace

from kgel.commands.results import print_results
from kgel.location import Location
from kgel.project import load_project
from kgel.runs import make
from kgel.runs.experiments import changes_a_stage


def run_build(location: Location, target: str | None, force: bool, publish: bool) -> None:
    """Build the target. A `--set` that changes a stage makes it an experiment, unless `publish`."""
    project = load_project(location)
    is_experiment = not publish and changes_a_stage(
        replace(location, changes=()), location.changes, lambda plan: plan.needed_for(target)
    )
    run = make.build(project, target, force, is_experiment)
    print_results(run.workspace, run.id)
    if is_experiment:
        print(
            f"Run {run.id} is an experiment: the default model and the views stay as they were, "
            "and the views NAME_history have its results. With --publish it would count."
        )
    print(f"The warehouse is {run.workspace.database}")


def explain(location: Location, target: str | None, force: bool) -> None:
    reasons = make.forecast(load_project(location), target, force)
    width = max(len(stage.name) for stage, _ in reasons)
    for stage, why in reasons:
        print(f"{stage.name:{width}}  {f'build ({why})' if why else 'reuse'}")
