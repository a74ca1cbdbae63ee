"""`kgel build`"""

from kgel.commands.results import print_results
from kgel.location import Location
from kgel.project import load_project
from kgel.runs import make


def run_build(location: Location, target: str | None, force: bool) -> None:
    run = make.build(load_project(location), target, force)
    print_results(run.workspace, run.id)
    print(f"The warehouse is {run.workspace.database}")


def explain(location: Location, target: str | None, force: bool) -> None:
    reasons = make.forecast(load_project(location), target, force)
    width = max(len(stage.name) for stage, _ in reasons)
    for stage, why in reasons:
        print(f"{stage.name:{width}}  {f'build ({why})' if why else 'reuse'}")
