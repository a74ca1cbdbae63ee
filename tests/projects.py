"""Drive a project as its users do."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from kgel.cli.commands.init import write_project
from kgel.config.loading import load_project
from kgel.config.location import Location
from kgel.opening import open_workspace
from kgel.pipeline.fingerprint.source import PACKAGES
from kgel.pipeline.runs import make
from warehouse import catalog

ROOT = Path(__file__).parent.parent
KGEL = [sys.executable, "-m", "kgel"]


def kgel(*arguments, status=0, **options):
    done = subprocess.run([*KGEL, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def refusal(*arguments, **options):
    """The one line that a user's error ends with."""
    done = kgel(*arguments, status=2, **options)
    assert "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("kgel: ")
    return done.stderr.splitlines()[-1]


def copy_of_the_code(folder):
    for package in ("dags", *PACKAGES):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__py*"))
    return folder


@dataclass
class Project:
    file: Path
    workspace: Path | None = None
    changes: tuple = ()

    @classmethod
    def sample(cls, folder, models=("prior", "ment-norm", "kgel")):
        """With only some of its models, to save time."""
        write_project(folder, None)
        tables = re.split(r"(?m)^(?=\[models\.)", (folder / "kgel.toml").read_text())
        kept = [t for t in tables[1:] if t.startswith(tuple(f"[models.{m}]" for m in models))]
        (folder / "kgel.toml").write_text("".join([tables[0], *kept]))
        return cls(folder / "kgel.toml", changes=("linker.epochs=2", "transe.epochs=20"))

    @classmethod
    def company(cls, folder):
        shutil.copytree(ROOT / "examples/company", folder / "company")
        shutil.copy(ROOT / "examples/company.toml", folder)
        return cls(folder / "company.toml", folder / "workspace", ("linker.epochs=3",))

    @property
    def root(self):
        return self.location().root

    @property
    def folder(self):
        return self.file.parent

    def location(self, *changes):
        return Location(self.file, self.workspace, self.changes + changes)

    @property
    def options(self):
        changes = [part for change in self.changes for part in ("--set", change)]
        return ["-p", str(self.file), "--workspace", str(self.location().root), *changes]

    @property
    def build_options(self):
        """Its changes only save time, so a build with them is meant to count."""
        return [*self.options, "--publish"]

    def load(self, *changes):
        return load_project(self.location(*changes))

    def build(self, *changes, target=None, force=False):
        """The stages that were built and not reused."""
        run = make.build(self.load(*changes), target, force)
        return {record.stage for record in run.journal.attempts(run.id) if not record.reused}

    def sql(self, query):
        with catalog.connect(open_workspace(self.location())) as db:
            return db.sql(query).fetchall()

    def one(self, query):
        [(value,)] = self.sql(query)
        return value

    def column(self, query):
        return [value for (value,) in self.sql(query)]

    def notes(self, stage):
        query = f"SELECT notes FROM stage_runs WHERE stage = '{stage}' ORDER BY started_at DESC"
        return json.loads(self.column(query)[0])

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)
