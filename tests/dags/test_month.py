"""An operator's month under a real scheduler, with every kind of trouble at random."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field

import pytest

from kgel import Linker
from tests.dags.running import in_airflow, up, wait_for
from tests.inbox import Inbox, files_holding
from tests.projects import KGEL, Project, kgel

pytestmark = pytest.mark.slow
DAYS = 30
TOLERANCE = 0.005
APPEND = "import sys; open('alerts.jsonl', 'a').write(sys.stdin.read() + chr(10))"


class CompanyInbox(Inbox):
    def path(self, name):
        return self.project.folder / "company/inbox" / name


@dataclass
class Operator:
    """Does what each day brings, and notes what the workspace must then hold."""

    project: Project
    server: object
    dice: random.Random
    arrived: list = field(default_factory=list)
    bad_lines: int = 0
    alerts: Counter = field(default_factory=Counter)
    """Those that are due, by event."""
    entities: list = field(default_factory=list)
    count: int = 0

    @property
    def inbox(self):
        return CompanyInbox(self.project)

    def text(self):
        self.count += 1
        name = self.dice.choice(["Heron™ Room", "Project Maple", "Osprey", "Payments team"])
        self.arrived.append(f"Note {self.count:05} is about {name}.")
        return self.arrived[-1]

    def run(self, dag, outcome="success", **conf):
        run_id = self.server.trigger(f"kgel_{dag}", **conf)
        self.wait_until_idle()
        states = dict(in_airflow(self.project, "SELECT run_id, state FROM dag_run"))
        assert states[run_id] == outcome

    def wait_until_idle(self):
        """The next DAG of a chain is queued before the last one's run ends, or just after."""
        busy = "SELECT 1 FROM dag_run WHERE state IN ('queued', 'running')"
        busy += " UNION ALL SELECT 1 FROM asset_dag_run_queue"
        wait_for(lambda: not in_airflow(self.project, busy), 900, 0.5)

    def command(self, *arguments, **options):
        return kgel(*arguments, *self.project.options, **options)

    def edit(self, name, change):
        """Change a file, and return a function that takes the change back."""
        file = self.project.folder / name
        good = file.read_text()
        file.write_text(change(good))
        return lambda: file.write_text(good)

    # What arrives each night

    def deliver(self, day):
        ids = self.dice.choice([[1, 2], ["", ""], [None, None], [f"{day}a", f"{day}b"]])
        self.inbox.drop("nightly.jsonl", *({"id": doc_id, "text": self.text()} for doc_id in ids))
        if self.dice.random() < 0.5:
            self.inbox.drop(f"{day}.jsonl", {"id": 1, "text": self.text()}, "{oops\n")
            self.bad_lines += 1
        if self.dice.random() < 0.5:
            self.inbox.drop("status.txt", self.text())
        self.inbox.drop("upload.txt.part", "Half a note")

    def tidy_the_inbox(self, day):
        for file in sorted(self.inbox.path("").glob("*.*")):
            fate = self.dice.choice(["stay", "move", "delete"])
            if fate == "move" and file.suffix != ".part":
                self.inbox.move(file.name, f"done/{day}-{file.name}")
            elif fate == "delete":
                file.unlink()

    # What else happens

    def overlap(self):
        self.inbox.drop(f"large-{self.count}.jsonl", *[{"text": self.text()} for _ in range(3000)])
        with subprocess.Popen([*KGEL, "build", "annotate", *self.project.options]) as process:
            self.run("annotate")
        assert process.returncode == 0

    def kill_a_build(self):
        command = [*KGEL, "build", "annotate", "--force", *self.project.options]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            process.stderr.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(self.dice.uniform(0, 0.3))
            process.kill()

    def damage_an_artifact(self):
        query = "SELECT artifact FROM publications WHERE is_current ORDER BY stage"
        shutil.rmtree(
            self.project.root / "artifacts" / self.dice.choice(self.project.column(query))
        )
        self.command("build")

    def build_without_the_inbox(self):
        undo = self.edit("company.toml", lambda text: text.replace('inbox = "company/inbox"', ""))
        self.command("build", "graph")
        undo()
        reparsed = "SELECT 1 FROM dag WHERE dag_id = 'kgel_annotate' AND NOT is_stale"
        wait_for(lambda: in_airflow(self.project, reparsed))

    def prune(self):
        self.command("prune", "--keep", "1", "--days", "0", "--yes")

    def forget(self):
        query = "SELECT doc_id, text FROM linked_documents ORDER BY text"
        doc_id, text = self.dice.choice(self.project.sql(query))
        self.command("forget", doc_id)
        self.arrived.remove(text)
        assert files_holding(self.project.root, text) == []

    def add_an_entity(self):
        self.entities.append(f"Quokka{len(self.entities)} Lounge")
        row = f"Q-{len(self.entities)},{self.entities[-1]},room,A lounge.\n"
        self.project.append("company/entities.csv", row)
        self.run("graph")

    def lose_leading_zeros(self):
        undo = self.edit("company/aliases.csv", lambda text: re.sub(",0+", ",", text))
        self.run("graph", "failed")
        self.alerts["check_failed"] += 1
        undo()

    def spoil_the_counts(self):
        first_meaning = r"(?m)^(\w+),(\w+),\d+\n(?=\1,.*\n\1,)"
        undo = self.edit("company/aliases.csv", lambda t: re.sub(first_meaning, r"\1,\2,9999\n", t))
        self.command("build", "graph")
        self.alerts["promotion_refused"] += 1
        undo()

    def experiment(self):
        without = 'models.best.without=["description","kind","title","coherence","graph"]'
        before = self.project.sql("FROM metrics")
        self.run("linking", set=[without])
        assert self.project.sql("FROM metrics") == before

    def roll_back_and_release(self):
        self.command("promote", "best")
        self.command("promote", "--release")

    def make_a_typo(self):
        undo = self.edit("company.toml", lambda text: text.replace("dim =", "dimm =", 1))
        parsed = "SELECT max(last_parsed_time) FROM dag"
        for _ in range(2):  # The first parse may have begun before the typo.
            last = in_airflow(self.project, parsed)
            wait_for(lambda last=last: in_airflow(self.project, parsed) != last)
        self.run("annotate", "failed")
        assert "dimm" in self.project.one("SELECT arg_max(error, started_at) FROM runs")
        self.alerts["run_failed"] += 1
        undo()

    def interrupt_a_trial(self):
        command = [*KGEL, "airflow", *self.project.options, "tasks", "test", "kgel_annotate"]
        with subprocess.Popen([*command, "annotate"], stdout=subprocess.DEVNULL) as process:
            try:
                assert process.wait(self.dice.uniform(3, 25)) == 0
            except subprocess.TimeoutExpired:
                process.send_signal(self.dice.choice([signal.SIGHUP, signal.SIGKILL]))


