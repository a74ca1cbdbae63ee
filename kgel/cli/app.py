"""The command line. Each command imports what it needs only when it runs."""

import io
import os
import sys
from collections.abc import Callable
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from kgel.config.location import Location
from kgel.errors import USER_ERRORS, ProjectError, is_retryable, one_line
from kgel.opening import open_workspace
from kgel.progress import log_to_standard_error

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
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting: transe.dim=100.")
]
ModelName = Annotated[
    str | None, Option(help="A model's name, or a path to its folder. Left out, the default.")
]


def _where(
    context: typer.Context,
    project: ProjectFile = None,
    workspace: WorkspaceDir = None,
    overrides: Overrides = None,
) -> Location:
    """The common options, which may stand before the command or after it."""
    before: Location = context.obj or Location.from_environment()
    context.obj = before.refined(Location(project, workspace, tuple(overrides or ())))
    return context.obj


def located(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the common options in place of its first argument, their `Location`."""
    common, (_, *own) = signature(_where).parameters, signature(command).parameters.values()

    def call(**given: Any) -> None:
        command(_where(**{name: given.pop(name) for name in common}), **given)

    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *common.values())]
    call.__name__, call.__doc__ = command.__name__, command.__doc__
    vars(call)["__signature__"] = Signature(parameters)
    call.__annotations__ = {one.name: one.annotation for one in parameters}
    return call


app.callback(help="Turn Wikipedia and Wikidata into an entity linker, and keep it fresh.")(_where)


@app.command()
def demo(
    context: typer.Context, workspace: WorkspaceDir = None, overrides: Overrides = None
) -> None:
    """Run the sample project through the real DAGs, and print the results."""
    from kgel.cli.commands.demo import run_demo

    run_demo(_where(context, None, workspace, overrides))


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
@located
def build(
    location: Location,
    stage: Annotated[str | None, Argument(help="A stage, or a kind, DAG or model.")] = None,
    force: Annotated[bool, Option("--force", help="Rebuild it even if it is cached.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be built, and why.")] = False,
    publish: Annotated[
        bool, Option("--publish", help="Publish it even if --set changes a model or its inputs.")
    ] = False,
) -> None:
    """Run the stages with no Airflow, and publish them."""
    from kgel.cli.commands.build import explain, run_build

    if dry_run:
        explain(location, stage, force)
    else:
        run_build(location, stage, force, publish)


@app.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@located
def airflow(location: Location, arguments: Annotated[list[str] | None, Argument()] = None) -> None:
    """Airflow's own command line, set up for this project."""
    from kgel.cli.commands.airflow import become_airflow

    become_airflow(location, arguments or [])


@app.command()
@located
def up(location: Location, port: Annotated[int, Option(min=1, max=65535)] = 8080) -> None:
    """Run the DAGs on their schedule, with Airflow's web UI on loopback."""
    from kgel.cli.commands.up import run_up

    run_up(location, port)


@app.command()
@located
def sql(
    location: Location,
    query: str,
    output: Annotated[Literal["table", "csv", "json"], Option("--format")] = "table",
) -> None:
    """Query the warehouse."""
    from kgel.cli.commands.sql import run_query

    run_query(open_workspace(location), query, output)


@app.command()
@located
def link(
    location: Location,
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
) -> None:
    """Link the mentions in your own documents, and write them as JSON lines."""
    from kgel.cli.commands.link import run_link
    from kgel.linker import Linker
    from kgel.model_lookup import model_folder

    linker = Linker(model_folder(location, model), ner, device)
    run_link(linker, files or [Path("-")], by_line, explain, min_confidence)


@app.command()
@located
def promote(
    location: Location,
    model: Annotated[
        str | None, Argument(help="Left out, with no --run, show the default.")
    ] = None,
    run: Annotated[str | None, Option(help="Take the weights from this run_id.")] = None,
    release: Annotated[bool, Option("--release", help="Let runs promote again.")] = False,
) -> None:
    """Make a model the default, and hold it there."""
    from kgel.cli.commands.promote import run_promote

    run_promote(open_workspace(location), model, run, release)


@app.command()
@located
def forget(
    location: Location,
    doc_ids: Annotated[list[str], Argument(help="As the view linked_documents has them.")],
) -> None:
    """Remove documents of the inbox, their text and their links from the workspace for good."""
    from kgel.cli.commands.forget import run_forget

    run_forget(open_workspace(location), doc_ids)


@app.command()
@located
def lineage(
    location: Location,
    what: Annotated[
        str | None,
        Argument(help="A run_id, model, stage or best/test/accuracy. Left out, the default model."),
    ] = None,
    run: Annotated[str | None, Option(help="Look in this run_id, not in the views.")] = None,
) -> None:
    """Print the tree of stages and files behind a run, a model or a metric."""
    from kgel.cli.commands.lineage import run_lineage

    run_lineage(open_workspace(location), what, run)


@app.command()
@located
def report(
    location: Location,
    run: Annotated[str | None, Argument(help="A run_id. Left out, the last to publish.")] = None,
    out: Annotated[Path | None, Option(help="Left out, WORKSPACE/reports/RUN.html.")] = None,
) -> None:
    """Write a run's scores, curves, mistakes and lineage as one HTML page."""
    from kgel.report import last_published, write_report
    from warehouse.runs.journal import Journal

    workspace = open_workspace(location)
    if not (run_id := run or last_published(Journal(workspace))):
        raise ProjectError("no run has published yet: run `kgel build`, or name a run")
    print(write_report(workspace, run_id, out))


@app.command()
@located
def prune(
    location: Location,
    keep: Annotated[int, Option(min=0, help="Keep this many of the runs that published.")] = 5,
    days: Annotated[float, Option(min=0, max=36500, help="And every run this recent.")] = 7,
    yes: Annotated[bool, Option("--yes", "-y", help="Delete without asking.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show it.")] = False,
) -> None:
    """Show what no kept run needs, and then delete it."""
    from kgel.cli.commands.prune import run_prune
    from kgel.pipeline.runs.retention import Policy

    run_prune(open_workspace(location), Policy(keep, days), yes, dry_run)


@app.command()
def score(gold: Path, submission: Path) -> None:
    """Score a submission in CCKS's format by CCKS's rule."""
    import json

    from etl.corpora import ccks

    print(json.dumps(ccks.score(gold, submission)))


@app.command("map")
@located
def map_titles(
    location: Location,
    titles: Annotated[list[str], Argument(help="Titles or URLs; `-` for standard input.")],
    api: Annotated[str | None, Option(help="The URL of a wiki's api.php.")] = None,
    pages: Annotated[str | None, Option(help="A wiki's URL, or a folder of Title.html.")] = None,
    dumps: Annotated[Path | None, Option(help="A folder of a wiki's SQL dumps.")] = None,
    file: Annotated[Path | None, Option(help="A file of known titles and QIDs.")] = None,
    contact: Annotated[str | None, Option(help="Your email address or web page.")] = None,
    status: Annotated[bool, Option("--status", help="Also print the status and entity.")] = False,
) -> None:
    """Print each title's Wikidata QID."""
    from kgel.cli.commands.map import run_map

    site, folder = (pages, None) if "://" in (pages or "") else (None, pages)
    options = {
        "api": api,
        "site": site,
        "pages": folder,
        "dumps": dumps,
        "file": file,
        "contact": contact,
    }
    run_map(location, titles, options, status)


@app.command()
@located
def embed(
    location: Location,
    graph: Annotated[
        Path, Argument(help="A table or RDF file of triples, or a folder of them, or OpenKE's.")
    ],
    out: Annotated[Path, Option(help="The folder for the vectors and metrics.json.")],
) -> None:
    """Train TransE on any graph, and rank its test triples."""
    from kgel.cli.commands.embed import run_embed

    run_embed(location, graph, out)


@app.command()
@located
def export(
    location: Location,
    what: Literal["model", "warehouse", "dags", "dglke", "openke", "dgl"],
    out: Annotated[Path, Option(help="A file for the warehouse, and otherwise a folder.")],
    embedding: Annotated[str, Option(help="Which TransE stage's vectors.")] = "transe",
    model: ModelName = None,
) -> None:
    """Write a model, the warehouse, DAG files for your own Airflow, or TransE's vectors."""
    from kgel.cli.commands import export

    if what == "model":
        export.model(location, model, out)
    elif what == "warehouse":
        export.warehouse(open_workspace(location), out)
    elif what == "dags":
        export.dags(location, out)
    else:
        from kgel.cli.commands.export_vectors import export_vectors

        export_vectors(open_workspace(location), what, embedding, out)


def main() -> None:
    """A user's error is one line and exit status 2. A passing fault is one line and status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    log_to_standard_error()
    # Torch's threads spin while they wait, which slows two tasks on the same cores severalfold.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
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
    except Exception as error:
        if not (isinstance(error, USER_ERRORS) or is_retryable(error)):
            raise
        print(f"kgel: {one_line(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, USER_ERRORS) else 1)
