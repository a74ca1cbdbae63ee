"""Time each feature through each interface: `interfaces SIZE FOLDER [PART...]`.

SIZE is that of a made-up project, as a multiple of AIDA. Each command is a new process.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.common import timed
from benchmarks.made_up import write_project
from kgel.opening import open_workspace

PARSE = """
import time, airflow.sdk
airflow.sdk.DAG("warm")
started = time.perf_counter()
from dags.factory import project_dags
project_dags(python={!r})
print(time.perf_counter() - started)
"""


def say(what, seconds, more=""):
    print(f"{what:<58}{seconds:8.2f} s  {more}", flush=True)


def kgel(*arguments, what=None, text=""):
    """Also finds the longest time in which the command printed nothing."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    times, lines = [time.perf_counter()], []
    with subprocess.Popen(
        [sys.executable, "-m", "kgel", *arguments], text=True, **pipes
    ) as process:
        process.stdin.write(text)
        process.stdin.close()
        for line in process.stdout:
            times.append(time.perf_counter())
            lines.append(line)
    times.append(time.perf_counter())
    if process.returncode:
        sys.exit("".join(lines[-20:]))
    silence = max(later - earlier for earlier, later in pairwise(times))
    say(what or f"kgel {' '.join(arguments)}", times[-1] - times[0], f"silent for {silence:.1f} s")


def query(text):
    from kgel.config.location import Location
    from warehouse import catalog

    with catalog.connect(open_workspace(Location())) as db:
        return db.execute(text).fetchall()


def build():
    kgel("build")
    slowest = (
        "SELECT stage, seconds, peak_memory_mb FROM stage_runs WHERE NOT reused ORDER BY 2 DESC"
    )
    for stage, seconds, memory in query(slowest)[:12]:
        say(f"  {stage}", seconds, f"{memory:,.0f} MB")
    kgel("build", "annotate")
    kgel("embed", "triples.tsv", "--out", "vectors", "-p", ".")


def commands():
    first = json.loads(Path("test.jsonl").read_text().partition("\n")[0])
    kgel("--help")
    kgel("build", what="kgel build, with nothing changed")
    kgel("build", "--dry-run")
    kgel("sql", "FROM metrics")
    kgel("link", what="kgel link, one sentence", text=first["text"][:200])
    kgel("link", "test.jsonl")
    kgel("map", first["mentions"][0]["entity"], "--file", "mappings.tsv")
    Path("copy.duckdb").unlink(missing_ok=True)
    for words in ("lineage", "report", "promote", "prune", "export warehouse --out copy.duckdb"):
        kgel(*words.split())
    kgel("export", "model", "--out", "model")


def python():
    def load():
        from kgel import Linker

        return Linker.load("workspace")

    documents = list(map(json.loads, Path("test.jsonl").read_text().splitlines()))
    seconds, linker = timed(load)
    say("Linker.load, with its import", seconds)
    for what, some in (("first", documents[:1]), ("second", documents[1:2]), ("all", documents)):
        say(f"Linker.link, {what}", timed(lambda: linker.link(some))[0])  # noqa: B023


def sql():
    manual = (Path(__file__).parent.parent / "docs/warehouse.md").read_text()
    entity = query("SELECT min(entity) FROM entities")[0][0]
    for text in re.findall(r"```sql\n(.*?)```", manual, re.S):
        text = re.sub("Scotland|Michael Jordan|Edinburgh", entity, text).replace("capital_of", "P1")
        say("SQL " + re.search(r"FROM (\w+)", text)[1], timed(lambda: query(text))[0])  # noqa: B023


def airflow():
    kgel("airflow", "version")
    for interpreter in (None, sys.executable):
        home = os.environ | {"AIRFLOW_HOME": str(Path("workspace/airflow").resolve())}
        printed = subprocess.check_output(
            [sys.executable, "-c", PARSE.format(interpreter)], env=home
        )
        say(f"Parsing the DAGs{', through another Python' * bool(interpreter)}", float(printed))
    kgel("airflow", "tasks", "test", "kgel_embeddings", "transe")
    kgel("airflow", "tasks", "test", "kgel_linking", "evaluate_best", "-t", '{"force": true}')


def scheduled():
    """From the start of a run in which nothing has changed, to its report."""
    shutil.rmtree("workspace/airflow", ignore_errors=True)
    known, started = set(Path("workspace/reports").glob("*")), time.perf_counter()
    command = [sys.executable, "-m", "kgel", "up", "--port", "18080"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        say("kgel up, the first time", time.perf_counter() - started)
        while process.poll() is None and not set(Path("workspace/reports").glob("*.html")) - known:
            time.sleep(0.5)
        finished = time.time()
        process.terminate()
    [(began,)] = query("SELECT epoch(max(started_at)) FROM runs")
    say("A scheduled run, with nothing changed", finished - began)


def history():
    """Ten years of weekly runs."""
    from warehouse.runs.journal import Journal
    from warehouse.store.workspace import Workspace

    kgel("build", what="kgel build, to have a run to repeat")
    records = Journal(Workspace.open(Path("workspace")))
    model = records.root / records.run_ids()[-1]
    for week in range(520):
        name = f"20000101-{week:06}-{model.name[-6:]}"
        for file in model.rglob("*.json"):
            copy = records.root / name / file.relative_to(model)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(
                re.sub(r'"\d{4}(?=-\d\d-\d\dT)', f'"{1000 + week}', file.read_text()).replace(
                    model.name, name
                )
            )
    records.note_change()
    kgel("sql", "FROM metrics", what="With 520 runs: kgel sql, which rebuilds the catalog")
    for words in ("build", "lineage", "report", "prune"):
        kgel(words, what=f"With 520 runs: kgel {words}")
    kgel("sql", "FROM metrics", what="With 520 runs: kgel sql")
    kgel("sql", "FROM metrics_history LIMIT 1", what="With 520 runs: kgel sql, on the history")
    kgel("sql", "SELECT count(*) FROM mistakes", what="With 520 runs: kgel sql, on mistakes")
    for copy in records.root.glob("20000101-*"):
        shutil.rmtree(copy)
    records.note_change()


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
