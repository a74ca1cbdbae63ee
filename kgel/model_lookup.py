"""Find the folder of a packaged model."""

from dataclasses import replace
from pathlib import Path

from kgel.config.location import Location
from kgel.errors import ProjectError
from kgel.opening import open_workspace
from warehouse.errors import WorkspaceError
from warehouse.runs.events import current
from warehouse.runs.journal import Journal
from warehouse.store.artifacts import Artifact
from warehouse.store.workspace import Workspace

PREFIX = "package_"


def is_model(folder: Path) -> bool:
    return (folder / "model.json").is_file()


def published(workspace: Workspace, run_id: str | None = None) -> dict[str, dict[str, str]]:
    """By model, the `run_id` and `artifact` of its package: as last published, or by one run."""
    records = Journal(workspace)
    if run_id:
        endings = records.endings(records.run(run_id).run_id)
        shown = current([replace(ending, is_experiment=False) for ending in endings])
    else:
        shown = current(records.endings())
    return {
        stage.removeprefix(PREFIX): one for stage, one in shown.items() if stage.startswith(PREFIX)
    }


def named(workspace: Workspace, model: str, run_id: str | None = None) -> dict[str, str]:
    packages = published(workspace, run_id)
    if model not in packages:
        others = f"there are {', '.join(packages)}" if packages else "run `kgel build` first"
        raise ProjectError(f"{run_id or workspace.root} has no model {model!r}: {others}")
    return packages[model]


def model_folder(location: Location, model: str | None) -> Path:
    """A model is a name in the workspace, or a path to a model's folder."""
    has_names = location.workspace or location.file.exists()
    if model and ("/" in model or (not has_names and is_model(Path(model)))):
        return find_package(Path(model), None)
    if location.workspace and is_model(location.workspace):
        return location.workspace
    return find_package(open_workspace(location).root, model)


def find_package(root: Path, model: str | None) -> Path:
    """`root` is a workspace or a project, or else already a model's folder."""
    if is_model(root):
        return root
    project = Location(root)
    is_project = project.file.is_file() and not Workspace(root).exists
    workspace = open_workspace(project) if is_project else Workspace.open(root)
    if model is not None:
        name = named(workspace, model)["artifact"]
    elif default := Journal(workspace).default():
        name = default.artifact
    else:
        others = ", ".join(published(workspace))
        hint = f", or name one of {others}" if others else ""
        raise ProjectError(
            f"{root} has no default model yet: run `kgel build` (with --set, add --publish){hint}"
        )
    return intact(workspace, name).path


def intact(workspace: Workspace, name: str) -> Artifact:
    artifact = Artifact(workspace.artifacts / name)
    if not artifact.is_intact(workspace):
        raise WorkspaceError(f"the model in {artifact.path} is damaged or gone: run `kgel build`")
    return artifact
