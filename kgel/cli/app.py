"""Put the command line together, and turn its errors into messages and exit statuses."""

import io
import os
import sys
from typing import NoReturn

import typer

from kgel.cli.arguments import common, running, tools, workspace
from kgel.errors import USER_ERRORS, is_retryable, one_line
from kgel.progress import log_to_standard_error

RETRYABLE_STATUS = 1
USER_ERROR_STATUS = 2
INTERRUPTED_STATUS = 130
"""What a shell reports for a process that Ctrl-C has ended."""

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    callback=common.locate,
    help="Turn Wikipedia and Wikidata into an entity linker, and keep it fresh.",
)
app.add_typer(running.app)
app.add_typer(workspace.app)
app.add_typer(tools.app)


def main() -> None:
    """Run the command line. A user's error or a retryable one is one line, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    log_to_standard_error()
    # Torch's threads spin while they wait, which slows two tasks on the same cores severalfold.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        sys.exit(app(prog_name="kgel", standalone_mode=False))
    except typer.Abort:
        sys.exit(INTERRUPTED_STATUS)
    except BrokenPipeError:  # The reader has left, so Python's last flush must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except typer.TyperException as error:
        is_help = len(sys.argv) == 1
        prefix = "" if is_help else "kgel: "
        _exit(prefix + error.format_message(), USER_ERROR_STATUS)
    except USER_ERRORS as error:
        _exit(f"kgel: {one_line(error)}", USER_ERROR_STATUS)
    except Exception as error:
        if not is_retryable(error):
            raise
        _exit(f"kgel: {one_line(error)}", RETRYABLE_STATUS)


def _exit(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
