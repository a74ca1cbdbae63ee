"""The commands that use or tend what a project has built."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from kgel.cli.arguments.common import ModelName, Overrides, ProjectFile, WorkspaceDir, locate

MAX_DAYS = 36500
"""A century. Far more would reach back before the first date that Python can hold."""

app = Typer()


@app.command()
def sql(
    context: Context,
    query: str,
    output: Annotated[Literal["table", "csv", "json"], Option("--format")] = "table",
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Query the warehouse."""
    from kgel.cli.commands.sql import run_query
    from kgel.opening import open_workspace

    location = locate(context, project, workspace, overrides)
    run_query(open_workspace(location), query, output)


@app.command()
def link(
    context: Context,
    files: Annotated[
        list[Path] | None,
        Argument(help="JSON lines, text files or folders of them. Left out, standard input."),
    ] = None,
    model: ModelName = None,
    ner: Annotated[str | None, Option(help="Find mentions with this Hugging Face model.")] = None,
    by_line: Annotated[bool, Option("--lines", help="Each line of text is a document.")] = False,
    explain: Annotated[bool, Option("--explain", help="Say why each link was made.")] = False,
    min_confidence: Annotated[float, Option(min=0, max=1, help="Below this, answer NIL.")] = 0,
    device: Annotated[Literal["auto", "cpu", "cuda"], Option()] = "auto",
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Link the mentions in your own documents, and write them as JSON lines."""
    from kgel.cli.commands.link import run_link, warn_of_unused
    from kgel.linker import Linker
    from kgel.model_lookup import model_folder

    location = locate(context, project, workspace, overrides)
    warn_of_unused(location.overrides)
    linker = Linker(model_folder(location, model), ner, device)
    run_link(linker, files or [Path("-")], by_line, explain, min_confidence)


@app.command()
def promote(
    context: Context,
    model: Annotated[
        str | None, Argument(help="Left out, with no --run, show the default.")
    ] = None,
    run: Annotated[str | None, Option(help="Take the weights from this run_id.")] = None,
    release: Annotated[bool, Option("--release", help="Let runs promote again.")] = False,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Make a model the default, and hold it there."""
    from kgel.cli.commands.promote import run_promote
    from kgel.opening import open_workspace

    location = locate(context, project, workspace, overrides)
    run_promote(open_workspace(location), model, run, release)


@app.command()
def forget(
    context: Context,
    doc_ids: Annotated[list[str], Argument(help="As the view linked_documents has them.")],
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Remove documents of the inbox, their text and their links from the workspace for good."""
    from kgel.cli.commands.forget import run_forget
    from kgel.opening import open_workspace

    location = locate(context, project, workspace, overrides)
    run_forget(open_workspace(location), doc_ids)


@app.command()
def lineage(
    context: Context,
    what: Annotated[
        str | None,
        Argument(help="A run_id, model, stage or best/test/accuracy. Left out, the default model."),
    ] = None,
    run: Annotated[str | None, Option(help="Look in this run_id, not in the views.")] = None,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Print the tree of stages and files behind a run, a model or a metric."""
    from kgel.cli.commands.lineage import run_lineage
    from kgel.opening import open_workspace

    location = locate(context, project, workspace, overrides)
    run_lineage(open_workspace(location), what, run)


@app.command()
def results(
    context: Context,
    run: Annotated[str | None, Argument(help="A run_id. Left out, what the views show.")] = None,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Print each model's scores: from plain text, and with the spans given."""
    from kgel.cli.commands.results import run_results
    from kgel.opening import open_workspace

    location = locate(context, project, workspace, overrides)
    run_results(open_workspace(location), run)


@app.command()
def report(
    context: Context,
    run: Annotated[str | None, Argument(help="A run_id. Left out, the last to publish.")] = None,
    out: Annotated[Path | None, Option(help="Left out, WORKSPACE/reports/RUN.html.")] = None,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Write a run's scores, curves, mistakes and lineage as one HTML page."""
    from kgel.cli.commands.report import run_report
    from kgel.opening import open_workspace

    location = locate(context, project, workspace, overrides)
    run_report(open_workspace(location), run, out)


@app.command()
def prune(
    context: Context,
    keep: Annotated[int, Option(min=0, help="Keep this many of the runs that published.")] = 5,
    days: Annotated[float, Option(min=0, max=MAX_DAYS, help="And every run this recent.")] = 7,
    yes: Annotated[bool, Option("--yes", "-y", help="Delete without asking.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show it.")] = False,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Show what no kept run needs, and then delete it."""
    from kgel.cli.commands.prune import run_prune
    from kgel.opening import open_workspace
    from kgel.pipeline.runs.retention import Policy

    location = locate(context, project, workspace, overrides)
    run_prune(open_workspace(location), Policy(keep, days), yes, dry_run)
