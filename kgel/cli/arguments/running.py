"""The commands that start a project, and run its stages."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from kgel.cli.arguments.common import Overrides, ProjectFile, WorkspaceDir, locate

AIRFLOW_PORT = 8080
"""Where Airflow serves its web UI by default."""
MAX_PORT = 65535

app = Typer()


@app.command()
def demo(context: Context, workspace: WorkspaceDir = None, overrides: Overrides = None) -> None:
    """Run the sample project through the real DAGs, and print the results."""
    from kgel.cli.commands.demo import run_demo

    run_demo(locate(context, None, workspace, overrides))


@app.command()
def init(
    folder: Annotated[
        Path | None, Argument(help="A new or empty folder. Left out, one named after --wiki.")
    ] = None,
    mulrel: Annotated[
        Path | None, Option(help="Use Le and Titov's data download, unpacked here, as the data.")
    ] = None,
    wiki: Annotated[
        str | None, Option(help="Use this wiki's dumps as the data: simplewiki.")
    ] = None,
) -> None:
    """Write a commented kgel.toml and the sample's data."""
    from kgel.cli.commands.init import write_project

    write_project(folder, mulrel, wiki)


@app.command()
def build(
    context: Context,
    stage: Annotated[str | None, Argument(help="A stage, or a kind, DAG or model.")] = None,
    force: Annotated[bool, Option("--force", help="Rebuild it even if it is cached.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be built, and why.")] = False,
    publish: Annotated[
        bool, Option("--publish", help="Publish it even if --set changes a model or its inputs.")
    ] = False,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Run the stages with no Airflow, and publish them."""
    from kgel.cli.commands.build import explain, run_build

    location = locate(context, project, workspace, overrides)
    if dry_run:
        explain(location, stage, force)
    else:
        run_build(location, stage, force, publish)


@app.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
def airflow(
    context: Context,
    arguments: Annotated[list[str] | None, Argument()] = None,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Airflow's own command line, set up for this project."""
    from kgel.cli.commands.airflow import become_airflow

    location = locate(context, project, workspace, overrides)
    become_airflow(location, arguments or [])


@app.command()
def up(
    context: Context,
    port: Annotated[int, Option(min=1, max=MAX_PORT)] = AIRFLOW_PORT,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Run the DAGs on their schedule, with Airflow's web UI on loopback."""
    from kgel.cli.commands.up import run_up

    location = locate(context, project, workspace, overrides)
    run_up(location, port)
