"""The command line. Each command imports what it needs only when it runs."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from kgel.errors import PASSING_ERRORS, USER_ERRORS, one_line
from kgel.location import Location

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ProjectFile = Annotated[
    Path | None, Option("--project", "-p", help="The project's file [kgel.toml, or $KGEL_PROJECT].")
]
WorkspaceDir = Annotated[
    Path | None, Option("--workspace", help="Overrides the project's own [$KGEL_WORKSPACE].")
]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting: transe.dim=100.")
]
ModelName = Annotated[
    str | None, Option(help="A model's name, or a path to its folder. Left out, the default.")
]


def _where(
    context: typer.Context, project: Path | None, workspace: Path | None, changes: list[str] | None
) -> Location:
    """The common options, which may stand before the command or after it."""
    before: Location = context.obj or Location.from_environment()
    return before.refined(Location(project, workspace, tuple(changes or ())))


@app.callback()
def common(
    context: typer.Context,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    changes: Changes = None,
) -> None:
    """Turn Wikipedia and Wikidata into an entity linker, and keep it fresh."""
    context.obj = _where(context, project, workspace, changes)


@app.command()
def demo(context: typer.Context, workspace: WorkspaceDir = None, changes: Changes = None) -> None:
    """Run the sample project through the real DAGs, and print the results."""
    from kgel.commands.demo import run_demo

    run_demo(_where(context, None, workspace, changes))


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
    from kgel.commands.init import write_project

    write_project(folder, mulrel, wiki)


@app.command()
def build(
    context: typer.Context,
    stage: Annotated[str | None, Argument(help="A stage, or a kind, DAG or model.")] = None,
    force: Annotated[bool, Option("--force", help="Rebuild it even if it is cached.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be built, and why.")] = False,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    changes: Changes = None,
) -> None:
    """Run the stages with no Airflow, and publish them."""
    from kgel.commands.build import explain, run_build

    (explain if dry_run else run_build)(_where(context, project, workspace, changes), stage, force)


@app.command(
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    add_help_option=False,
)
def airflow(
    context: typer.Context,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    changes: Changes = None,
) -> None:
    """Airflow's own command line, set up for this project."""
    from kgel.commands.airflow import become_airflow

    become_airflow(_where(context, project, workspace, changes), context.args)


@app.command()
def sql(
    context: typer.Context,
    query: str,
    output: Annotated[Literal["table", "csv", "json"], Option("--format")] = "table",
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    changes: Changes = None,
) -> None:
    """Query the warehouse."""
    from kgel.commands.sql import run_query

    run_query(_where(context, project, workspace, changes).open(), query, output)


@app.command()
def link(
    context: typer.Context,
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
    changes: Changes = None,
) -> None:
    """Link the mentions in your own documents, and write them as JSON lines."""
    from kgel.commands.link import run_link
    from kgel.linker import Linker
    from kgel.packages import model_folder

    linker = Linker(model_folder(_where(context, project, workspace, changes), model), ner, device)
    run_link(linker, files or [Path("-")], by_line, explain, min_confidence)


@app.command()
def promote(
    context: typer.Context,
    model: Annotated[str | None, Argument(help="Left out, show the default.")] = None,
    run: Annotated[str | None, Option(help="Take the model from this run_id.")] = None,
    release: Annotated[bool, Option("--release", help="Let runs promote again.")] = False,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    changes: Changes = None,
) -> None:
    """Make a model the default, and hold it there."""
    from kgel.commands.promote import run_promote

    run_promote(_where(context, project, workspace, changes).open(), model, run, release)


@app.command()
def score(gold: Path, submission: Path) -> None:
    """Score a submission in CCKS's format by CCKS's rule."""
    import json

    from etl.corpora import ccks

    print(json.dumps(ccks.score(gold, submission)))


@app.command("map")
def map_titles(
    context: typer.Context,
    titles: Annotated[list[str], Argument(help="Titles or URLs; `-` for standard input.")],
    api: Annotated[str | None, Option(help="The URL of a wiki's api.php.")] = None,
    pages: Annotated[str | None, Option(help="A wiki's URL, or a folder of Title.html.")] = None,
    dumps: Annotated[Path | None, Option(help="A folder of a wiki's SQL dumps.")] = None,
    file: Annotated[Path | None, Option(help="A file of known titles and QIDs.")] = None,
    contact: Annotated[str | None, Option(help="Your email address or web page.")] = None,
    status: Annotated[bool, Option("--status", help="Also print the status and entity.")] = False,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    changes: Changes = None,
) -> None:
    """Print each title's Wikidata QID."""
    from kgel.commands.map import run_map

    site, folder = (pages, None) if "://" in (pages or "") else (None, pages)
    options = {
        "api": api,
        "site": site,
        "pages": folder,
        "dumps": dumps,
        "file": file,
        "contact": contact,
    }
    run_map(_where(context, project, workspace, changes), titles, options, status)


@app.command()
def embed(
    context: typer.Context,
    graph: Annotated[
        Path, Argument(help="An OpenKE folder, a train/valid/test.txt folder or a file of triples.")
    ],
    out: Annotated[Path, Option(help="The folder for the vectors and metrics.json.")],
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    changes: Changes = None,
) -> None:
    """Train TransE on any graph, and rank its test triples."""
    from kgel.commands.embed import run_embed

    run_embed(_where(context, project, workspace, changes), graph, out)


@app.command()
def export(
    context: typer.Context,
    layout: Literal["model", "dglke", "openke", "dgl"],
    out: Annotated[Path, Option(help="The folder to write to.")],
    embedding: Annotated[str, Option(help="Which TransE stage's vectors.")] = "transe",
    model: ModelName = None,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    changes: Changes = None,
) -> None:
    """Write a model as one folder, or the published TransE vectors for another tool."""
    from kgel.commands.export import export_model, export_vectors

    location = _where(context, project, workspace, changes)
    if layout == "model":
        export_model(location, model, out)
    else:
        export_vectors(location.open(), layout, embedding, out)


def main() -> None:
    """A user's error is one line and exit status 2. A passing fault is one line and status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    logging.basicConfig(format="%(message)s")
    for name in ("kgel", "kg", "etl"):
        logging.getLogger(name).setLevel(logging.INFO)
    try:
        sys.exit(app(prog_name="kgel", standalone_mode=False))
    except typer.Abort:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except typer.TyperException as error:
        is_help = len(sys.argv) == 1
        print(
            error.format_message() if is_help else f"kgel: {error.format_message()}",
            file=sys.stderr,
        )
        sys.exit(2)
    except (*USER_ERRORS, *PASSING_ERRORS) as error:
        print(f"kgel: {one_line(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, USER_ERRORS) else 1)
