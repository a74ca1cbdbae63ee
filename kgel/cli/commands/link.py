"""`kgel link`"""

import json
import select
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from etl.corpora.link_requests import Request, read_requests, requests_in
from etl.io.files import decoded, visible_files
from kgel.linker import Linker, batches
from kgel.progress import lines


def run_link(
    linker: Linker, files: list[Path], by_line: bool, explain: bool, min_confidence: float
) -> None:
    """What came before a bad line is written, and then the command stops."""

    is_piped, count = Path("-") in files, 0

    def is_idle() -> bool:
        return is_piped and not select.select([0], [], [], 0)[0]

    with ExitStack() as stack:  # A pipe may be quiet for long, and that is no work.
        report = None if is_piped else stack.enter_context(lines("link"))
        for batch in batches((r for file in files for r in _requests(file, by_line)), is_idle):
            for reply in linker.answer(batch, explain, min_confidence):
                sys.stdout.write(json.dumps(reply, ensure_ascii=False) + "\n")
            sys.stdout.flush()
            if report:
                report(count := count + len(batch), 0, "documents")


def _requests(given: Path, by_line: bool) -> Iterator[Request]:
    if given == Path("-"):
        text = decoded(sys.stdin.buffer, "standard input", newline="")
        yield from requests_in(text, "standard input", "-", by_line)
    else:
        for path in visible_files(given).values():
            yield from read_requests(path, str(path), by_line)
