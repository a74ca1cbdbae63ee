"""Time each feature through each interface: commands, Python, SQL and Airflow.

Run `python -m benchmarks.interfaces SIZE FOLDER [PART...]`. SIZE is that of a made-up project, as
a multiple of AIDA. Each command is a new process.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from benchmarks.common import timed
from benchmarks.made_up import write_project
from kgel.config.location import Location
from kgel.opening import open_workspace
from warehouse.runs.journal import Journal

KGEL = [sys.executable, "-m", "kgel"]
SLOWEST_STAGES = 12
SENTENCE_CHARACTERS = 200
PORT = 18080
"""Not Airflow's usual one, which may be in use."""
WEEKS = 520
PARSE = """
import time, airflow.sdk
airflow.sdk.DAG("warm")
started = time.perf_counter()
from dags.factory import project_dags
project_dags(python={!r})
print(time.perf_counter() - started)
"""
"""A script that prints the time to parse the DAGs, with Airflow itself already imported."""


def print_time(label, seconds, note=""):
    """Print one line of the results."""
    print(f"{label:<58}{seconds:8.2f} s  {note}", flush=True)


def kgel(*arguments, label=None, text=""):
    """Run a command with `text` as its input, and print its time and its longest silence."""
    times = [time.perf_counter()]
    lines = []
    command = [*KGEL, *arguments]
    with subprocess.Popen(command, text=True, stdin=PIPE, stdout=PIPE, stderr=STDOUT) as process:
        process.stdin.write(text)
        process.stdin.close()
        for line in process.stdout:
            times.append(time.perf_counter())
            lines.append(line)
    times.append(time.perf_counter())
    if process.returncode:
        sys.exit("".join(lines))
    silence = max(later - earlier for earlier, later in pairwise(times))
    label = label or f"kgel {' '.join(arguments)}"
    print_time(label, times[-1] - times[0], f"silent for {silence:.1f} s")


def query(text):
    """Return the rows of a query on the project's warehouse."""
    from warehouse import catalog

    with catalog.connect(open_workspace(Location())) as db:
        return db.execute(text).fetchall()


def build():
    """Time a first build and its slowest stages, the inbox, and `kgel embed`."""
    kgel("build")
    slowest = query(f"""
        SELECT stage, seconds, peak_memory_mb FROM stage_runs WHERE NOT reused
        ORDER BY seconds DESC LIMIT {SLOWEST_STAGES}
    """)
    for stage, seconds, memory in slowest:
        print_time(f"  {stage}", seconds, f"{memory:,.0f} MB")
    kgel("build", "annotate")
    kgel("embed", "triples.tsv", "--out", "vectors", "-p", ".")


def commands():
    """Time the commands that use a built project."""
    first = json.loads(Path("test.jsonl").read_text().partition("\n")[0])
    kgel("--help")
    kgel("build", label="kgel build, with nothing changed")
    kgel("build", "--dry-run")
    kgel("sql", "FROM metrics")
    kgel("link", label="kgel link, one sentence", text=first["text"][:SENTENCE_CHARACTERS])
    kgel("link", "test.jsonl")
    kgel("map", first["mentions"][0]["entity"], "--file", "mappings.tsv")
    Path("copy.duckdb").unlink(missing_ok=True)
    for words in ("lineage", "report", "promote", "prune", "export warehouse --out copy.duckdb"):
        kgel(*words.split())
    kgel("export", "model", "--out", "model")


def python():
    """Time loading a model in Python, and linking with it."""

    def load():
        from kgel import Linker

        return Linker.load("workspace")

    documents = list(map(json.loads, Path("test.jsonl").read_text().splitlines()))
    seconds, linker = timed(load)
    print_time("Linker.load, with its import", seconds)
    for name, batch in (("first", documents[:1]), ("second", documents[1:2]), ("all", documents)):
        seconds, _ = timed(partial(linker.link, batch))
        print_time(f"Linker.link, {name}", seconds)


