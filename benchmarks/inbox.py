"""Measure what the inbox costs as it grows.

Run `python -m benchmarks.inbox FOLDER [files] [disk] [year]`.
"""

import json
import os
import shutil
import subprocess
import sys
from itertools import count, islice
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import timed
from kgel.config.loading import load_project
from kgel.config.location import Location
from kgel.pipeline.runs import make
from kgel.pipeline.runs.run import Run
from warehouse import catalog

EXAMPLES = Path(__file__).parent.parent / "examples"
SMALL_FILES = 10_000
"""Enough that the cost of each file outweighs that of starting a run."""
FILES_A_RUN = 300
REPORTED_RUNS = (1, 12, 48)
"""The first run, one before any segments are merged, and one after."""
HOURS_IN_A_DAY = 24
HOURS_IN_A_WEEK = 7 * HOURS_IN_A_DAY
HOURS_IN_A_YEAR = 365 * HOURS_IN_A_DAY
DOCUMENTS_AN_HOUR = 3
REPEATS = 5


def kgel(project, *arguments):
    """Run a command on a project, in a new process and in silence."""
    command = [sys.executable, "-m", "kgel", *arguments, "-p", project]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def seconds_for(project, *arguments, repeats=1):
    """Return the time that a command takes."""
    seconds, _ = timed(lambda: kgel(project, *arguments), repeats)
    return seconds


def fresh_project(folder, name):
    """Return a built copy of the company example, and its empty inbox."""
    built = folder / "built"
    if not built.exists():
        shutil.copytree(EXAMPLES / "company", built / "company")
        text = (EXAMPLES / "company.toml").read_text()
        (built / "kgel.toml").write_text(text.replace("../workspaces/company", "workspace"))
        (built / "company/inbox/monday.txt").unlink()
        kgel(built, "build")
    shutil.rmtree(folder / name, ignore_errors=True)
    project = shutil.copytree(built, folder / name, symlinks=True)
    kgel(project, "sql", "FROM links")
    return project, project / "company/inbox"


def documents():
    """Yield lines of JSON without end, no two alike."""
    notes = (EXAMPLES / "company/notes.jsonl").read_text().splitlines()
    for number in count():
        text = json.loads(notes[number % len(notes)])["text"]
        yield json.dumps({"id": f"note-{number}", "text": f"{text} ({number})"}) + "\n"


def files(folder):
    """Time many small files, against one file of the same documents."""
    lines = list(islice(documents(), SMALL_FILES))
    seconds = []
    for contents in (["".join(lines)], lines):
        project, inbox = fresh_project(folder, "files")
        for number, text in enumerate(contents):
            (inbox / f"{number}.jsonl").write_text(text)
        seconds.append(seconds_for(project, "build", "annotate"))
        print(f"{SMALL_FILES:,} documents in {len(contents):,} files: {seconds[-1]:.2f} s")
    print(f"  ratio {seconds[1] / seconds[0]:.2f}", flush=True)


def disk(folder):
    """Print the store's size and a run's time, as each run brings new files."""
    project, inbox = fresh_project(folder, "disk")
    lines = documents()
    for run in range(1, max(REPORTED_RUNS) + 1):
        for number, line in enumerate(islice(lines, FILES_A_RUN)):
            (inbox / f"{run}-{number}.jsonl").write_text(line)
        seconds = seconds_for(project, "build", "annotate")
        if run in REPORTED_RUNS:
            size = size_of(project / "workspace/documents") / (FILES_A_RUN * run)
            print(f"Run {run}: {seconds:.2f} s, {size:.0f} bytes a document", flush=True)


def size_of(folder):
    """Return the bytes of all files below a folder."""
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def year(folder):
    """Time an idle run and `FROM links` after a day of hourly runs, and after a year of them."""
    hours = int(os.environ.get("KGEL_HOURS", HOURS_IN_A_YEAR))
    compare(aged_project(folder, HOURS_IN_A_DAY), aged_project(folder, hours))


def aged_project(folder, hours):
    """Return a project that has had so many hourly runs of its inbox, and weekly builds.

    Each run is real, but they share a process and rebuild the catalog only once a day. The files
    stay in the inbox.
    """
    project, inbox = fresh_project(folder, f"hours-{hours}")
    settings = load_project(Location(project))
    lines = documents()
    with patch.object(Run, "refresh_catalog"):
        for hour in range(1, hours + 1):
            (inbox / f"{hour}.jsonl").write_text("".join(islice(lines, DOCUMENTS_AN_HOUR)))
            run = make.build(settings, "annotate")
            if hour % HOURS_IN_A_WEEK == 0:
                make.build(settings)
            if hour % HOURS_IN_A_DAY == 0:
                catalog.refresh(run.workspace)
    return project


def compare(first_day, later):
    """Print the time of each command on both projects, taken in turn."""
    measures = {
        "An idle run": ("build", "annotate"),
        "FROM links": ("sql", "FROM links"),
        "Counting the links": ("sql", "SELECT entity, count(*) FROM links GROUP BY ALL"),
    }
    for name, arguments in measures.items():
        before = seconds_for(first_day, *arguments, repeats=REPEATS)
        after = seconds_for(later, *arguments, repeats=REPEATS)
        print(f"{name}: {before:.2f} s, then {after:.2f} s; ratio {after / before:.2f}", flush=True)


if __name__ == "__main__":
    place, *chosen = sys.argv[1:]
    for part in (files, disk, year):
        if not chosen or part.__name__ in chosen:
            part(Path(place).absolute())