TROUBLES = [
    Operator.overlap,
    Operator.kill_a_build,
    Operator.damage_an_artifact,
    Operator.build_without_the_inbox,
    Operator.prune,
    Operator.forget,
    Operator.add_an_entity,
    Operator.lose_leading_zeros,
    Operator.spoil_the_counts,
    Operator.experiment,
    Operator.roll_back_and_release,
    Operator.make_a_typo,
    Operator.interrupt_a_trial,
]


def accuracy(project):
    """Return the default model's accuracy on the validation corpus, measured as a user would."""
    documents = list(map(json.loads, (project.folder / "company/dev.jsonl").open()))
    replies = Linker.load(project.root).link(documents)
    labels = [mention["entity"] for document in documents for mention in document["mentions"]]
    answers = [mention["entity"] for reply in replies for mention in reply["mentions"]]
    return sum(label == answer for label, answer in zip(labels, answers, strict=True)) / len(labels)


def test_a_month_loses_no_document_and_never_worsens_the_default(tmp_path):
    dice = random.Random(int(os.environ.get("KGEL_MONTH_SEED", "1")))
    project = Project.company(tmp_path)
    project.changes = ()
    (project.folder / "company/inbox/monday.txt").unlink()
    text = project.file.read_text().replace('dev.jsonl"', 'dev.jsonl"\nrole = "validation"')
    command = json.dumps([sys.executable, "-c", APPEND])
    project.file.write_text(f'schedule = ""\n{text}schedule = ""\n[alerts]\ncommand = {command}\n')
    project.build()

    troubles = TROUBLES * 2 + dice.sample(TROUBLES, DAYS - 2 * len(TROUBLES))
    dice.shuffle(troubles)
    scores = [accuracy(project)]
    often = {"AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "8"}
    with up(project, env=os.environ | often) as server:
        wait_for(lambda: len(in_airflow(project, "SELECT dag_id FROM dag")) == 4)
        operator = Operator(project, server, dice)
        for day, trouble in enumerate(troubles):
            print(f"day {day}: {trouble.__name__}", flush=True)
            operator.deliver(day)
            operator.run("annotate")
            operator.tidy_the_inbox(day)
            trouble(operator)
            scores.append(accuracy(project))
            assert scores[-1] >= scores[-2] - TOLERANCE
        operator.run("annotate")
        assert not in_airflow(project, "SELECT 1 FROM dag_run WHERE run_id LIKE '%temporary%'")

    assert operator.inbox.texts() == sorted(operator.arrived)
    assert project.one("SELECT count(DISTINCT doc_id) FROM links") == len(operator.arrived)
    bad_lines = "FROM rejects JOIN runs USING (run_id) WHERE stage = 'annotate' AND kind <> 'trial'"
    assert len(project.sql(bad_lines)) == operator.bad_lines
    replies = Linker.load(project.root).link(operator.entities)
    assert [reply["mentions"][0]["entity_name"] for reply in replies] == operator.entities

    alerts = list(map(json.loads, (project.folder / "alerts.jsonl").read_text().splitlines()))
    assert len({alert["run_id"] for alert in alerts}) == len(alerts)
    # A model that was trained anew may also have been refused.
    refused = project.one("SELECT count(*) FROM promotions WHERE reason LIKE '%is refused%'")
    assert refused >= operator.alerts["promotion_refused"]
    operator.alerts["promotion_refused"] = refused
    assert Counter(alert["event"] for alert in alerts) == operator.alerts
