"""What the inbox costs as it grows: `python -m benchmarks.inbox FOLDER [files] [disk] [year]`."""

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
HOURS_IN_A_WEEK = 168
HOURS_IN_A_YEAR = 8760
DOCUMENTS_AN_HOUR = 3
REPEATS = 5


def kgel(project, *arguments):
    command = [sys.executable, "-m", "kgel", *arguments, "-p", project]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def fresh_project(folder, name):
    """A built copy of the company example, and its empty inbox."""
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
    """Lines of JSON without end, no two alike."""
    notes = (EXAMPLES / "company/notes.jsonl").read_text().splitlines()
    for number in count():
        text = json.loads(notes[number % len(notes)])["text"]
        yield json.dumps({"id": f"note-{number}", "text": f"{text} ({number})"}) + "\n"


def files(folder):
    """Many small files, against one file of the same documents."""
    lines = list(islice(documents(), SMALL_FILES))
    seconds = []
    for contents in (["".join(lines)], lines):
        project, inbox = fresh_project(folder, "files")
        for number, text in enumerate(contents):
            (inbox / f"{number}.jsonl").write_text(text)
        seconds.append(timed(lambda project=project: kgel(project, "build", "annotate"))[0])
        print(f"{SMALL_FILES:,} documents in {len(contents):,} files: {seconds[-1]:.2f} s")
    print(f"  ratio {seconds[1] / seconds[0]:.2f}", flush=True)


def disk(folder):
    """The store's size and a run's time, as each run brings 300 new files."""
    project, inbox = fresh_project(folder, "disk")
    lines = documents()
    for run in range(1, 49):
        for number, line in enumerate(islice(lines, 300)):
            (inbox / f"{run}-{number}.jsonl").write_text(line)
        seconds, _ = timed(lambda: kgel(project, "build", "annotate"))
        if run in (1, 12, 48):
            size = size_of(project / "workspace/documents") / (300 * run)
            print(f"Run {run}: {seconds:.2f} s, {size:.0f} bytes a document", flush=True)


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def year(folder):
    """An idle run and `FROM links` after a day of hourly runs, and after a year with weekly builds.

    Each run is real, but those between the two measurements share a process and rebuild the
    catalog only once a day. The files stay in the inbox. Both are timed in turn, at the end.
    """
    projects = {}
    for hours in (24, int(os.environ.get("KGEL_HOURS", HOURS_IN_A_YEAR))):
        project, inbox = projects[hours] = fresh_project(folder, f"hours-{hours}")
        settings = load_project(Location(project))
        lines = documents()
        with patch.object(Run, "show"):
            for hour in range(1, hours + 1):
                (inbox / f"{hour}.jsonl").write_text("".join(islice(lines, DOCUMENTS_AN_HOUR)))
                run = make.build(settings, "annotate")
                if hour % HOURS_IN_A_WEEK == 0:
                    make.build(settings)
                if hour % 24 == 0:
                    catalog.refresh(run.workspace)
    compare(*(project for project, _ in projects.values()))


def compare(first_day, later):
    measures = {
        "An idle run": ("build", "annotate"),
        "FROM links": ("sql", "FROM links"),
        "Counting the links": ("sql", "SELECT entity, count(*) FROM links GROUP BY ALL"),
    }
    for name, arguments in measures.items():
        before, after = (
            timed(lambda: kgel(project, *arguments), REPEATS)[0]  # noqa: B023
            for project in (first_day, later)
        )
        print(f"{name}: {before:.2f} s, then {after:.2f} s; ratio {after / before:.2f}", flush=True)


if __name__ == "__main__":
    place, *chosen = sys.argv[1:]
    for part in (files, disk, year):
        if part.__name__ in (chosen or [part.__name__]):
            part(Path(place).absolute())
