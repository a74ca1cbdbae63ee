"""`kgel link`: link the user's documents, from files or a pipe."""

import json
import logging
import select
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from etl.corpora.link_requests import Request, read_requests, requests_in
from etl.io.files import decoded, visible_files
from kgel.linker import Linker
from kgel.predictor import batches
from kgel.progress import lines

log = logging.getLogger("kgel")
STANDARD_INPUT = Path("-")
MODEL_TABLES = ("models.", "linker.", "mentions.", "candidates.")
"""The settings that a model takes with it when it is built."""


def warn_of_unused(overrides: Sequence[str]) -> None:
    """Say so if `--set` tries to change a model, which linking cannot."""
    for override in overrides:
        if override.startswith(MODEL_TABLES):
            log.warning("--set %s is not used: a model keeps the settings of its build", override)


def run_link(
    linker: Linker, files: list[Path], by_line: bool, explain: bool, min_confidence: float
) -> None:
    """Print a line of JSON for each document. A bad line stops it, after those before it."""
    is_piped = STANDARD_INPUT in files

    def is_idle() -> bool:
        """Return whether the pipe is empty, so that its writer may be waiting for an answer."""
        if not is_piped:
            return False
        readable, _, _ = select.select([sys.stdin], [], [], 0)
        return not readable

    count = 0
    # A pipe may be quiet for long, and that is no work to report.
    with nullcontext() if is_piped else lines("link") as report:
        for batch in batches(_requests(files, by_line), is_idle):
            for reply in linker.answer(batch, explain, min_confidence):
                sys.stdout.write(json.dumps(reply, ensure_ascii=False) + "\n")
            sys.stdout.flush()
            count += len(batch)
            if report:
                report(count, 0, "documents")


def _requests(files: list[Path], by_line: bool) -> Iterator[Request]:
    """Yield the documents of each file or folder, or of standard input."""
    for file in files:
        if file == STANDARD_INPUT:
            text = decoded(sys.stdin.buffer, "standard input", newline="")
            yield from requests_in(text, "standard input", "-", by_line)
        else:
            for path in visible_files(file).values():
                yield from read_requests(path, str(path), by_line)
