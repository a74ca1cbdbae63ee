"""Find the folder of a packaged model."""

from dataclasses import replace
from pathlib import Path

from kgel.config.location import Location
from kgel.errors import ProjectError
from kgel.opening import open_workspace
from warehouse.errors import WorkspaceError
from warehouse.runs.events import StageResult, current, result_of
from warehouse.runs.journal import Journal
from warehouse.store.artifacts import Artifact
from warehouse.store.workspace import Workspace

PackageStage = tuple[str, StageResult]
"""The name and the result of the stage that packaged a model."""


def model_folder(location: Location, model: str | None) -> Path:
    """Return the folder of the model that a command names.

    `model` is a name in the workspace or the path of a model's folder. Left out, it is the default.
    """
    has_names = location.workspace or location.file.exists()
    if model and ("/" in model or (not has_names and is_model(Path(model)))):
        return find_package(Path(model), None)
    if location.workspace and is_model(location.workspace):
        return location.workspace
    return find_package(open_workspace(location).root, model)


def find_package(root: Path, model: str | None) -> Path:
    """Return the folder of a model by name, or of the default one.

    `root` is a workspace or a project, or else already a model's folder.
    """
    if is_model(root):
        return root
    project = Location(root)
    is_project = project.file.is_file() and not Workspace(root).exists
    workspace = open_workspace(project) if is_project else Workspace.open(root)
    if model is not None:
        _, result = package_stage(workspace, model)
        return intact(workspace, result["artifact"]).path
    if default := Journal(workspace).default():
        return intact(workspace, default.artifact).path
    names = ", ".join(package_stages(workspace))
    hint = f", or name one of {names}" if names else " on a project with a table [models.NAME]"
    raise ProjectError(
        f"{root} has no default model yet: run `kgel build` (with --set, add --publish){hint}"
    )


def is_model(folder: Path) -> bool:
    """Return whether a folder holds a packaged model."""
    return (folder / "model.json").is_file()


def package_stages(workspace: Workspace, run_id: str | None = None) -> dict[str, PackageStage]:
    """Return, by model, its package as the views show it, or as one run published it."""
    journal = Journal(workspace)
    if run_id:
        run = journal.run(run_id)
        ends = [replace(end, is_experiment=False) for end in journal.ends(run.run_id)]
    else:
        ends = journal.ends()
    return {
        stage["model_label"]: (name, result_of(stage))
        for name, stage in current(ends).items()
        if stage["kind"] == "package" and stage["model_label"]
    }


def package_stage(workspace: Workspace, model: str, run_id: str | None = None) -> PackageStage:
    """Return one of the `package_stages`, or raise an error that lists the models there are."""
    packages = package_stages(workspace, run_id)
    if model not in packages:
        hint = f"there are {', '.join(packages)}" if packages else "run `kgel build` first"
        raise ProjectError(f"{run_id or workspace.root} has no model {model!r}: {hint}")
    return packages[model]


def intact(workspace: Workspace, artifact_id: str) -> Artifact:
    """Return a model's artifact, or raise `WorkspaceError` if it is damaged or gone."""
    artifact = Artifact(workspace.artifacts / artifact_id)
    if not artifact.is_intact(workspace):
        raise WorkspaceError(f"the model in {artifact.path} is damaged or gone: run `kgel build`")
    return artifact
