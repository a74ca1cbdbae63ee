"""`kgel promote`: choose the default model by hand."""

from kgel.errors import ProjectError
from kgel.pipeline.runs import promotion
from warehouse.runs.journal import Journal
from warehouse.store.workspace import Workspace


def run_promote(workspace: Workspace, model: str | None, run_id: str | None, release: bool) -> None:
    """Hold a model as the default, or release the hold, and print what the default is."""
    if release and (model or run_id):
        raise ProjectError("give a model or --run, or else --release")
    if model or run_id:
        promotion.hold(workspace, model, run_id)
    elif release:
        promotion.release(workspace)
    default = Journal(workspace).default()
    if not default:
        raise ProjectError("there is no default model yet: run `kgel build`, or name one")
    print(f"The default is {default.model} of run {default.model_run_id}: {default.reason}.")
    if default.is_held:
        print("It stays until `kgel promote --release`.")
