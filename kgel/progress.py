"""Show progress: a bar on a terminal, and a log line now and then anywhere else."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

log = logging.getLogger("kgel")
SECONDS_BETWEEN_LINES = 5.0
"""Often enough to show that a step is alive. One that ends sooner logs nothing."""
BAR_WIDTH = 20
"""In characters, which leaves room for the title and the detail on a narrow terminal."""


def log_to_standard_error() -> None:
    """Send kgel's own log messages to standard error, with no prefix."""
    logging.basicConfig(format="%(message)s")
    for name in ("kgel", "kg", "etl"):
        logging.getLogger(name).setLevel(logging.INFO)


class Report(Protocol):
    """A function that a step calls to say how far it has come. A `total` of 0 is unknown."""

    def __call__(self, done: int, total: int, detail: str = "") -> None:
        """Show that `done` of `total` are done, with a few words of `detail`."""


@contextmanager
def progress(title: str) -> Iterator[Report]:
    """Yield a `Report` that draws a bar on a terminal, and logs lines anywhere else."""
    display = _bar if sys.stderr.isatty() else lines
    with display(title) as report:
        yield report


@contextmanager
def _bar(title: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn(title, markup=False),
        BarColumn(BAR_WIDTH),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, detail="": bar.update(
            task, completed=done, total=total or None, description=detail
        )


@contextmanager
def lines(title: str) -> Iterator[Report]:
    """Yield a `Report` that logs a line now and then, even if it is never called.

    Unlike a bar, it suits a command that prints as it goes.
    """
    started = time.monotonic()
    has_ended = threading.Event()
    latest: tuple[int, int, str] = 0, 0, ""

    def report(done: int, total: int, detail: str = "") -> None:
        nonlocal latest
        latest = done, total, detail

    def keep_logging() -> None:
        while not has_ended.wait(SECONDS_BETWEEN_LINES):
            seconds = time.monotonic() - started
            log.info("%s: %s (%.0f s)", title, _describe(*latest), seconds)

    threading.Thread(target=keep_logging, daemon=True).start()
    try:
        yield report
    finally:
        has_ended.set()


def _describe(done: int, total: int, detail: str) -> str:
    if total:
        count = f"{done:,} of {total:,}"
    elif done:
        count = f"{done:,}"
    else:
        count = "at work"
    return f"{count}, {detail}" if detail else count
