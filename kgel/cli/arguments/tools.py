"""The commands that read or write files of the user's, outside any run."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from kgel.cli.arguments.common import ModelName, Overrides, ProjectFile, WorkspaceDir, locate

app = Typer()


@app.command()
def score(gold: Path, submission: Path) -> None:
    """Score a submission in CCKS's format by CCKS's rule."""
    import json

    from etl.corpora import ccks

    print(json.dumps(ccks.score(gold, submission)))


@app.command("map")
def map_titles(
    context: Context,
    titles: Annotated[list[str], Argument(help="Titles or URLs; `-` for standard input.")],
    api: Annotated[str | None, Option(help="The URL of a wiki's api.php.")] = None,
    pages: Annotated[str | None, Option(help="A wiki's URL, or a folder of Title.html.")] = None,
    dumps: Annotated[Path | None, Option(help="A folder of a wiki's SQL dumps.")] = None,
    file: Annotated[Path | None, Option(help="A file of known titles and QIDs.")] = None,
    contact: Annotated[str | None, Option(help="Your email address or web page.")] = None,
    status: Annotated[bool, Option("--status", help="Also print the status and entity.")] = False,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Print each title's Wikidata QID."""
    from kgel.cli.commands.map import run_map

    location = locate(context, project, workspace, overrides)
    is_url = "://" in (pages or "")
    options = {
        "api": api,
        "site": pages if is_url else None,
        "pages": None if is_url else pages,
        "dumps": dumps,
        "file": file,
        "contact": contact,
    }
    run_map(location, titles, options, status)


@app.command()
def embed(
    context: Context,
    graph: Annotated[
        Path, Argument(help="A table or RDF file of triples, or a folder of them, or OpenKE's.")
    ],
    out: Annotated[Path, Option(help="The folder for the vectors and metrics.json.")],
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Train TransE on any graph, and rank its test triples."""
    from kgel.cli.commands.embed import run_embed

    location = locate(context, project, workspace, overrides)
    run_embed(location, graph, out)


@app.command()
def export(
    context: Context,
    what: Literal["model", "warehouse", "dags", "dglke", "openke", "dgl"],
    out: Annotated[Path, Option(help="A file for the warehouse, and otherwise a folder.")],
    embedding: Annotated[str, Option(help="Which TransE stage's vectors.")] = "transe",
    model: ModelName = None,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> None:
    """Write a model, the warehouse, DAG files for your own Airflow, or TransE's vectors."""
    from kgel.opening import open_workspace

    location = locate(context, project, workspace, overrides)
    if what == "model":
        from kgel.cli.commands.export.model import export_model

        export_model(location, model, out)
    elif what == "warehouse":
        from kgel.cli.commands.export.warehouse import export_warehouse

        export_warehouse(open_workspace(location), out)
    elif what == "dags":
        from kgel.cli.commands.export.dags import export_dags

        export_dags(location, out)
    else:
        from kgel.cli.commands.export.vectors import export_vectors

        export_vectors(open_workspace(location), what, embedding, out)
