"""`kgel build`"""

from kgel import make
from kgel.commands.results import print_results
from kgel.location import Location
from kgel.plan import plan_of
from kgel.project import load_project


def run_build(location: Location, target: str | None, force: bool) -> None:
    run = make.build(load_project(location), target, force)
    print_results(run.workspace, run.id)
    print(f"The warehouse is {run.workspace.database}")


def explain(location: Location, target: str | None, force: bool) -> None:
    project = load_project(location)
    plan = plan_of(project)
    chosen = plan.select(target)
    stages = plan.with_upstream(chosen)
    width = max(len(stage.name) for stage in stages)
    for stage, why in make.forecast(project, stages, chosen if force else ()):
        print(f"{stage.name:{width}}  {f'build ({why})' if why else 'reuse'}")