def sql():
    """Time the manual's queries, with names that the made-up project has."""
    manual = (Path(__file__).parent.parent / "docs/warehouse.md").read_text()
    entity = query("SELECT min(entity) FROM entities")[0][0]
    for text in re.findall(r"```sql\n(.*?)```", manual, re.S):
        text = re.sub("Scotland|Michael Jordan|Edinburgh", entity, text).replace("capital_of", "P1")
        seconds, _ = timed(partial(query, text))
        print_time("SQL " + re.search(r"FROM (\w+)", text)[1], seconds)


def airflow():
    """Time parsing the DAGs, and trying single tasks."""
    kgel("airflow", "version")
    environment = os.environ | {"AIRFLOW_HOME": str(Path("workspace/airflow").resolve())}
    for label, interpreter in (
        ("Parsing the DAGs", None),
        ("Parsing the DAGs, through another Python", sys.executable),
    ):
        command = [sys.executable, "-c", PARSE.format(interpreter)]
        print_time(label, float(subprocess.check_output(command, env=environment)))
    kgel("airflow", "tasks", "test", "kgel_embeddings", "transe")
    kgel("airflow", "tasks", "test", "kgel_linking", "evaluate_best", "-t", '{"force": true}')


def scheduled():
    """Time a scheduled run in which nothing has changed, from its start to its report."""
    shutil.rmtree("workspace/airflow", ignore_errors=True)
    reports = Path("workspace/reports")
    old_reports = set(reports.glob("*.html"))
    started = time.perf_counter()
    command = [*KGEL, "up", "--port", str(PORT)]
    with subprocess.Popen(command, stdout=PIPE, stderr=DEVNULL) as process:
        process.stdout.readline()
        print_time("kgel up, the first time", time.perf_counter() - started)
        while process.poll() is None and set(reports.glob("*.html")) <= old_reports:
            time.sleep(0.5)
        finished = time.time()
        process.terminate()
    [(began,)] = query("SELECT epoch(max(started_at)) FROM runs")
    print_time("A scheduled run, with nothing changed", finished - began)


def history():
    """Time the commands after ten years of weekly runs."""
    kgel("build", label="kgel build, to have a run to repeat")
    journal = Journal(open_workspace(Location()))
    original = journal.root / journal.run_ids()[-1]
    copies = [copy_of_run(original, week) for week in range(WEEKS)]
    journal.note_change()

    prefix = f"With {WEEKS} runs: kgel"
    kgel("sql", "FROM metrics", label=f"{prefix} sql, which rebuilds the catalog")
    for command in ("build", "lineage", "report", "prune"):
        kgel(command, label=f"{prefix} {command}")
    kgel("sql", "FROM metrics", label=f"{prefix} sql")
    kgel("sql", "FROM metrics_history LIMIT 1", label=f"{prefix} sql, on the history")
    kgel("sql", "SELECT count(*) FROM mistakes", label=f"{prefix} sql, on mistakes")
    for copy in copies:
        shutil.rmtree(copy)
    journal.note_change()


def copy_of_run(original, number):
    """Copy a run's records under a new id, and return their folder.

    Their times are moved to the year 1000 + `number`, so that the copies are old and in order.
    """
    suffix = original.name.rpartition("-")[2]
    folder = original.with_name(f"20000101-{number:06}-{suffix}")
    for file in original.rglob("*.json"):
        text = re.sub(r'"\d{4}(?=-\d\d-\d\dT)', f'"{1000 + number}', file.read_text())
        copy = folder / file.relative_to(original)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text.replace(original.name, folder.name))
    return folder


PARTS = {
    part.__name__: part for part in (build, commands, python, sql, airflow, scheduled, history)
}

if __name__ == "__main__":
    size, folder, *chosen = sys.argv[1:]
    if not Path(folder).exists():
        write_project(Path(folder), float(size))
    os.chdir(folder)
    for name in chosen or PARTS:
        PARTS[name]()
