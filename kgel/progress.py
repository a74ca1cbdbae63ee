"""Progress: a bar on a terminal, and a log line now and then anywhere else."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

log = logging.getLogger("kgel")
SECONDS_BETWEEN_LINES = 5.0


def log_to_standard_error() -> None:
    logging.basicConfig(format="%(message)s")
    for name in ("kgel", "kg", "etl"):
        logging.getLogger(name).setLevel(logging.INFO)


class Report(Protocol):
    def __call__(self, done: int, total: int, detail: str = "") -> None: ...


@contextmanager
def progress(title: str) -> Iterator[Report]:
    with (_bar if sys.stderr.isatty() else lines)(title) as report:
        yield report


@contextmanager
def _bar(title: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    name, note = (TextColumn(text, markup=False) for text in (title, "{task.description}"))
    columns = name, BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), note
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, detail="": bar.update(
            task, completed=done, total=total or None, description=detail
        )


@contextmanager
def lines(title: str) -> Iterator[Report]:
    """For a command that prints as it goes. A step that reports nothing still shows its time."""
    started, has_ended = time.monotonic(), threading.Event()
    latest: tuple[int, int, str] = 0, 0, ""

    def report(done: int, total: int, detail: str = "") -> None:
        nonlocal latest
        latest = done, total, detail

    def keep_saying() -> None:
        while not has_ended.wait(SECONDS_BETWEEN_LINES):
            done, total, detail = latest
            count = f"{done:,} of {total:,}" if total else f"{done:,}" if done else "at work"
            seconds = time.monotonic() - started
            log.info("%s: %s%s (%.0f s)", title, count, detail and f", {detail}", seconds)

    threading.Thread(target=keep_saying, daemon=True).start()
    try:
        yield report
    finally:
        has_ended.set()
